#include "session/worker/debugger/Stops.h"

#include "strings/Text.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

using namespace mlir;

namespace heddle::debugger {
namespace {

/// Which of the frames is on that line. Their number if none is.
size_t depthOf(const SourceRange &site, const Frames &frames) {
  return llvm::find_if(frames,
                       [&](const SourceRange &frame) { return commonDepth({frame}, {site}); }) -
         frames.begin();
}

/// The first element that is a NaN or an infinity.
std::optional<Coordinates> notFiniteIn(const View &view, Value value) {
  std::optional<Coordinates> found;
  if (isa<FloatType>(getElementTypeOrSelf(value)) && view.source.numberOf(value)) {
    Result all = view.gather(value, /*overThreads=*/false);
    size_t size = storageBytes(all.type), next = 0;
    anyElement(*all.shape, [&](const Coordinates &element) {
      Number number{all.type};
      std::memcpy(&number.bits, &all.elements[size * next++], size);
      return !std::isfinite(number.real()) && (found = element);
    });
  }
  return found;
}

/// An op that only reads memory, or only moves elements, makes nothing.
std::optional<Hit> makesNotFinite(const View &view) {
  Operation *op = view.op();
  bool isMma = op->getName().stripDialect() == "mma",
       isElementwise = op->hasTrait<OpTrait::Elementwise>();
  if ((!isMma && !isMemoryEffectFree(op)) || isa<RegionBranchOpInterface>(op))
    return std::nullopt;
  const std::vector<bool> &threads = *view.trace.moments[view.moment].threads;
  for (Value result : op->getResults()) {
    if (!isa<FloatType>(getElementTypeOrSelf(result)) || isa<MemRefType>(result.getType()))
      continue;
    for (int thread = 0; thread < std::ssize(threads); ++thread) {
      View before = view.at(view.moment, thread), after = view.at(view.moment + 1, thread);
      auto [moment, record] = after.find(result);
      // One thread of a team sees all of a tile.
      if (!threads[thread] || !record || moment != view.moment ||
          (record->layout &&
           thread % (record->layout->size(Axis::Lane) * record->layout->size(Axis::Warp))))
        continue;
      std::optional<Hit> hit;
      std::optional<bool> inheritsAll;
      anyElement(after.shapeOf(result), [&](const Coordinates &element) {
        std::optional<Number> made = after.read(result, element);
        if (!made || std::isfinite(made->real()))
          return false;
        auto inherits = [&](Value operand) {
          std::optional<Number> own =
              before.read(operand, isa<ShapedType>(operand.getType()) ? element : Coordinates());
          return isElementwise ? own && !std::isfinite(own->real())
                               : notFiniteIn(before, operand).has_value();
        };
        if (!isElementwise && !inheritsAll)
          inheritsAll = llvm::any_of(op->getOperands(), inherits);
        if (isElementwise ? llvm::any_of(op->getOperands(), inherits) : *inheritsAll)
          return !isElementwise;
        hit = {view.moment, after.holderOf(result, element), SIZE_MAX, "not-finite",
               concat(op->getName().getStringRef().str(), " is about to make ", made->text(),
                      " from finite operands", element.empty() ? "" : spell(", at ", element))};
        return true;
      });
      if (hit)
        return hit;
    }
  }
  return std::nullopt;
}

} // namespace

size_t unchangedDepth(const View &view) {
  const Frames &frames = view.source.frames(view.statement());
  size_t depth = frames.size();
  for (int earlier = view.moment, next = view.statement(); earlier-- > 0;) {
    const Trace::Moment &each = view.trace.moments[earlier];
    if (!(*each.threads)[view.thread])
      continue;
    // Going round a loop enters its lines anew.
    if (std::exchange(next, each.statement) <= each.statement)
      depth = std::min(depth, view.source.frames(each.statement).size() - 1);
    if (view.source.isVisible(each.statement))
      return std::min(depth, commonDepth(frames, view.source.frames(each.statement)));
  }
  return 0;
}

bool Stops::needsTrace(const Source &source, const std::string &kernel,
                       std::span<const Extent3> blocks) const {
  auto mayHold = [&](const Condition &condition) {
    return llvm::any_of(blocks, [&](const Extent3 &block) { return condition.mayHoldIn(block); });
  };
  // A specialised kernel has its general one's name, and then a suffix.
  auto isInKernel = [&](const SourceRange &site) {
    return llvm::any_of(llvm::seq(source.statementCount()), [&](int each) {
      return depthOf(site, source.frames(each)) < source.frames(each).size() &&
             StringRef(kernel).starts_with(
                 source.op(each)->getParentOfType<gpu::GPUFuncOp>().getName());
    });
  };
  return atNotFinite ||
         llvm::any_of(
             lines,
             [&](const Line &each) { return mayHold(each.condition) && isInKernel(each.site); }) ||
         llvm::any_of(watches, [&](const Watch &each) {
           return isOwnedByBlock(each.address) && mayHold(each.condition);
         });
}

std::optional<Hit> Stops::atLine(const View &view) const {
  const std::vector<bool> &threads = *view.trace.moments[view.moment].threads;
  const Frames &frames = view.source.frames(view.statement());
  std::optional<Hit> hit;
  for (const Line &line : lines) {
    size_t depth = depthOf(line.site, frames);
    if (depth == frames.size() || !view.source.isVisible(view.statement()))
      continue;
    // The thread in focus stays so if it can.
    for (int turn = -1; turn < std::ssize(threads); ++turn) {
      View own = view.at(view.moment, turn < 0 ? view.thread % threads.size() : turn);
      if (!threads[own.thread] || unchangedDepth(own) > depth || !line.condition.holds(own))
        continue;
      hit = hit.value_or(Hit{view.moment, own.thread, depth, "breakpoint"});
      hit->breakpoints.push_back(line.number);
      break;
    }
  }
  return hit;
}

std::optional<Hit> Stops::atWatch(const View &view) const {
  auto writes = std::ranges::equal_range(view.trace.writes, view.moment, {}, &Trace::Write::moment);
  for (const Watch &watch : watches)
    for (const Trace::Write &write : writes) {
      View own = view.at(view.moment, write.thread);
      if (watch.address - write.address >= write.bytes || !watch.condition.holds(own))
        continue;
      auto text = [&](const View &at) {
        return at.read(watch.address, watch.type).value_or(Number()).text();
      };
      return Hit{view.moment,
                 write.thread,
                 SIZE_MAX,
                 "watchpoint",
                 concat(watch.name, " is about to go from ", text(own), " to ",
                        text(own.at(view.moment + 1, 0))),
                 {watch.number}};
    }
  return std::nullopt;
}

std::optional<Hit> Stops::at(const View &view) const {
  std::optional<Hit> hit;
  for (const Trace::Finding &finding : view.trace.findings)
    if (finding.moment == view.moment) {
      hit = hit.value_or(
          Hit{view.moment, finding.thread, SIZE_MAX, "finding", finding.diagnostic.message});
      hit->findings.push_back(finding.diagnostic);
    }
  hit = hit ? hit : atWatch(view);
  hit = hit || !atNotFinite ? hit : makesNotFinite(view);
  return hit ? hit : atLine(view);
}

std::optional<Hit> Stops::find(const View &view, int begin, int end, bool isForward) const {
  end = std::min<int>(end, view.trace.moments.size());
  for (int step = 0; step < end - begin; ++step)
    if (std::optional<Hit> hit =
            at(view.at(isForward ? begin + step : end - 1 - step, view.thread)))
      return hit;
  return std::nullopt;
}

} // namespace heddle::debugger
