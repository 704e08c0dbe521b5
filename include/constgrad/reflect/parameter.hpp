// The tensors that a model owns.
#pragma once

#include <concepts>
#include <cstddef>
#include <type_traits>

#include "constgrad/core/compiler.hpp"
#include "constgrad/core/tensor.hpp"
#include "constgrad/core/tensor_part.hpp"
#include "constgrad/expr/apply.hpp"
#include "constgrad/expr/value.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE {
namespace detail {

CONSTGRAD_FORBIDDEN(
    "constgrad: a parameter is used in an expression outside a traced function. Use its tensor(), or cg::evaluate.")
void parameter_outside_trace();

}  // namespace detail

/// A trainable tensor, zero by default. In a traced function it is an operand like any `Value`.
template <Real T, std::size_t... Sizes>
class Parameter {
 public:
  using value_type = T;
  using Shape = constgrad::Shape<Sizes...>;
  static constexpr std::size_t rank = Shape::rank;
  static constexpr bool is_traced = true;

  constexpr Parameter() : elements_{} {}
  constexpr Parameter& operator=(const Tensor<T, Sizes...>& tensor) { return operator= <Tensor<T, Sizes...>>(tensor); }
  template <detail::DataOf<T, Sizes...> X>
  constexpr Parameter& operator=(const X& data) {
    storage() = view<size()>(static_cast<const T*>(data.data()));
    return *this;
  }

  [[nodiscard]] static constexpr std::size_t size() { return Shape::size; }
  /// A copy of the elements. Writing to the call itself, as in `tensor()(0) = 1`, writes to the parameter.
  [[nodiscard]] constexpr Tensor<T, Sizes...> tensor() const& { return constgrad::view<Sizes...>(storage().data()); }
  [[nodiscard]] constexpr const TensorPart<T, Sizes...> tensor() & {
    return {{elements_, {size()}}, [this](T* copy) { constgrad::view<size()>(copy).assign(storage()); }};
  }
  constexpr T& operator()(std::integral auto... indices) { return at(detail::flat_index(Shape{}, indices...)); }
  constexpr const T& operator()(std::integral auto... indices) const {
    return at(detail::flat_index(Shape{}, indices...));
  }
  /// The element at a row-major position.
  constexpr T& at(std::size_t position) { return elements_[position]; }
  [[nodiscard]] constexpr const T& at(std::size_t position) const { return elements_[position]; }
  /// All elements, in an order that is the same for all objects of one type.
  constexpr auto storage() { return view<size()>(+elements_); }
  [[nodiscard]] constexpr auto storage() const { return view<size()>(+elements_); }

  /// In a traced function, item `index` of the first axis.
  constexpr auto operator[](std::size_t index) const { return traced()[index]; }

  // The rest is for the engine, which traces a model whose parameters hold their slots in place of numbers.

  constexpr void bind(const detail::Source* source) { source_ = source; }
  [[nodiscard]] constexpr detail::Tape* tape() const { return traced().tape(); }
  [[nodiscard]] constexpr std::size_t slot() const { return source_->slot; }
  [[nodiscard]] constexpr Value<T, Sizes...> traced() const {
    if (!std::is_constant_evaluated()) detail::parameter_outside_trace();
    return Value<T, Sizes...>(*source_);
  }

 private:
  union {
    alignas(detail::alignment<T, Shape::size>) T elements_[detail::storage_size<Sizes...>];
    const detail::Source* source_;
  };
};

/// A tensor that is saved with a model and read by it, but not trained: a mask, a scale, a mean.
template <Real T, std::size_t... Sizes>
struct Buffer : Parameter<T, Sizes...> {
  static constexpr bool is_buffer = true;
  using Parameter<T, Sizes...>::operator=;

  /// In a traced function, gives the buffer a value that it takes if a training step on its model is taken. Until the
  /// call ends, it still reads as before.
  constexpr void update(const Operand auto& value) const { record(detail::Update::Kind::replaces, value); }

  /// The same with `change(value so far)`, which may follow another update in the same call.
  template <std::invocable<Value<T, Sizes...>> Change>
    requires(!Operand<Change>)
  constexpr void update(Change change) const {
    const Value<T, Sizes...> so_far(detail::Source{this->tape(), this->tape()->updated(this->slot())});
    record(detail::Update::Kind::builds_on, change(so_far));
  }

 private:
  template <class X>
  constexpr void record([[maybe_unused]] detail::Update::Kind kind, [[maybe_unused]] const X& x) const {
    if constexpr (!std::is_same_v<X, Invalid>) {
      detail::Tape& on = *this->tape();
      Value<T, Sizes...> value;
      if constexpr (Data<X>) {
        value = detail::lift<T>(x, &on);
      } else {
        value = x;
      }
      on.add_update({kind, this->slot(), value.copied_on(on)});
    }
  }
};

/// A module or parameter that is not trained. It has no gradient code and no optimizer state.
template <class Part>
struct Frozen : Part {
  using Thawed = Part;
  using Part::operator=;
};

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE
