// A status line that rewrites itself on a terminal, and plain lines everywhere else.
#pragma once

#include "constgrad/core/hide_macros.hpp"

#include <unistd.h>

#include <chrono>
#include <cstdint>
#include <cstdio>
#include <string>

#include "constgrad/core/target.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE {

class Progress {
 public:
  /// Counts from `done` to `total` of some unit, such as "rows". A null `stream` shows nothing.
  Progress(std::uint64_t total, const char* unit, std::FILE* stream = stderr, std::uint64_t done = 0)
      : stream_(stream),
        unit_(unit),
        total_(total),
        first_(done),
        done_(done),
        on_terminal_(stream != nullptr && ::isatty(::fileno(stream)) != 0) {}
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { erase(); }

  [[nodiscard]] double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

  /// Cheap enough to call on every step: it looks at the clock about a hundred times a second.
  void advance(std::uint64_t count, double loss) {
    done_ += count;
    if (on_terminal_ && done_ >= next_look_) show(loss);
  }

  /// Counts work that an earlier run did.
  void skip(std::uint64_t count) {
    first_ += count;
    done_ += count;
  }

  /// A line that stays.
  void print(const std::string& line) {
    if (stream_ == nullptr) return;
    erase();
    std::fprintf(stream_, "%s\n", line.c_str());
    std::fflush(stream_);
  }

 private:
  using Clock = std::chrono::steady_clock;

  void show(double loss) {
    const double now = seconds();
    const double rate = static_cast<double>(done_ - first_) / now;
    next_look_ = done_ + static_cast<std::uint64_t>(rate / 100);
    if (shown_ && now - shown_at_ < 0.1) return;
    const auto left = static_cast<long>(done_ < total_ ? static_cast<double>(total_ - done_) / rate : 0);
    std::fprintf(stream_, "\r%3.0f%%  loss %.4f  %.0f %s/s  %ld:%02ld left\033[K",
                 100.0 * static_cast<double>(done_) / static_cast<double>(total_), loss, rate, unit_, left / 60,
                 left % 60);
    std::fflush(stream_);
    shown_ = true;
    shown_at_ = now;
  }

  void erase() {
    if (shown_) std::fputs("\r\033[K", stream_);
    shown_ = false;
  }

  std::FILE* stream_;
  const char* unit_;
  std::uint64_t total_;
  std::uint64_t first_;
  std::uint64_t done_;
  bool on_terminal_;
  std::uint64_t next_look_ = 0;
  bool shown_ = false;
  double shown_at_ = 0;
  Clock::time_point start_ = Clock::now();
};

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE

#include "constgrad/core/restore_macros.hpp"
