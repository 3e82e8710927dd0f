#include "devices/cpu/runtime/Fiber.h"

#include <cstdint>

namespace heddle::cpu {

#ifdef __x86_64__

namespace {

/// What switchFiber leaves on a stack.
struct SavedRegisters {
  void *r15, *r14, *r13;
  void (*r12)(void *);
  void *rbx, *rbp;
  void (*returnAddress)();
};

[[gnu::naked]] void enterFiber() { asm("mov %rbx, %rdi; call *%r12; ud2"); }

} // namespace

void prepareFiber(Fiber &fiber, std::byte *, std::byte *stackTop, void (*body)(void *),
                  void *argument) {
  stackTop -= reinterpret_cast<uintptr_t>(stackTop) % 16;
  auto *saved = reinterpret_cast<SavedRegisters *>(stackTop) - 1;
  *saved = {.r12 = body, .rbx = argument, .returnAddress = enterFiber};
  fiber.stackPointer = saved;
}

[[gnu::naked]] void switchFiber(Fiber &, Fiber &) {
  asm("push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
      "mov %rsp, (%rdi); mov (%rsi), %rsp\n"
      "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp; ret");
}

#else

namespace {

thread_local Fiber *entered;

void enterFiber() { entered->body(entered->argument); }

} // namespace

void prepareFiber(Fiber &fiber, std::byte *stackBottom, std::byte *stackTop, void (*body)(void *),
                  void *argument) {
  getcontext(&fiber.context);
  fiber.context.uc_stack = {.ss_sp = stackBottom, .ss_size = size_t(stackTop - stackBottom)};
  fiber.body = body;
  fiber.argument = argument;
  makecontext(&fiber.context, enterFiber, 0);
}

void switchFiber(Fiber &from, Fiber &to) {
  entered = &to;
  swapcontext(&from.context, &to.context);
}

#endif

} // namespace heddle::cpu
