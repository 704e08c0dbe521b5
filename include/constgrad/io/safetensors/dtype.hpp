// The element types of safetensors, and their conversion to ours.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "constgrad/core/target.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE::safetensors {

static_assert(std::endian::native == std::endian::little, "constgrad: safetensors needs a little-endian processor.");

struct Half {
  std::uint16_t bits;
  explicit operator double() const {
    const unsigned exponent = (bits >> 10U) & 31U;
    const std::uint64_t fraction = bits & 1023U;
    const std::uint64_t biased = exponent == 31 ? 2047 : exponent + 1008;
    const double size = exponent == 0 ? static_cast<double>(fraction) * 0x1p-24
                                      : std::bit_cast<double>((biased << 52U) | (fraction << 42U));
    return (bits & 0x8000U) != 0 ? -size : size;
  }
};

struct BrainFloat {
  std::uint16_t bits;
  explicit operator double() const { return static_cast<double>(std::bit_cast<float>(std::uint32_t{bits} << 16U)); }
};

/// Converts `count` elements from memory of any alignment.
template <class Stored>
void decode(const char* bytes, std::size_t count, double* numbers) {
  for (std::size_t i = 0; i < count; ++i) {
    Stored stored{};
    std::memcpy(&stored, bytes + (i * sizeof(Stored)), sizeof(Stored));
    numbers[i] = static_cast<double>(stored);
  }
}

struct DType {
  std::string_view name;
  std::size_t bytes;
  bool real;
  void (*decode)(const char*, std::size_t, double*);  // Null if we cannot convert it.
};

inline constexpr std::array<DType, 16> dtypes{{{"F32", 4, true, decode<float>},
                                               {"F64", 8, true, decode<double>},
                                               {"F16", 2, true, decode<Half>},
                                               {"BF16", 2, true, decode<BrainFloat>},
                                               {"BOOL", 1, false, decode<std::uint8_t>},
                                               {"U8", 1, false, decode<std::uint8_t>},
                                               {"I8", 1, false, decode<std::int8_t>},
                                               {"U16", 2, false, decode<std::uint16_t>},
                                               {"I16", 2, false, decode<std::int16_t>},
                                               {"U32", 4, false, decode<std::uint32_t>},
                                               {"I32", 4, false, decode<std::int32_t>},
                                               {"U64", 8, false, decode<std::uint64_t>},
                                               {"I64", 8, false, decode<std::int64_t>},
                                               {"F8_E4M3", 1, true, nullptr},
                                               {"F8_E5M2", 1, true, nullptr},
                                               {"C64", 8, false, nullptr}}};

template <class T>
inline constexpr const DType& dtype_of = dtypes[sizeof(T) == 4 ? 0 : 1];

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::safetensors
