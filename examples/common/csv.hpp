// Numbers for gnuplot.
#pragma once

#include <filesystem>
#include <fstream>
#include <stdexcept>
#include <string>

namespace example {

class Csv {
 public:
  Csv(const std::filesystem::path& path, const std::string& header) : path_(path), file_(path) { row(header); }

  void row(const auto& first, const auto&... rest) {
    file_ << first;
    ((file_ << ',' << rest), ...);
    if (!(file_ << '\n' << std::flush)) throw std::runtime_error(path_.string() + ": cannot write");
  }

 private:
  std::filesystem::path path_;
  std::ofstream file_;
};

}  // namespace example
