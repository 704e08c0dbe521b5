// Where a traced value is: in a slot of the tape, or, while it is made of literals alone, nowhere yet.
#pragma once

#include <cstddef>

#include "constgrad/expr/tape.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE::detail {

/// Not constexpr, so the compiler names it when an operation meets only constants inside a traced function.
void this_operation_needs_an_operand_that_depends_on_an_argument();

/// Without a tape, each element is `literal`, except for those that have been patched with another number.
struct Source {
  static constexpr std::size_t pending = ~std::size_t{0};
  static constexpr std::size_t max_patches = 256;

  struct Patch {
    std::size_t position;
    double number;
  };
  /// A union, so that the many sources without patches are cheap for the compiler to copy.
  union Patches {
    bool none = true;
    struct List {
      Patch items[max_patches];
    } list;
  };

  Tape* tape = nullptr;
  std::size_t slot = pending;
  double literal = 0;
  bool is_constant = false;  // Whether the slot holds constants.
  std::size_t patch_count = 0;
  Patches patches{};

  template <class T>
  static constexpr Source constant(Tape& tape, const T* numbers, std::size_t count) {
    return {&tape, tape.add_constant(numbers, count), 0, true};
  }

  // The rest is for a source without a tape.

  /// The one number that all elements have.
  [[nodiscard]] constexpr double only_literal() const {
    if (patch_count > 0) detail::this_operation_needs_an_operand_that_depends_on_an_argument();
    return literal;
  }

  [[nodiscard]] constexpr double number_at(std::size_t position) const {
    const std::size_t found = find_patch(position);
    return found < patch_count ? patches.list.items[found].number : literal;
  }

  constexpr void patch(std::size_t position, double number) {
    if (number == number_at(position)) return;
    const std::size_t found = find_patch(position);
    if (found == max_patches) detail::this_operation_needs_an_operand_that_depends_on_an_argument();
    if (patch_count == 0) patches = Patches{.list = {}};
    if (found == patch_count) ++patch_count;
    patches.list.items[found] = {position, number};
  }

  /// The `count` elements as a constant of `on`.
  constexpr Source as_constant(Tape& on, std::size_t count) const {
    auto* const numbers = new double[count];
    for (std::size_t i = 0; i < count; ++i) numbers[i] = literal;
    for (std::size_t i = 0; i < patch_count; ++i)
      numbers[patches.list.items[i].position] = patches.list.items[i].number;
    const Source placed = constant(on, numbers, count);
    delete[] numbers;
    return placed;
  }

 private:
  [[nodiscard]] constexpr std::size_t find_patch(std::size_t position) const {
    std::size_t found = 0;
    while (found < patch_count && patches.list.items[found].position != position) ++found;
    return found;
  }
};

/// What a part was taken from, so that assigning to the part can replace it.
struct Origin {
  const Source* whole;
  Source* variable;     // The whole, if it is a variable.
  const Origin* outer;  // Otherwise it is a part itself.
  std::size_t first;    // The position of the part's first element.
  Source (*overwritten)(const Source& whole, const Source& part, std::size_t first);

  constexpr void assign(const Source& part) const {
    const Source result = overwritten(*whole, part, first);
    if (variable != nullptr) {
      *variable = result;
    } else {
      outer->assign(result);
    }
  }
};

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::detail
