// A stack of its own for each GPU thread, so that emulation can wait in plain C++.
//
// Libraries for this also save the signal mask or the floating-point modes, and leave by a jump
// that defeats the return predictor. Here all fibers switch from the same few calls, so a switch
// that saves six registers and returns costs about as much as a call.
#pragma once

#include <cstddef>

#ifndef __x86_64__
#include <ucontext.h>
#endif

namespace heddle::cpu {

struct Fiber {
#ifdef __x86_64__
  void *stackPointer = nullptr;
#else
  ucontext_t context;
  void (*body)(void *) = nullptr;
  void *argument = nullptr;
#endif
};

/// Makes the next switch to `fiber` call `body`, which must never return.
void prepareFiber(Fiber &fiber, std::byte *stackBottom, std::byte *stackTop, void (*body)(void *),
                  void *argument);

/// Returns when something switches back to `from`.
void switchFiber(Fiber &from, Fiber &to);

inline void prefetchFiber(const Fiber &fiber) {
#ifdef __x86_64__
  for (int line = 0; line < 3; ++line)
    __builtin_prefetch(static_cast<const std::byte *>(fiber.stackPointer) + 64 * line);
#endif
}

} // namespace heddle::cpu
