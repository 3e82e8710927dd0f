// The format strings of gpu.printf.
#pragma once

#include "llvm/ADT/STLFunctionalExtras.h"

#include <string>
#include <vector>

namespace heddle {

enum class PrintfArgument : uint8_t { Int32, Int64, Double };

struct PrintfConversion {
  /// Such as "%5.2f". It points into the format.
  std::string_view text;
  /// Missing if kernels cannot print that: a string, for one.
  std::optional<PrintfArgument> argument;
};

/// The conversions that take an argument, in order.
std::vector<PrintfConversion> parsePrintf(std::string_view format);

/// `next` gives the bits of each argument. Every conversion must have a kind of argument.
std::string formatPrintf(std::string_view format,
                         llvm::function_ref<uint64_t(PrintfArgument)> next);

/// The format that prints `text`.
std::string escapeForPrintf(std::string_view text);

} // namespace heddle
