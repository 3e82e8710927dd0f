// What the engine takes for granted. The checks are cheap, and on in every build: to end the worker
// with a reproducer is better than to go on and make wrong code. `assert` would be off, since
// NDEBUG has to match MLIR's archives.
#pragma once

#include <cstdio>
#include <cstdlib>

#define HEDDLE_ASSERT(condition, what)                                                             \
  ((condition)                                                                                     \
       ? void()                                                                                    \
       : (std::fprintf(stderr, "%s:%d: %s\n", __FILE_NAME__, __LINE__, what), std::abort()))
