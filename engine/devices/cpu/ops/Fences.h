// Memory fences, which matter only to the sanitizer.
#pragma once

#include "devices/cpu/compile/Emitter.h"

namespace heddle::cpu {

struct MemoryFence {
  MemoryOrder order;
  Fences fences;
};

/// Makes a fence part of the program, for generated code to pass to runFence().
const MemoryFence *keepFence(Compilation &compilation, MemoryFence fence);
void runFence(Thread &thread, const MemoryFence *fence);

} // namespace heddle::cpu
