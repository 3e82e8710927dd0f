#include "devices/host/Runtime.h"

#include "dialects/Diagnostics.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "llvm/ADT/ScopeExit.h"

#include <csetjmp>

using namespace mlir;

namespace heddle {
namespace {

/// An exception cannot unwind compiled code. That code has nothing to destroy, though, so a failed
/// handler leaves the exception here and jumps over it.
struct ActiveCall {
  Runtime &runtime;
  std::exception_ptr failure;
  std::jmp_buf escape;
};
thread_local ActiveCall *active = nullptr;

/// Tokens share these. Sharing a stream only adds order, and no token has to be freed.
constexpr size_t kStreamCount = 16;

Error placedAt(const Error &error, Location place) {
  Diagnostics diagnostics = error.diagnostics();
  for (Diagnostic &diagnostic : diagnostics)
    if (diagnostic.range.begin.line == 0)
      diagnostic.range = sourceRange(place);
  return Error(std::move(diagnostics));
}

} // namespace

Runtime::~Runtime() {
  for (void *memory : llvm::make_second_range(constants))
    if (memory)
      ignoringErrors([&] { device.deallocate(memory); });
  for (Stream stream : streams)
    ignoringErrors([&] { device.destroyStream(stream); });
}

void Runtime::run(Entry *entry, const int64_t *arguments, int64_t *results) {
  auto call = std::make_unique<ActiveCall>(*this);
  active = call.get();
  hasTouchedHost = false;
  if (setjmp(call->escape) == 0)
    entry(arguments, results);
  active = nullptr;
  std::fflush(stdout);
  if (call->failure)
    std::rethrow_exception(call->failure);
}

void Runtime::dispatch(const RuntimeCall *calls, int64_t index, int64_t *slots) {
  const RuntimeCall &call = calls[index];
  try {
    active->runtime.execute(Frame(call, slots));
    return;
  } catch (const Error &error) {
    active->failure = std::make_exception_ptr(placedAt(error, call.op->getLoc()));
  } catch (...) {
    active->failure = std::current_exception();
  }
  std::longjmp(active->escape, 1);
}

void Runtime::stored(const void *to, size_t bytes, const void *from) {
  active->runtime.device.noteHostStore(to, bytes, from);
}

void Runtime::execute(const Frame &frame) {
  if (auto assertion = dyn_cast<cf::AssertOp>(frame.op()))
    throw Error(Code::Assertion, "assertion failed: " + assertion.getMsg().str());
  if (isSparseOp(frame.op())) {
    sparse.run(frame, streamFor(frame));
    return finish(frame, /*isObservable=*/true);
  }
  if (!runMemoryOrLaunchOp(*this, frame) && !runPrintOrHelper(*this, frame))
    throw Error(Code::Unsupported,
                "host code cannot run '" + frame.op()->getName().getStringRef().str() + "'");
}

Stream Runtime::nextStream() {
  if (streams.size() < kStreamCount)
    streams.push_back(device.createStream());
  return streams[streamsHandedOut++ % streams.size()];
}

// A token is a stream, as in upstream's run time. Existing programs count on that: they wait for
// one token and expect all the work that depended on it to be done too.
Stream Runtime::streamFor(const Frame &frame) {
  auto op = cast<gpu::AsyncOpInterface>(frame.op());
  OperandRange dependencies = op.getAsyncDependencies();
  Stream stream = nullptr;
  if (Value token = op.getAsyncToken()) {
    stream = dependencies.empty() ? nextStream() : frame.get<Stream>(dependencies.front());
    frame.set(token, stream);
  }
  for (Value dependency : dependencies) {
    Stream other = frame.get<Stream>(dependency);
    if (other == stream)
      continue;
    Event event = device.record(other);
    llvm::scope_exit destroy([&] { ignoringErrors([&] { device.destroyEvent(event); }); });
    device.waitOnDevice(stream, event);
  }
  return stream;
}

void Runtime::wait(Stream stream) {
  Event event = device.record(stream);
  llvm::scope_exit destroy([&] { ignoringErrors([&] { device.destroyEvent(event); }); });
  device.waitOnHost(event);
}

void Runtime::finish(const Frame &frame, bool isObservable) {
  auto op = cast<gpu::AsyncOpInterface>(frame.op());
  hasTouchedHost |= isObservable;
  if (op.getAsyncToken())
    return;
  isBehind = true;
  if (isObservable || (!op.getAsyncDependencies().empty() && !device.isCapturing()))
    catchUp();
}

void Runtime::catchUp() {
  if (!std::exchange(isBehind, false))
    return;
  device.synchronize();
  kernels.noteIdle();
}

} // namespace heddle
