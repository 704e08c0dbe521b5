// Threads with a stack of a chosen size.
#pragma once

#include <pthread.h>

#include <algorithm>
#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include "support/testing.hpp"

namespace testing {

/// Runs `action` on a thread with this much stack, in `memory` if that is given. The test fails if it throws.
inline void run_on_stack(std::size_t bytes, const std::function<void()>& action, void* memory = nullptr) {
  std::string message;
  auto run = [&] { message = error_of(action); };
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, bytes);
  if (memory != nullptr) pthread_attr_setstack(&attributes, memory, bytes);
  pthread_t thread{};
  const auto start = [](void* job) -> void* { return (*static_cast<decltype(run)*>(job))(), nullptr; };
  REQUIRE(pthread_create(&thread, &attributes, start, &run) == 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
  CHECK(message == "");  // NOLINT(readability-container-size-empty): this form prints the message.
}

/// How deep `action` writes into a painted stack.
inline std::size_t stack_used_by(const std::function<void()>& action) {
  constexpr unsigned char paint = 0xa5;
  std::vector<unsigned char> stack(std::size_t{2} << 20U, paint);
  run_on_stack(stack.size(), action, stack.data());
  return static_cast<std::size_t>(stack.end() - std::ranges::find_if(stack, [](auto byte) { return byte != paint; }));
}

/// It leaves a caller 40 KiB of 128.
inline constexpr std::size_t short_stack = std::size_t{88} * 1024;

}  // namespace testing
