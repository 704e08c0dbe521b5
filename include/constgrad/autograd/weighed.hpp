// A loss on part of a batch, with the weight that the part has in the whole.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <tuple>
#include <type_traits>

#include "constgrad/autograd/evaluate.hpp"
#include "constgrad/autograd/frame.hpp"
#include "constgrad/autograd/program.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE::detail {

/// The loss, and the count that it was divided by: the targets of `cross_entropy`, the weights of `weighted_mean`, or
/// else `Rows`.
template <class Loss, std::size_t Rows>
struct Weighed {
  template <class M, class... X>
  constexpr auto operator()([[maybe_unused]] const M& model, [[maybe_unused]] const X&... x) const {
    if constexpr (!Stateless<Loss>) {
      return reject<mistake::Captures<Loss>>();
    } else if constexpr (!Takes<Loss, M, X...>) {
      return reject<mistake::Arguments<given_type<M>, given_type<X>...>>();
    } else {
      return with_count(Loss{}(model, x...));
    }
  }

 private:
  template <class Result>
  static constexpr auto with_count([[maybe_unused]] const Result& loss) {
    if constexpr (!Traced<Result>) {
      return reject<mistake::Result<given_type<Result>>, Result>();
    } else if constexpr (Result::size() != 1) {
      return reject<mistake::LossNotScalar<expected<>, typename Result::Shape::template as<given>>>();
    } else {
      using Count = Value<typename Result::value_type>;
      Tape* const tape = loss.tape();
      const bool counts = tape != nullptr && tape->term_count != 0;
      return std::tuple{loss, counts ? Count(Source{tape, tape->term_count}) : Count(Rows)};
    }
  }
};

/// The loss of some rows, and how many terms it has. Without terms, it means nothing.
template <class T>
struct Partial {
  T loss;
  T count;
};

/// Runs the trace of a `Weighed` loss forward.
template <class Trace, class T, class... X>
CONSTGRAD_FLATTEN constexpr Partial<T> partial_loss(T* workspace, const X&... x) {
  Partial<T> part{};
  detail::run_forward<Trace>(workspace, std::array{&part.loss, &part.count}, x...);
  return part;
}

/// The same, and adds the model's gradient to `gradients`: times the count, unless the loss `sums` its terms.
template <class Trace, class T, std::size_t Tensors, class... X>
CONSTGRAD_FLATTEN constexpr Partial<T> add_partial_gradient(T* workspace, const std::array<T*, Tensors>& gradients,
                                                            bool sums, const X&... x) {
  Partial<T> part{};
  auto frame = detail::frame_for(workspace, std::array{&part.loss, &part.count}, x...);
  frame.send_gradients_to(gradients);
  T seed = 1;
  Program<Trace, GradientsOf<true, 0>>::run(frame, &seed, [&] {
    if (!sums) seed = part.count;
    return part.count != 0;
  });
  return part;
}

/// Room for both.
template <class Trace>
inline constexpr std::size_t partial_workspace_size =
    std::max(WorkspaceFor<Trace>::size, WorkspaceFor<Trace, GradientsOf<true, 0>>::size);

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::detail
