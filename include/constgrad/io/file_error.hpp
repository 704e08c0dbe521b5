// The exception for every problem with a file.
#pragma once

#include <stdexcept>
#include <string>

#include "constgrad/core/target.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE {

/// Its message names the file and the cause.
struct FileError : std::runtime_error {
  FileError(const std::string& file, const std::string& cause)
      : std::runtime_error("constgrad: " + file + ": " + cause) {}
};

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE
