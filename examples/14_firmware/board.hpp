// What the program needs from the board, and gives to it.
#pragma once

#include <cstddef>

namespace board {

/// To the debugger's console.
void print(const char* text);
void print(std::size_t number);
[[noreturn]] void exit(bool success);

/// The most stack that has been in use since the reset.
std::size_t stack_bytes_used();

/// The program.
bool run();

}  // namespace board
