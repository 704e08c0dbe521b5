// Runs the policy from flash, fine-tunes its last layer, and compares everything with the host.
#include <new>

#include "board.hpp"
#include "controller.hpp"
#include "host_results.hpp"
#include "policy_int8.hpp"
#include "policy_weights.hpp"

namespace {

namespace cg = constgrad;
using firmware::Controller;
using firmware::Policy;
using firmware::Results;

constexpr std::size_t stack_bytes = 2048;
static_assert(sizeof(Controller) + sizeof(Results) + stack_bytes <= 8 * 1024,
              "the controller must fit in 8 KiB of RAM");

/// Made in `run`, so that flash holds no copy of its zeros.
alignas(Controller) char controller_memory[sizeof(Controller)];
constinit Results results;

/// Prints the largest difference, and returns whether it is within the limit. Both are in billionths.
template <class X>
bool compare(const char* what, const X& actual, const X& expected, std::size_t limit) {
  const float largest = cg::max(cg::abs(actual.storage() - expected.storage())) * 1e9F;
  const bool close = largest <= static_cast<float>(limit);
  board::print(what);
  close ? board::print(static_cast<std::size_t>(largest)) : board::print("too many ");
  board::print("e-9\n");
  return close;
}

}  // namespace

bool board::run() {
  firmware::run(policy_weights<Policy>, *new (controller_memory) Controller, results);
  const std::size_t stack = stack_bytes_used();
  print("stack bytes: "), print(stack), print("\n");

  const Results& host = host_results<Results>;
  cg::Random random{7};
  decltype(results.action) rounded;
  rounded = policy_int8<Policy>(firmware::read_sensors(random));
  return stack <= stack_bytes && results.losses(1) < results.losses(0) / 10 &&
         compare("action, against the host's: ", results.action, host.action, 1000) &&
         compare("tuned weights, against the host's: ", results.head.weight, host.head.weight, 10000) &&
         compare("int8 action, against float: ", rounded, host.action, 50'000'000);
}
