#include "session/worker/debugger/Origin.h"

#include "session/worker/debugger/Accesses.h"
#include "session/worker/debugger/Sources.h"
#include "strings/Text.h"

#include "mlir/Interfaces/ControlFlowInterfaces.h"

using namespace mlir;

namespace heddle::debugger {
namespace {

using Link = request::Origin::Link;

constexpr int kDeepestFork = 2, kSearches = 3;
constexpr size_t kMostLinks = 40;

/// The operand of a branch, a loop or a terminator that has become `value`. Null for another op.
Value passedBy(Operation *op, Value value) {
  auto argument = dyn_cast<BlockArgument>(value);
  if (auto branch = dyn_cast<BranchOpInterface>(op); branch && argument)
    for (auto [position, block] : llvm::enumerate(op->getSuccessors()))
      if (block == argument.getOwner())
        return branch.getSuccessorOperands(position)[argument.getArgNumber()];
  auto regions = dyn_cast<RegionBranchOpInterface>(
      op->hasTrait<OpTrait::IsTerminator>() ? op->getParentOp() : op);
  RegionBranchSuccessorMapping edges;
  if (regions)
    regions.getSuccessorOperandInputMapping(edges);
  for (OpOperand &operand : op->getOpOperands())
    if (llvm::is_contained(edges.lookup(&operand), value))
      return operand.get();
  return nullptr;
}

const Trace::Write *lastWrite(const Trace &trace, int moment, Address address) {
  for (const Trace::Write &write : llvm::reverse(trace.writes))
    if (write.moment < moment && address - write.address < write.bytes)
      return &write;
  return nullptr;
}

} // namespace

/// Makes a step of what one thread did at one moment.
class Origins::Explainer {
public:
  explicit Explainer(const View &view) : view(view) {}

  Step ofValue(Value value, const Coordinates &element) const {
    View holder = view.at(view.moment, view.holderOf(value, element));
    auto [moment, record] = holder.find(value);
    Operation *op = value.getDefiningOp();
    bool isConstant = op && op->hasTrait<OpTrait::ConstantLike>();
    View maker = holder.at(std::max(moment, 0), holder.thread);
    if (Value passed = record && moment >= 0 && !isConstant ? passedBy(maker.op(), value) : nullptr)
      return Explainer(maker).ofValue(passed, element);

    Step step = Explainer(maker).blank(value.getLoc());
    std::string name = view.source.nameOf(value);
    std::optional<Number> number = holder.read(value, element);
    step.link.op = op ? op->getName().getStringRef() : "";
    step.link.subject = name.empty() && element.empty() ? "" : spell(name, element);
    step.link.value = number ? number->text() : "?";
    if (!op)
      step.link.note = moment < 0 ? "an argument of the kernel" : "the loop's counter";
    if (op && op == maker.op() && number) {
      Sources found = sourcesOf(maker, cast<OpResult>(value), element, *number);
      std::tie(step.sources, step.link.note, step.isSummary) =
          std::tie(found.leads, found.note, found.isSummary);
    }
    return step;
  }

  Step ofWrite(const Lead &lead) const {
    Operation *op = view.op();
    Step step = blank(op->getLoc());
    step.link.op = op->getName().getStringRef();
    step.link.subject = lead.name;
    step.link.value = lead.number ? lead.number->text() : "?";
    std::optional<Access> to = Access::of(op, /*writes=*/true),
                          from = Access::of(op, /*writes=*/false);
    std::optional<Memory> memory = to ? view.memoryOf(to->memory) : std::nullopt;
    auto explain = [&](const Coordinates &element) {
      std::optional<Coordinates> place = to->placeOf(view, element);
      if (!place || memory->addressOf(*place) != lead.address ||
          (to->isIndexed && to->value && view.holderOf(to->value, element) != view.thread))
        return false;
      if (std::string name = view.source.nameOf(to->memory); !name.empty())
        step.link.subject = spell(name, *place);
      if (to->value)
        step.sources.push_back(leadOf(
            view, to->value, isa<ShapedType>(to->value.getType()) ? element : Coordinates()));
      if (std::optional<Coordinates> source = from ? from->placeOf(view, element) : std::nullopt) {
        step.sources.push_back(leadOf(view, from->memory, *source));
        step.sources.back().number = to->value ? std::nullopt : lead.number;
      } else if (from) {
        step.link.note = "its source lies outside, or is masked";
      }
      std::optional<Number> stored =
          to->value && !from ? view.read(to->value, step.sources[0].element) : std::nullopt;
      if (stored && lead.number && stored->type == lead.number->type && stored != lead.number)
        step.link.note = concat("this stored ", stored->text(),
                                ", and something that is not traced has changed it");
      else if (stored)
        step.link.value = stored->text();
      return true;
    };
    if (!memory || !anyElement(to->shape, explain))
      step.link.note = "Heddle cannot tell which of its operands this op wrote there";
    return step;
  }

private:
  Step blank(Location location) const {
    Link link{.site = framesOf(location).back(),
              .block = view.trace.blocks[view.thread / view.trace.blockThreads()],
              .thread = view.thread - view.firstThread()};
    return {link, {view.trace.serial, view.moment, view.thread}};
  }

