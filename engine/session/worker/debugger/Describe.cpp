// What is said of a stop.
#include "session/worker/debugger/Debugger.h"

#include "dialects/tile/Tile.h"
#include "strings/Text.h"
#include "values/ValueAnalysis.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Support/DebugStringHelper.h"

using namespace mlir;

namespace heddle::debugger {
namespace {

constexpr size_t kPreviewed = 4;

gpu::GPUFuncOp kernelOf(const View &view) { return view.op()->getParentOfType<gpu::GPUFuncOp>(); }

bool differs(const View &view, Value value, ValueAnalysis &values) {
  std::optional<Memory> memory = view.memoryOf(value);
  if (memory)
    return memory->start >> kRegionShift == kPrivateRegion;
  return !isa<TensorType>(value.getType()) && values.of(value).agreement < tile::Scope::Cta;
}

/// The first few elements, in the thread that is in focus.
std::string previewOf(const View &view, Value value) {
  std::vector<std::string> numbers;
  bool hasMore = anyElement(view.shapeOf(value), [&](const Coordinates &element) {
    std::optional<Number> number = view.read(value, element);
    numbers.push_back(numbers.size() == kPreviewed ? "..." : number ? number->text() : "?");
    return numbers.size() > kPreviewed;
  });
  return isa<ShapedType>(value.getType()) || hasMore ? concat("[", join(numbers, ", "), "]")
                                                     : numbers[0];
}

} // namespace

bool differsByThread(const View &view, Value value, const Target &target) {
  ValueAnalysis values(KnownLaunch::of(kernelOf(view)), target);
  return differs(view, value, values);
}

request::Stop describe(const View &view, size_t depth, const Target &target) {
  const Trace &trace = view.trace;
  const Trace::Moment &moment = trace.moments[view.moment];
  int first = view.firstThread();
  request::Stop stop{.grid = trace.grid,
                     .blockSize = trace.blockSize,
                     .block = trace.blocks[first / trace.blockThreads()],
                     .thread = view.thread - first,
                     .lanes = trace.lanes};
  for (int thread = 0; thread < trace.blockThreads(); ++thread)
    if ((*moment.threads)[first + thread])
      stop.active.push_back(thread);
  for (const Trace::Wait &wait : moment.waits) {
    request::Stop::Wait own{view.source.frames(wait.statement).back(),
                            wait.reason.empty() ? "ahead, and about to run it" : wait.reason};
    for (int thread : wait.threads)
      if (thread >= first && thread < first + trace.blockThreads())
        own.threads.push_back(thread - first);
    if (!own.threads.empty())
      stop.waits.push_back(std::move(own));
  }
  llvm::append_range(stop.barriers, llvm::make_second_range(moment.barriers));

  ValueAnalysis values(KnownLaunch::of(kernelOf(view)), target);
  const Frames &frames = view.source.frames(moment.statement);
  for (size_t level = depth + 1; level-- > 0;) {
    request::Stop::Frame &frame =
        stop.frames.emplace_back(level ? concat("the call on line ", frames[level - 1].begin.line)
                                       : kernelOf(view).getName().str(),
                                 frames[level]);
    for (const auto &[name, value] : view.source.scope(moment.statement, level)) {
      const Trace::Record *record = view.find(value).second;
      if (!record && !view.memoryOf(value))
        continue;
      Shape shape = view.shapeOf(value);
      std::string type = concat(join(shape, "x"), shape.empty() ? "" : "x",
                                debugString(getElementTypeOrSelf(value)));
      if (differs(view, value, values)) {
        type += " in each thread";
        shape.insert(shape.begin(), trace.blockThreads());
      }
      frame.variables.push_back(
          {name,
           type,
           previewOf(view, value),
           isDistributed(value) && record->layout ? record->layout->toString() : "",
           {shape.begin(), shape.end()}});
    }
  }
  if (!trace.tensorMemories.empty())
    stop.frames.back().variables.push_back(
        {kTensorMemoryName, "128x512xf32", "lanes by columns", "", {128, 512}});
  return stop;
}

} // namespace heddle::debugger
