// The functions that any JIT-compiled code may call.
#pragma once

#include <span>

namespace heddle {

struct Builtin {
  const char *name;
  const void *address;
};

/// The C math library, under its own names and as "libm.NAME", and what LLVM's code generator
/// expects of a C run time.
std::span<const Builtin> builtins();

} // namespace heddle
