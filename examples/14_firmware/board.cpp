// Start-up and semihosting for the MPS2 board with a Cortex-M4, as QEMU emulates it.
#include "board.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>

// From the linker script.
extern "C" std::uint32_t data_in_flash[], data_start[], data_end[], bss_start[], bss_end[], stack_bottom[], stack_top[];

namespace {

constexpr std::uint32_t paint = 0x5a5a5a5a;

void semihost(std::uint32_t operation, std::uintptr_t argument) {
  __asm__ volatile("mov r0, %0\n mov r1, %1\n bkpt 0xab" : : "r"(operation), "r"(argument) : "r0", "r1", "memory");
}

void fault() {
  board::print("fault\n");
  board::exit(false);
}

}  // namespace

extern "C" [[noreturn]] void reset() {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): this register turns the floating-point unit on.
  *reinterpret_cast<volatile std::uint32_t*>(0xe000ed88) = 0xfU << 20U;
  __asm__ volatile("dsb\n isb" : : : "memory");
  std::copy_n(data_in_flash, data_end - data_start, data_start);
  std::fill(+bss_start, +bss_end, 0);
  auto* const in_use = static_cast<std::uint32_t*>(__builtin_frame_address(0)) - 16;
  for (volatile std::uint32_t* word = stack_bottom; word < in_use; ++word) *word = paint;
  board::exit(board::run());
}

/// It follows the first stack pointer, which the linker script writes.
[[gnu::used, gnu::section(".vectors")]] void (*const vectors[])(){reset, fault, fault};

void board::print(const char* text) { semihost(0x04, reinterpret_cast<std::uintptr_t>(text)); }

void board::print(std::size_t number) {
  std::array<char, 12> digits{};
  std::to_chars(digits.begin(), digits.end(), number);
  print(digits.data());
}

void board::exit(bool success) {
  for (;;) semihost(0x18, success ? 0x20026 : 0x20023);
}

std::size_t board::stack_bytes_used() {
  const std::uint32_t* const lowest =
      std::find_if(+stack_bottom, +stack_top, [](std::uint32_t word) { return word != paint; });
  return static_cast<std::size_t>(stack_top - lowest) * sizeof paint;
}
