// What every C function uses to keep C++ on its own side of the ABI.
#pragma once

#include "heddle/heddle.h"
#include "support/Diagnostic.h"

struct heddle_text {
  std::string contents;
};

struct heddle_diagnostics {
  heddle::Diagnostics all;
};

struct heddle_error {
  heddle_diagnostics diagnostics;
};

namespace heddle::capi {

/// The exception in flight, as an error that the caller owns.
heddle_error *currentError() noexcept;

/// Runs the body of a C function that can fail.
template <typename Body>
heddle_error *guarded(Body &&body) noexcept {
  try {
    body();
    return nullptr;
  } catch (...) {
    return currentError();
  }
}

/// What a parameter points to; an error if it is NULL.
template <typename T>
T &required(T *pointer, const char *parameter) {
  if (!pointer)
    throw Error(Code::Argument, std::string("'") + parameter + "' is NULL");
  return *pointer;
}

/// A handle to be returned, cleared so that it is NULL after a failure.
template <typename T>
T *&result(T **pointer, const char *parameter) {
  return required(pointer, parameter) = nullptr;
}

/// A size-led struct from a caller of any version; what it lacks, or NULL, reads as zero.
template <typename Options>
Options withDefaults(const Options *given) {
  Options options{};
  if (given)
    __builtin_memcpy(&options, given, std::min<size_t>(given->size, sizeof options));
  return options;
}

heddle_range wrap(const SourceRange &range);

} // namespace heddle::capi
