#include "session/worker/debugger/Debugger.h"

#include "session/worker/debugger/Sources.h"
#include "strings/Text.h"

#include <filesystem>

using namespace mlir;

namespace heddle::debugger {
namespace {

using request::Move;
using request::Stop;

/// Either may leave out folders that the other has.
bool namesFile(const std::string &given, const std::string &file) {
  auto normal = [](const std::string &path) {
    return ("/" / std::filesystem::path(path)).lexically_normal().string();
  };
  return given.empty() || normal(file).ends_with(normal(given)) ||
         normal(given).ends_with(normal(file));
}

/// The first line from that one on that has an op.
SourceRange lineFor(const request::Breakpoint &wanted, const Source &source) {
  std::optional<SourceRange> best;
  for (int statement = 0; statement < source.statementCount(); ++statement)
    for (const SourceRange &frame : source.frames(statement))
      if (source.isVisible(statement) && namesFile(wanted.file, frame.file) &&
          frame.begin.line >= wanted.line && (!best || frame.begin.line < best->begin.line))
        best = frame;
  if (!best || wanted.line < 1)
    throw Error(Code::Argument,
                concat("no kernel of this call has an op on line ", wanted.line,
                       wanted.file.empty() ? "" : " of ", wanted.file, ", or after it"));
  return *best;
}

} // namespace

View Debugger::view() {
  if (!isInKernel())
    throw Error(Code::Argument, "the debugger has not stopped in a kernel");
  const Trace &trace = *run.traceOf(serial, /*withMemory=*/true);
  return {run.source, run.last(), trace, moment, thread};
}

Lead Debugger::leadNamed(const std::string &text) {
  auto [name, element] = ElementName::parse(text);
  auto requireInside = [&](const Shape &shape) {
    if (!Memory{.sizes = shape}.contains(element))
      throw Error(Code::Argument, concat(spell(name, element), " is no element of ",
                                         shape.empty() ? "a scalar" : join(shape, "x")));
  };
  if (size_t position = 0;
      name[0] == '$' && !StringRef(name).substr(1).getAsInteger(10, position)) {
    Memory array = run.argument(position);
    requireInside(array.sizes);
    Lead lead{serial,
              moment,
              thread,
              nullptr,
              {},
              array.addressOf(element),
              spell(name, element),
              Number{array.type}};
    if (isInKernel())
      lead.number = view().read(lead.address, array.type);
    return lead;
  }
  View here = view();
  Value value = run.source.find(name, here.statement());
  if (!value)
    throw Error(Code::UnknownName, concat("no value is called ", name, " here"));
  // With one index too many, the first is the thread.
  if (element.size() == here.shapeOf(value).size() + 1 && element[0] >= 0 &&
      element[0] < here.trace.blockThreads()) {
    here.thread = here.firstThread() + element[0];
    element.erase(element.begin());
  }
  requireInside(here.shapeOf(value));
  return leadOf(here, value, element);
}

request::SetBreakpoints::Reply Debugger::handle(const request::SetBreakpoints &request) {
  std::vector<Stops::Watch> earlier =
      std::exchange(stops, {.atNotFinite = request.stopsAtNotFinite}).watches;
  request::SetBreakpoints::Reply outcomes;
  for (auto [number, wanted] : llvm::enumerate(request.breakpoints)) {
    request::SetBreakpoints::Outcome &outcome = outcomes.emplace_back();
    try {
      Condition condition(wanted.condition, run.source);
      if (wanted.element.empty()) {
        outcome.site = lineFor(wanted, run.source);
        stops.lines.push_back({int(number), outcome.site, condition});
        continue;
      }
      // It keeps to its element when its name has gone out of scope.
      if (auto same = std::ranges::find(earlier, wanted.element, &Stops::Watch::name);
          same != earlier.end()) {
        stops.watches.push_back({int(number), same->name, same->address, same->type, condition});
        continue;
      }
      Lead lead = leadNamed(wanted.element);
      if (lead.value || !lead.number)
        throw Error(Code::Argument, "only an element of memory can be watched");
      stops.watches.push_back(
          {int(number), wanted.element, lead.address, lead.number->type, condition});
    } catch (const Error &error) {
      outcome.problem = error.diagnostics().front().message;
    }
  }
  return outcomes;
}

Stop Debugger::stopAt(int64_t cluster, const Hit &hit) {
  std::tie(serial, moment, thread) = std::tie(cluster, hit.moment, hit.thread);
  Stop stop;
  if (isInKernel()) {
    View here = view();
    depth = std::min(hit.depth, run.source.frames(here.statement()).size() - 1);
    stop = describe(here, depth, run.compiled->device.target());
  }
  std::tie(stop.reason, stop.message, stop.breakpoints, stop.findings) =
      std::tie(hit.reason, hit.message, hit.breakpoints, hit.findings);
  if (!run.source.statementCount())
    stop.message = "it is all host code, and only kernels stop; heddle.run_on = \"device\" makes "
                   "one of a linalg op";
  return stop;
}

Stop Debugger::enter(int64_t cluster, const char *reason) {
  for (std::shared_ptr<const Trace> trace; (trace = run.traceOf(cluster, /*withMemory=*/true));
       ++cluster)
    for (auto [number, each] : llvm::enumerate(trace->moments))
      if (run.source.isVisible(each.statement))
        return stopAt(
            cluster,
            {int(number), int(llvm::find(*each.threads, true) - each.threads->begin()), 0, reason});
  return stopAt(kEndOfCall, {.reason = "end"});
}

Stop Debugger::continueForwards() {
  std::optional<Hit> hit;
  auto search = [&](const Replay &replay, const Trace &trace, int begin) {
    hit = stops.find({run.source, replay, trace, 0, thread}, begin, INT_MAX, /*isForward=*/true);
    if (!hit && trace.isCut) {
      const std::vector<bool> &last = *trace.moments.back().threads;
      hit = {int(trace.moments.size() - 1), int(llvm::find(last, true) - last.begin()), SIZE_MAX,
             "limit", "this block has run for as long as a trace can hold; going on doubles that"};
    }
    return hit.has_value();
  };
  if (isInKernel() && view().trace.isCut && moment + 1 == std::ssize(view().trace.moments))
    run.allowLongerTraces();
  if (isInKernel())
    if (View here = view(); search(here.replay, here.trace, moment + 1))
      return stopAt(serial, *hit);
  for (int64_t next = serial; next != kEndOfCall;) {
    const Replay &replay = run.replay([&](Replay &plan) {
      plan.first = next + 1;
      plan.traces = [&](int64_t, const std::string &kernel, std::span<const Extent3> blocks) {
        return stops.needsTrace(run.source, kernel, blocks);
      };
      plan.keeps = [&](const Trace &trace) { return search(plan, trace, 0); };
      plan.stopsAtEvents = true;
      for (const Stops::Watch &watch : stops.watches)
        plan.watched.push_back(watch.address);
    });
    if (replay.kept)
      return stopAt(replay.kept->serial, *hit);
    // A run that has failed cannot go on.
    next = replay.event > next ? *replay.event : kEndOfCall;
    if (auto trace = next == kEndOfCall ? nullptr : run.traceOf(next, /*withMemory=*/true);
        trace && search(run.last(), *trace, 0))
      return stopAt(next, *hit);
  }
  return stopAt(kEndOfCall, {.reason = "end"});
}

Stop Debugger::continueBackwards() {
  if (isInKernel())
    if (std::optional<Hit> hit = stops.find(view(), 0, moment, /*isForward=*/false))
      return stopAt(serial, *hit);
  // Every run starts from the beginning, so each looks at eight times as many clusters as the last.
  int64_t end = serial == kEndOfCall ? run.replay([](Replay &) {}).launched : serial;
  for (int64_t count = 1; end > 0; end -= count, count *= 8) {
    std::optional<std::pair<int64_t, Hit>> last;
    run.replay([&](Replay &plan) {
      plan.first = std::max<int64_t>(end - count, 0);
      plan.end = end;
      plan.traces = [&](int64_t, const std::string &kernel, std::span<const Extent3> blocks) {
        return !stops.watches.empty() || stops.needsTrace(run.source, kernel, blocks);
      };
      plan.keeps = [&](const Trace &trace) {
        if (auto hit =
                stops.find({run.source, plan, trace, 0, thread}, 0, INT_MAX, /*isForward=*/false))
          last = {trace.serial, *hit};
        return false;
      };
    });
    if (last)
      return stopAt(last->first, last->second);
  }
  return enter(0, "entry");
}

Stop Debugger::step(Move::How how) {
  if (!isInKernel())
    return how == Move::Back       ? continueBackwards()
           : serial == kBeforeCall ? enter(0, "entry")
                                   : continueForwards();
  View here = view();
  // An op of a call that has been inlined is also the start of the line that makes the call.
  if (how == Move::Into && depth + 1 < run.source.frames(here.statement()).size())
    return stopAt(serial, {moment, thread, depth + 1, "step"});
  int direction = how == Move::Back ? -1 : 1;
  size_t deepest = how == Move::Into ? SIZE_MAX : how == Move::Out && depth ? depth - 1 : depth;
  for (int next = moment + direction; next >= 0 && next < std::ssize(here.trace.moments);
       next += direction) {
    View there = here.at(next, thread);
    if (auto hit = how == Move::Back ? std::nullopt : stops.find(there, next, next + 1, true);
        hit && (hit->reason != "breakpoint" || hit->depth > deepest))
      return stopAt(serial, *hit);
    if (!(*here.trace.moments[next].threads)[thread] || !run.source.isVisible(there.statement()))
      continue;
    size_t unchanged = unchangedDepth(there), frames = run.source.frames(there.statement()).size();
    bool hasLeft = how == Move::Out && depth && frames <= depth;
    if (hasLeft || (unchanged < frames && unchanged <= deepest))
      return stopAt(serial, {next, thread, hasLeft ? frames - 1 : unchanged, "step"});
  }
  if (how == Move::Back)
    return stopAt(serial, {moment, thread, depth, "entry", "this is the thread's first line"});
  return here.trace.isCut ? continueForwards() : enter(serial + 1, "step");
}

Stop Debugger::handle(const Move &request) {
  return request.how == Move::Continue  ? continueForwards()
         : request.how == Move::Reverse ? continueBackwards()
                                        : step(request.how);
}

Stop Debugger::handle(const request::Focus &request) {
  if (request.link) {
    const Lead &place = origins.placeOf(*request.link);
    return stopAt(place.serial, {place.moment, place.thread, SIZE_MAX, "step"});
  }
  std::shared_ptr<const Trace> trace = (view(), run.last().kept);
  int64_t own = request.thread.value_or(thread % trace->blockThreads());
  if (own < 0 || own >= trace->blockThreads())
    throw Error(Code::Argument, concat("the block has threads 0 to ", trace->blockThreads() - 1,
                                       ", and no thread ", own));
  if (!request.block)
    return stopAt(serial, {moment, int(view().firstThread() + own), depth, "step"});

  const Extent3 &block = *request.block, &first = trace->blocks.front(),
                &last = trace->blocks.back();
  if (!Memory{.sizes = {trace->grid.begin(), trace->grid.end()}}.contains(
          {block.begin(), block.end()}))
    throw Error(Code::Argument, concat("the grid is (", join(trace->grid, ", "),
                                       "), and has no block (", join(block, ", "), ")"));
  int64_t distance = 0;
  for (size_t axis = 3; axis-- > 0;) {
    int64_t size = last[axis] - first[axis] + 1;
    distance = distance * (trace->grid[axis] / size) + block[axis] / size - first[axis] / size;
  }
  // The same visit of the same op, or else the nearest before it.
  int statement = trace->moments[moment].statement;
  auto visits = std::ranges::count(std::span(trace->moments).first(moment), statement,
                                   &Trace::Moment::statement);
  std::shared_ptr<const Trace> other = run.traceOf(serial + distance, /*withMemory=*/true);
  if (!other || other->moments.empty())
    throw Error(Code::Argument, "the call fails before that block runs");
  Hit hit{
      -1,
      int((llvm::find(other->blocks, block) - other->blocks.begin()) * other->blockThreads() + own),
      depth, "step"};
  for (auto [number, each] : llvm::enumerate(other->moments))
    if (each.statement == statement && visits-- >= 0)
      hit.moment = number;
  return hit.moment < 0 ? enter(serial + distance, "entry") : stopAt(serial + distance, hit);
}

Result Debugger::handle(const request::Inspect &request) {
  View here = view();
  std::vector<std::string> names;
  for (int64_t level = int64_t(depth) - std::max<int64_t>(request.frame, 0); level >= 0; --level)
    for (const auto &[name, value] : run.source.scope(here.statement(), level)) {
      if (name == request.name)
        return here.gather(value, differsByThread(here, value, run.compiled->device.target()));
      names.push_back(name);
    }
  if (std::optional<Result> cells =
          request.name == kTensorMemoryName ? here.tensorMemory() : std::nullopt)
    return *cells;
  throw Error(Code::UnknownName,
              concat("no value is called ", request.name, " here",
                     run.source.hasName(request.name) ? "; it is defined later, or elsewhere"
                                                      : didYouMean(request.name, names)));
}

request::Origin::Reply Debugger::handle(const request::Origin &request) {
  if (request.element.empty())
    return origins.follow(request.link);
  Lead lead = leadNamed(request.element);
  if (!isInKernel())
    lead.serial = kEndOfCall;
  return origins.follow(lead);
}

} // namespace heddle::debugger
