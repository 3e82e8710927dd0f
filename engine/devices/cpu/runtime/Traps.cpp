#include "devices/cpu/runtime/Traps.h"

#include "devices/cpu/runtime/Cluster.h"

#include <ucontext.h>

#include <mutex>

namespace heddle::cpu {
namespace {

constexpr std::array kFaultSignals{SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP};
constexpr size_t kSignalStackBytes = 64 << 10;

std::mutex installation;
int users = 0;
std::array<struct sigaction, NSIG> earlierActions;
thread_local Cluster *current = nullptr;

const void *faultingInstruction(void *context) {
  [[maybe_unused]] const mcontext_t &machine = static_cast<ucontext_t *>(context)->uc_mcontext;
#if defined(__x86_64__)
  return reinterpret_cast<const void *>(machine.gregs[REG_RIP]);
#elif defined(__aarch64__)
  return reinterpret_cast<const void *>(machine.pc);
#else
  return nullptr;
#endif
}

void onSignal(int signal, siginfo_t *info, void *context) {
  // A positive code says that an instruction raised it, not another process.
  if (current && info->si_code > 0)
    current->trap({signal, info->si_addr, faultingInstruction(context)});
  sigaction(signal, &earlierActions[signal], nullptr);
  raise(signal);
}

} // namespace

TrapSignals::TrapSignals() {
  std::lock_guard lock(installation);
  if (users++)
    return;
  struct sigaction action{};
  action.sa_sigaction = onSignal;
  // The handler leaves by switching fibers, so nothing would unblock the signal.
  action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER;
  for (int signal : kFaultSignals)
    sigaction(signal, &action, &earlierActions[signal]);
}

TrapSignals::~TrapSignals() {
  std::lock_guard lock(installation);
  if (--users == 0)
    for (int signal : kFaultSignals)
      sigaction(signal, &earlierActions[signal], nullptr);
}

TrapHandler::TrapHandler() {
  thread_local std::vector<std::byte> memory(kSignalStackBytes);
  stack_t stack{.ss_sp = memory.data(), .ss_size = memory.size()};
  sigaltstack(&stack, &earlierStack);
}

TrapHandler::~TrapHandler() {
  current = nullptr;
  sigaltstack(&earlierStack, nullptr);
}

void TrapHandler::deliverTo(Cluster *cluster) { current = cluster; }

Thread *runningThread() { return current->runningThread(); }

} // namespace heddle::cpu
