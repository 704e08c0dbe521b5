// What most tests need. It is precompiled.
#pragma once

#include <algorithm>
#include <cmath>
#include <constgrad/autograd/gradient_check.hpp>
#include <constgrad/constgrad.hpp>
#include <constgrad/io/print.hpp>
#include <cstddef>
#include <exception>
#include <limits>
#include <string>
#include <vector>

#include "support/catch.hpp"

namespace cg = constgrad;

namespace testing {

inline constexpr double infinity = std::numeric_limits<double>::infinity();
inline constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

/// The difference, relative to the expected number if that exceeds 1. Equal infinities and two NaNs do not differ.
inline double gap(double actual, double expected) {
  if (actual == expected || (std::isnan(actual) && std::isnan(expected))) return 0;
  const double difference = std::abs(actual - expected) / std::max(1.0, std::abs(expected));
  return std::isnan(difference) ? infinity : difference;
}

/// The largest gap between two ranges of one length.
template <class A, class B>
  requires requires(const A& a) { a.begin(); }
double gap(const A& actual, const B& expected) {
  if (actual.size() != expected.size()) return infinity;
  double worst = 0;
  for (std::size_t i = 0; i < actual.size(); ++i) {
    worst = std::max(worst, gap(static_cast<double>(actual[i]), static_cast<double>(expected[i])));
  }
  return worst;
}

/// Every number of a model, in row-major order.
template <cg::Model M>
std::vector<double> numbers_of(const M& model) {
  std::vector<double> numbers;
  cg::for_each_tensor(model, [&](auto /*name*/, const auto& tensor, auto /*role*/) {
    for (std::size_t i = 0; i < tensor.size(); ++i) numbers.push_back(static_cast<double>(tensor.at(i)));
  });
  return numbers;
}

template <class T, std::size_t... Sizes>
constexpr cg::Tensor<T, Sizes...> random_tensor(std::uint64_t seed, double low = -1, double high = 1) {
  cg::Random random{seed};
  cg::Tensor<T, Sizes...> x;
  for (T& element : x) element = static_cast<T>(low + ((high - low) * random.uniform<double>()));
  return x;
}

template <cg::Model M>
constexpr M initialized(std::uint64_t seed = 1) {
  M model{};
  cg::initialize(model, seed);
  return model;
}

/// A scalar that weighs every element differently, so that a gradient in the wrong place shows.
template <class X>
constexpr auto weighted_sum(const X& x) {
  constexpr std::size_t size = cg::ShapeOf<X>::size;
  return cg::dot(cg::reshape<size>(x), random_tensor<typename X::value_type, size>(99, 0.5, 1.5));
}

/// The message of the exception that `action` throws; empty if there is none.
template <class Action>
std::string error_of(Action action) {
  try {
    action();
  } catch (const std::exception& error) {
    return error.what();
  }
  return {};
}

/// Checks that `message` has each of the parts.
inline void check_mentions(const std::string& message, std::initializer_list<std::string> parts) {
  for (const std::string& part : parts) {
    INFO("\"" << message << "\" should mention \"" << part << "\"");
    CHECK(message.find(part) != std::string::npos);
  }
}

inline void check_passes(const cg::GradientCheck& check) {
  INFO(check);
  CHECK(check.error >= 0);
  CHECK(check.error <= check.tolerance);
}

inline constexpr auto squared_error = [](const auto& net, auto x, auto y) { return cg::mse(net(x), y); };
inline constexpr auto classification = [](const auto& net, auto x, auto y) { return cg::cross_entropy(net(x), y); };

}  // namespace testing

// Tests read better without the prefix.
using namespace testing;  // NOLINT(google-build-using-namespace, google-global-names-in-headers)
