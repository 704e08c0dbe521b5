// Compares computed gradients with central differences. Opt-in: it uses the heap.
#pragma once

#include "constgrad/core/hide_macros.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>
#include <memory>
#include <ostream>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "constgrad/autograd/evaluate.hpp"
#include "constgrad/autograd/gradient.hpp"
#include "constgrad/core/random.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE {

/// The worst disagreement that `check_gradient` found.
struct GradientCheck {
  std::string name;          // A parameter's name, or "argument 1".
  std::size_t position = 0;  // Row-major, within that tensor.
  double computed = 0;
  double numeric = 0;
  double error = 0;  // Their difference, relative to the larger of them if that exceeds 1.
  double tolerance = 0;

  [[nodiscard]] explicit operator bool() const { return error <= tolerance; }

  friend std::ostream& operator<<(std::ostream& out, const GradientCheck& check) {
    return out << (check ? "gradient is right; the worst is " : "gradient is wrong at ") << check.name << '['
               << check.position << "]: computed " << check.computed << ", central difference " << check.numeric;
  }
};

namespace detail {

/// A tensor that can be changed, and its gradient, element by element.
template <class T>
struct CheckedTensor {
  std::string name;
  std::vector<T*> elements;
  std::vector<T> gradient;
};

template <class T, class X>
void list_elements(X& x, std::size_t argument, std::vector<CheckedTensor<T>>& tensors) {
  const std::string fallback = "argument " + std::to_string(argument);
  if constexpr (Model<X>) {
    constgrad::for_each_tensor(x, [&](std::string_view name, auto& tensor, Role role) {
      if (role != Role::trainable) return;
      auto& listed = tensors.emplace_back(CheckedTensor<T>{name.empty() ? fallback : std::string(name), {}, {}});
      for (std::size_t i = 0; i < tensor.size(); ++i) listed.elements.push_back(&tensor.at(i));
    });
  } else {
    auto& listed = tensors.emplace_back(CheckedTensor<T>{fallback, {}, {}});
    T* first = nullptr;
    detail::list_inputs(x, &first);
    for (std::size_t i = 0; i < ShapeOf<X>::size; ++i) listed.elements.push_back(first + i);
  }
}

/// Checks each element of a small tensor and a sample of a large one, then all elements along a random direction.
template <class T, class Loss>
GradientCheck compare_differences(const std::vector<CheckedTensor<T>>& tensors, Loss loss) {
  constexpr std::size_t samples = 128;
  const T step = std::cbrt(std::numeric_limits<T>::epsilon());
  GradientCheck worst{.name = {}, .error = -1, .tolerance = sizeof(T) == 4 ? 1e-2 : 1e-6};
  const auto compare = [&](const std::string& name, std::size_t position, double computed, auto move) {
    const auto loss_at = [&](T distance) { return move(distance), static_cast<double>(loss()); };
    const double above = loss_at(step);
    const double numeric = (above - loss_at(-step)) / (2 * static_cast<double>(step));
    move(0);
    double error = std::abs(computed - numeric) / std::max({1.0, std::abs(computed), std::abs(numeric)});
    if (!simd::is_finite(error)) error = std::numeric_limits<double>::max();
    if (error > worst.error) worst = {name, position, computed, numeric, error, worst.tolerance};
  };
  Random random;
  for (const CheckedTensor<T>& tensor : tensors) {
    const std::size_t count = tensor.elements.size();
    for (std::size_t n = 0; n < std::min(count, samples); ++n) {
      const std::size_t i = count <= samples ? n : random.below(count);
      const T original = *tensor.elements[i];
      compare(tensor.name, i, static_cast<double>(tensor.gradient[i]),
              [&](T distance) { *tensor.elements[i] = original + distance; });
    }
    if (count <= samples || !worst) continue;
    std::vector<std::pair<T, T>> lines;  // Each element's origin and direction.
    double slope = 0;
    for (std::size_t i = 0; i < count; ++i) {
      lines.emplace_back(*tensor.elements[i], ((2 * random.uniform<T>()) - 1) / std::sqrt(static_cast<T>(count)));
      slope += static_cast<double>(lines[i].second * tensor.gradient[i]);
    }
    compare(tensor.name + ", along a random direction from ", 0, slope, [&](T distance) {
      for (std::size_t i = 0; i < count; ++i) *tensor.elements[i] = lines[i].first + (distance * lines[i].second);
    });
  }
  return worst;
}

}  // namespace detail

/// Checks the gradients that `value_and_grad<First, Others...>` computes. Use double, and stay away from kinks.
template <std::size_t First = 0, std::size_t... Others, Function F, Argument... X>
GradientCheck check_gradient(F /*f*/, const X&... arguments) {
  using Trace = decltype(detail::checked_loss<detail::TraceOf<F, X...>, detail::GradientAt<First, X...>>());
  if constexpr (!detail::Valid<Trace>) {
    return {};
  } else if constexpr (Trace::returns_tuple) {
    return constgrad::check_gradient<First, Others...>(detail::OnlyLoss<F>{}, arguments...);
  } else {
    using T = typename Trace::Number;
    using Gradients = std::tuple<detail::GradientAt<First, X...>, detail::GradientAt<Others, X...>...>;
    const auto copies = std::make_unique<std::tuple<typename detail::GradientFor<X>::type...>>(arguments...);
    const auto gradients = std::make_unique<Gradients>();
    const auto workspace =
        std::make_unique<detail::WorkspaceFor<Trace, detail::GradientsOf<false, First, Others...>>>();
    std::vector<detail::CheckedTensor<T>> tensors;
    std::vector<detail::CheckedTensor<T>> slopes;
    std::apply(
        [&](auto&... gradient) {
          detail::run_gradients<Trace, false, First, Others...>(workspace->data(), std::tie(gradient...), arguments...);
          (detail::list_elements(gradient, 0, slopes), ...);
        },
        *gradients);
    detail::list_elements(std::get<First>(*copies), First, tensors);
    (detail::list_elements(std::get<Others>(*copies), Others, tensors), ...);
    for (std::size_t i = 0; i < tensors.size(); ++i) {
      for (const T* slope : slopes[i].elements) tensors[i].gradient.push_back(*slope);
    }
    const auto forward_workspace = std::make_unique<detail::WorkspaceFor<Trace>>();
    return detail::compare_differences(tensors, [&] {
      T value{};
      std::apply(
          [&](const auto&... x) { detail::run_forward<Trace>(forward_workspace->data(), std::array{&value}, x...); },
          *copies);
      return value;
    });
  }
}

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE

#include "constgrad/core/restore_macros.hpp"
