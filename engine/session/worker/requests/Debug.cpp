#include "session/worker/requests/Debug.h"

#include "session/worker/Handler.h"
#include "session/worker/debugger/Debugger.h"

#include <random>

namespace heddle {
namespace {

/// Never destroyed, like their devices.
auto &debuggers = *new std::map<uint64_t, debugger::Debugger>;

template <typename Request>
Request::Reply forward(const Request &request) {
  auto found = debuggers.find(request.debugger);
  if (found == debuggers.end())
    throw Error(Code::Interrupted, "the debugger has ended with its worker; start it again");
  return found->second.handle(request);
}

const Handler breakpoints([](const request::SetBreakpoints &request) { return forward(request); });
const Handler move([](const request::Move &request) { return forward(request); });
const Handler focus([](const request::Focus &request) { return forward(request); });
const Handler inspect([](const request::Inspect &request) { return forward(request); });
const Handler origin([](const request::Origin &request) { return forward(request); });
const Handler end([](const request::EndDebugging &request) {
  debuggers.erase(request.debugger);
  return Done();
});

} // namespace

uint64_t startDebugger(const request::Call &call, std::shared_ptr<Compiled> compiled) {
  // At random, so that no later worker takes an earlier one's number for its own.
  static uint64_t last = uint64_t(std::random_device()()) << 32;
  debuggers.try_emplace(++last, call, std::move(compiled));
  return last;
}

} // namespace heddle
