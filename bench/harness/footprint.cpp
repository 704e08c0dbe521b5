// Counts the heap by standing in for glibc's allocator, and the stack by what a thread leaves untouched.
#include "harness/footprint.hpp"

#include <malloc.h>
#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstddef>
#include <functional>
#include <vector>

namespace {

std::atomic<bool> counting;
std::atomic<long> allocations;
std::atomic<long> live_bytes;
std::atomic<long> peak_bytes;

void* taken(void* block) {
  if (!counting.load(std::memory_order_relaxed)) return block;
  ++allocations;
  peak_bytes = std::max(peak_bytes.load(), live_bytes += static_cast<long>(malloc_usable_size(block)));
  return block;
}

void* released(void* block) {
  if (counting.load(std::memory_order_relaxed)) live_bytes -= static_cast<long>(malloc_usable_size(block));
  return block;
}

long stack_bytes_of(std::function<void()> action) {
  constexpr char paint = 0x5a;
  std::vector<char> stack(std::size_t{16} << 20U, paint);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstack(&attributes, stack.data(), stack.size());
  const auto run = [](void* given) -> void* { return (*static_cast<std::function<void()>*>(given))(), nullptr; };
  pthread_t thread{};
  pthread_create(&thread, &attributes, run, &action);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
  return stack.end() - std::ranges::find_if(stack, [](char byte) { return byte != paint; });
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
void* __libc_malloc(std::size_t);
void* __libc_calloc(std::size_t, std::size_t);
void* __libc_realloc(void*, std::size_t);
void* __libc_memalign(std::size_t, std::size_t);
void __libc_free(void*);

void* malloc(std::size_t size) noexcept { return taken(__libc_malloc(size)); }
void* calloc(std::size_t count, std::size_t size) noexcept { return taken(__libc_calloc(count, size)); }
void* realloc(void* block, std::size_t size) noexcept { return taken(__libc_realloc(released(block), size)); }
void* memalign(std::size_t alignment, std::size_t size) noexcept { return taken(__libc_memalign(alignment, size)); }
void* aligned_alloc(std::size_t alignment, std::size_t size) noexcept { return memalign(alignment, size); }
int posix_memalign(void** block, std::size_t alignment, std::size_t size) noexcept {
  *block = memalign(alignment, size);
  return *block == nullptr ? ENOMEM : 0;
}
void free(void* block) noexcept { __libc_free(released(block)); }
}
// NOLINTEND(readability-identifier-naming)

void bench::measure_footprint(const Entry& entry, Result& result) {
  const long idle = stack_bytes_of([] {});
  const long stack = stack_bytes_of([&] {
    live_bytes = peak_bytes = 0;
    counting = true;
    const Runner run = entry.start();
    run(1);
    allocations = 0;
    run(2);
    result.allocations = static_cast<double>(allocations) / 2;
    counting = false;
  });
  result.bytes = static_cast<double>(peak_bytes + stack - idle);
}