  const View &view;
};

Origins::Step Origins::resolve(const Lead &lead) {
  bool isInBlock = lead.serial != kEndOfCall && (lead.value || lead.moment > 0);
  std::shared_ptr<const Trace> trace =
      isInBlock ? run.traceOf(lead.serial, /*withMemory=*/false) : nullptr;
  auto viewAt = [&](int moment, int thread) {
    return View{run.source, run.last(), *trace, moment, thread};
  };
  if (lead.value)
    return Explainer(viewAt(lead.moment, lead.thread)).ofValue(lead.value, lead.element);
  if (const Trace::Write *write = trace ? lastWrite(*trace, lead.moment, lead.address) : nullptr)
    return Explainer(viewAt(std::max(write->cause, 0), write->thread)).ofWrite(lead);

  Step end{{.subject = lead.name, .value = lead.number ? lead.number->text() : "?"}, lead};
  if (isOwnedByBlock(lead.address)) {
    end.link.note = "nothing has written it";
    return end;
  }
  if (searches-- <= 0) {
    end.link.note = "it was there before this block began";
    end.sources = {lead};
    end.isSummary = true;
    return end;
  }
  const Replay &replay = run.replay([&](Replay &plan) {
    plan.watched = {lead.address};
    plan.end = lead.serial;
  });
  Lead earlier = lead;
  if (const std::byte *last = replay.pointerTo(lead.address);
      last && lead.number && lead.serial == kEndOfCall) {
    std::memcpy(&earlier.number->bits, last, storageBytes(lead.number->type));
    end.link.value = earlier.number->text();
  }
  for (const Replay::Copy &copy : llvm::reverse(replay.copies)) {
    if (lead.address - copy.to >= copy.bytes || copy.serial > lead.serial ||
        replay.writer >= copy.serial)
      continue;
    end.link.note = copy.from ? "the host copied it here" : "the host filled it in";
    earlier = {copy.serial,   0, 0, nullptr, {}, copy.from + (lead.address - copy.to), "",
               earlier.number};
    end.sources.assign(copy.from != 0, earlier);
    return end;
  }
  if (!replay.writer) {
    end.link.note = "no kernel has written it, so it is an input, or host code's work";
    return end;
  }
  earlier.serial = *replay.writer;
  earlier.moment = INT_MAX;
  if (lastWrite(*run.traceOf(earlier.serial, /*withMemory=*/false), earlier.moment, lead.address))
    return resolve(earlier);
  end.link.note = "the block that wrote it runs for too long to be traced that far";
  return end;
}

void Origins::expand(size_t number, int depth, std::vector<Link> &chain) {
  std::vector<Lead> sources = steps[number].sources;
  bool isSummary = steps[number].isSummary;
  int below = depth + (sources.size() > 1 || isSummary);
  for (const Lead &source : sources) {
    size_t next = steps.size();
    steps.push_back(resolve(source));
    Step &step = steps.back();
    step.link.number = next + 1;
    step.link.depth = below;
    bool forksTooDeep = step.sources.size() > 1 && below >= kDeepestFork;
    bool waits = step.isSummary && step.link.thread < 0;
    step.link.isOpen =
        !step.sources.empty() && (isSummary || forksTooDeep || waits || chain.size() >= kMostLinks);
    chain.push_back(step.link);
    if (!step.link.isOpen)
      expand(next, below, chain);
  }
}

std::vector<Link> Origins::follow(const Lead &lead) {
  searches = kSearches;
  steps = {resolve(lead)};
  steps[0].link.number = 1;
  return follow(1);
}

std::vector<Link> Origins::follow(int64_t link) {
  Step &step = steps[stepNumbered(link).link.number - 1];
  searches = kSearches;
  step.isSummary &= step.link.thread >= 0;
  std::vector<Link> chain{step.link};
  chain[0].depth = 0;
  chain[0].isOpen = false;
  expand(link - 1, 0, chain);
  return chain;
}

const Origins::Step &Origins::stepNumbered(int64_t link) const {
  if (link < 1 || link > std::ssize(steps))
    throw Error(Code::Argument, concat("the last origin has no link ", link));
  return steps[link - 1];
}

const Lead &Origins::placeOf(int64_t link) const {
  if (stepNumbered(link).link.thread < 0)
    throw Error(Code::Argument, concat("link ", link, " is no moment of a kernel"));
  return stepNumbered(link).place;
}

} // namespace heddle::debugger
