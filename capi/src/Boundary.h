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

/// Source text, which may be NULL if it is empty.
inline std::string_view textOf(const char *text, size_t size, const char *parameter) {
  return size ? std::string_view(&required(text, parameter), size) : "";
}

inline std::string orEmpty(const char *name) { return name ? name : ""; }

inline std::string fileName(const char *file) { return file && *file ? file : "<text>"; }

/// Throws unless this could be the size of a size-led struct, of any version.
void checkStructSize(size_t size);
/// Throws if a caller of a later version has set something after the first `known` bytes.
void checkUnknownFields(const void *given, size_t known, size_t size);

/// A size-led struct from a caller of any version; what it lacks, or NULL, reads as zero.
template <typename Options>
Options withDefaults(const Options *given) {
  Options options{};
  if (!given)
    return options;
  if (given->size != sizeof options)
    checkUnknownFields(given, sizeof options, given->size);
  __builtin_memcpy(&options, given, std::min<size_t>(given->size, sizeof options));
  return options;
}

/// Writes as much of a size-led struct as the caller has room for, and zeros in any further room.
template <typename Info>
void fill(Info *destination, const char *parameter, Info info) {
  info.size = required(destination, parameter).size;
  checkStructSize(info.size);
  __builtin_memset(destination, 0, info.size);
  __builtin_memcpy(destination, &info, std::min(info.size, sizeof info));
}

/// An enum that runs from 0 to `last`, as given by a caller who may pass any int.
template <typename Enum>
Enum checkedEnum(Enum value, Enum last, const char *type) {
  if (value < 0 || value > last)
    throw Error(Code::Argument, std::to_string(value) + " is not a " + type);
  return value;
}

heddle_range wrap(const SourceRange &range);

} // namespace heddle::capi
