// The caller's own source of GPU memory.
#pragma once

#include <cstddef>

namespace heddle {

/// Gives device memory in the order of one stream. See heddle_call.
struct Allocator {
  void *(*allocate)(void *context, size_t bytes) = nullptr;
  void (*release)(void *context, void *address) = nullptr;
  void *context = nullptr;
};

} // namespace heddle
