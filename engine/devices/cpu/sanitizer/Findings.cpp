#include "devices/cpu/sanitizer/Checker.h"
#include "strings/Text.h"

#include <algorithm>
#include <set>

namespace heddle::cpu {
namespace {

const char *verbFor(AccessKind kind) {
  switch (kind) {
  case AccessKind::AtomicRead:
    return "atomically reads";
  case AccessKind::AtomicUpdate:
    return "atomically updates";
  case AccessKind::AsyncRead:
    return "starts an asynchronous read of";
  case AccessKind::Write:
    return "writes";
  case AccessKind::CopyInFlight:
  case AccessKind::AsyncWrite:
    return "starts a copy to";
  default:
    return "reads";
  }
}

bool isAsynchronous(AccessKind kind) {
  return kind == AccessKind::AsyncRead || kind == AccessKind::AsyncWrite ||
         kind == AccessKind::CopyInFlight;
}

std::span<const int64_t> lastAxes(const std::array<int64_t, kMaxCheckedRank> &all, int rank) {
  return std::span(all).last(rank);
}

} // namespace

void Sanitizer::observe(Cluster &cluster) {
  cluster.observers.push_back(std::make_unique<Checker>(*this, cluster));
}

Diagnostics Sanitizer::findings() const {
  // Depending on the schedule, a read that comes too early also sees unwritten memory, and a copy
  // that is never waited for also lands in time to race. A reduction that some threads miss reads
  // their unwritten slots. Only the cause is reported.
  std::set<SiteId> causes;
  for (const auto &[key, index] : reported)
    if (auto [code, site, other] = key;
        code == Code::Race || code == Code::AsyncHazard || code == Code::DivergentBarrier)
      causes.insert({site, other});
  std::set<size_t> kept;
  for (const auto &[key, index] : reported)
    if (auto [code, site, other] = key;
        !(code == Code::Uninitialized && causes.contains(site)) &&
        !(code == Code::Race && reported.contains({Code::AsyncHazard, site, other})))
      kept.insert(index);
  Diagnostics all;
  for (size_t index : kept)
    all.push_back(found[index]);
  return all;
}

std::string Checker::nameOf(int64_t clusterIndex, Agent agent) const {
  const Job &job = cluster.job;
  if (agent >= cluster.threads.size())
    return clusterIndex == cluster.index
               ? "a thread"
               : "a thread of block " + toText(job.blockId(clusterIndex, 0));
  int64_t threads = volume(job.block);
  return concat("thread ", toText(pointAt(agent % threads, job.block)), " of block ",
                toText(job.blockId(clusterIndex, agent / threads)));
}

std::string Checker::nameOf(const NamedElement &element, SiteId site,
                            const std::byte *address) const {
  if (element.site && element.site->site == site)
    return concat("element [", join(lastAxes(element.indices, element.site->rank), ", "), "] of ",
                  element.site->type);
  if (std::optional<size_t> offset = cluster.sharedOffset(address)) {
    if (*offset >= TensorMemory::kOffset && cluster.job.program.ctaGroup) {
      size_t cell = (*offset - TensorMemory::kOffset) / sizeof(uint32_t);
      return concat("lane ", cell / TensorMemory::kColumns, ", column ",
                    cell % TensorMemory::kColumns, " of tensor memory");
    }
    size_t dynamic = cluster.job.program.dynamicSharedOffset;
    return *offset >= dynamic ? concat("byte ", *offset - dynamic, " of dynamic workgroup memory")
                              : concat("byte ", *offset, " of workgroup memory");
  }
  if (const Allocation *allocation = sanitizer.allocations.find(address))
    return concat("byte ", address - allocation->begin, " of an allocation of ", allocation->bytes);
  return isPrivate(address) ? "private memory" : "global memory";
}

void Checker::reportConflict(Thread &thread, AccessRecord current, AccessRecord earlier,
                             const std::byte *address) {
  bool isHazard = isAsynchronous(earlier.kind);
  Code code = isHazard ? Code::AsyncHazard : Code::Race;
  sanitizer.report(code, current.site, earlier.site, [&] {
    int64_t otherCluster = turnAt(sanitizer.timeline.turns, earlier.time).cluster;
    std::string other = nameOf(otherCluster, earlier.agent);
    std::string why =
        !isHazard ? concat(", and ", otherCluster == cluster.index ? "no barrier" : "nothing",
                           " orders that with ",
                           earlier.writes()                   ? "a write"
                           : earlier.kind == AccessKind::Read ? "a read"
                                                              : "an atomic",
                           " by ", other)
        : earlier.writes() ? " before the wait that completes a copy to it"
                           : " before the wait that completes an asynchronous read of it";
    Diagnostic finding =
        cluster.diagnostic(code, thread.site(),
                           concat(thread.name(), " ", verbFor(current.kind), " ",
                                  nameOf(elementOf(thread), thread.site(), address), why));
    finding.notes.push_back({concat(other, " ", verbFor(earlier.kind), " it here"),
                             cluster.job.program.sites[earlier.site]});
    return finding;
  });
}

void Checker::reportNarrowScope(Thread &thread, AccessRecord earlier, const std::byte *address) {
  sanitizer.report(Code::Race, thread.site(), earlier.site, [&] {
    std::string other =
        nameOf(turnAt(sanitizer.timeline.turns, earlier.time).cluster, earlier.agent);
    Diagnostic finding =
        cluster.diagnostic(Code::Race, thread.site(),
                           concat(thread.name(), " uses an atomic on ",
                                  nameOf(elementOf(thread), thread.site(), address),
                                  " whose scope leaves out ", other));
    finding.notes.push_back({concat(other, " ", verbFor(earlier.kind), " it here"),
                             cluster.job.program.sites[earlier.site]});
    return finding;
  });
}

void Checker::reportMissingFence(Thread &thread, AccessRecord current, AccessRecord earlier,
                                 const std::byte *address) {
  // No fence would mend a race.
  if (sanitizer.hasReported(Code::Race, thread.site(), earlier.site))
    return;
  sanitizer.report(Code::AsyncHazard, thread.site(), earlier.site, [&] {
    bool wasRead = earlier.kind == AccessKind::Read || earlier.kind == AccessKind::AtomicRead;
    Diagnostic finding = cluster.diagnostic(
        Code::AsyncHazard, thread.site(),
        concat(thread.name(), current.kind == AccessKind::AsyncRead ? " reads " : " writes ",
               nameOf({}, 0, address),
               " through the async proxy, but no proxy fence orders that with ",
               wasRead ? "a read of it" : "a write to it"));
    finding.notes.push_back(
        {concat(nameOf(turnAt(sanitizer.timeline.turns, earlier.time).cluster, earlier.agent), " ",
                verbFor(earlier.kind), " it here, and then needs an 'nvvm.fence.proxy' of kind ",
                cluster.sharedOffset(address) ? "async.shared" : "async.global",
                " before any barrier or arrival that hands it over"),
         cluster.job.program.sites[earlier.site]});
    return finding;
  });
}

void Checker::reportInvalid(Thread &thread, const std::byte *address, size_t bytes, bool writes) {
  const Allocation *allocation = sanitizer.allocations.find(address);
  Code code = allocation && allocation->freed ? Code::UseAfterFree : Code::OutOfBounds;
  sanitizer.report(code, thread.site(), thread.site(), [&] {
    std::string why;
    if (code == Code::UseAfterFree)
      why = "was freed";
    else if (allocation)
      why = concat("reaches byte ", address + bytes - 1 - allocation->begin,
                   " of an allocation of ", allocation->bytes);
    else if (size_t offset = *cluster.sharedOffset(address),
             dynamic = cluster.job.program.dynamicSharedOffset;
             offset >= dynamic && (cluster.job.dynamicSharedBytes || !dynamic))
      why = concat("reaches byte ", offset - dynamic + bytes - 1, " of the launch's ",
                   cluster.job.dynamicSharedBytes, " bytes of dynamic workgroup memory");
    else
      why = "lies outside every workgroup buffer";
    return cluster.diagnostic(code, thread.site(),
                              concat(thread.name(), writes ? " writes " : " reads ",
                                     nameOf(elementOf(thread), thread.site(), address), ", which ",
                                     why));
  });
}

void Checker::reportMisaligned(Thread &thread, const AccessSite &site, const std::byte *address) {
  sanitizer.report(Code::Misaligned, site.site, site.site, [&] {
    return cluster.diagnostic(Code::Misaligned, site.site,
                              concat(thread.name(), site.writes ? " writes " : " reads ",
                                     nameOf(elementOf(thread), site.site, address),
                                     " at an address that is ",
                                     reinterpret_cast<uintptr_t>(address) % site.alignment,
                                     " bytes past a multiple of ", site.alignment));
  });
}

void Checker::reportIndex(Thread &thread, int axis, int64_t count) {
  const NamedElement &element = elementOf(thread);
  const ElementSite &site = *element.site;
  sanitizer.report(Code::OutOfBounds, site.site, site.site, [&] {
    return cluster.diagnostic(
        Code::OutOfBounds, site.site,
        concat(thread.name(), site.writes ? " writes " : " reads ",
               count > 1 ? concat(count, " elements from ") : "",
               nameOf(element, site.site, nullptr),
               site.isSource && !site.type.starts_with('\'') ? " through a view" : "", ", but ",
               site.rank > 1 ? concat("axis ", axis - (kMaxCheckedRank - site.rank)) : "it",
               " has ", element.extents[axis], " elements"));
  });
}

void Checker::reportTaint(Thread &thread, Taint taint, TaintUse use) {
  constexpr std::array kUses{"decides a branch", "goes into an address or an index",
                             "is printed, or steers an instruction,", "is stored to global memory"};
  for (int bit : EachLane{LaneMask(taint & ~kUnwrittenTaint)}) {
    const Origin &origin = origins[bit];
    sanitizer.report(Code::Uninitialized, origin.site, origin.site, [&] {
      std::string who = nameOf(origin.cluster, origin.thread);
      Diagnostic finding = cluster.diagnostic(
          Code::Uninitialized, origin.site,
          origin.why == Undefined::Load
              ? concat(who, " reads ", nameOf(origin.element, origin.site, origin.address),
                       ", which nothing has written")
          : origin.why == Undefined::Mask ? "this load has a mask and no 'other', so the elements "
                                            "that it leaves out are undefined"
          : origin.why == Undefined::Division
              ? who + " divides an integer by zero, or the least one by -1, so its result is "
                      "undefined"
              : "this reads a lane that does not take part, or that a short subgroup lacks, so its "
                "result is undefined");
      finding.notes.push_back(
          {concat("a value that depends on it ", kUses[size_t(use)], " here, in ", thread.name()),
           cluster.job.program.sites[thread.site()]});
      for (SiteId other : origin.earlier)
        if (other != origin.site)
          finding.notes.push_back(
              {"or it comes from here: the sanitizer tells only seven origins apart",
               cluster.job.program.sites[other]});
      return finding;
    });
  }
}

void checkPromise(Thread &thread, int64_t value, int64_t largest) {
  if (value > largest)
    Checker::of(thread).misused(
        thread, Code::BrokenPromise,
        concat("gets ", value, " from an op whose upper_bound allows at most ", largest));
}

void checkOverflow(Thread &thread, int64_t exact) {
  if (exact)
    Checker::of(thread).misused(
        thread, Code::Overflow,
        concat("means element ", exact,
               ", but computes that offset in 32 bits, where it wraps around; "
               "widen a factor to 64 bits first"));
}

void Checker::misused(Thread &thread, Code code, const std::string &what) {
  sanitizer.report(code, thread.site(), thread.site(), [&] {
    return cluster.diagnostic(code, thread.site(), concat(thread.name(), " ", what));
  });
}

} // namespace heddle::cpu
