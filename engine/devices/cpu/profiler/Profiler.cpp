#include "devices/cpu/profiler/Profiler.h"

#include "devices/cpu/runtime/Cluster.h"
#include "hardware/Target.h"
#include "layout/Banks.h"

#include <algorithm>

namespace heddle::cpu {
namespace {

/// No GPU moves more than this for a lane in one instruction.
constexpr uint64_t kWidestAccess = 16;

int sectorBytesOf(const Target &target) { return target.isNvidia() ? 32 : 64; }

void add(LineProfile &sum, const LineProfile &part) {
  for (int64_t LineProfile::*count :
       {&LineProfile::instructions, &LineProfile::activeLanes, &LineProfile::operations,
        &LineProfile::globalBytes, &LineProfile::sharedBytes, &LineProfile::sectorsFetched,
        &LineProfile::sectorsNeeded, &LineProfile::bankPasses, &LineProfile::bankConflicts})
    sum.*count += part.*count;
}

using Range = std::pair<uintptr_t, uintptr_t>;

/// How many units of `unit` bytes sorted ranges touch.
int64_t unitsTouched(std::span<const Range> ranges, uintptr_t unit) {
  int64_t count = 0;
  uintptr_t next = 0;
  for (auto [begin, end] : ranges) {
    uintptr_t first = std::max(begin / unit, next);
    next = std::max((end + unit - 1) / unit, first);
    count += next - first;
  }
  return count;
}

} // namespace

class Counter final : public Observer {
public:
  explicit Counter(Profiler &profiler)
      : profiler(profiler), target(profiler.target), bySite(profiler.bySite.size()) {}
  ~Counter() override {
    std::lock_guard lock(profiler.mutex);
    for (size_t site = 0; site < bySite.size(); ++site)
      add(profiler.bySite[site], bySite[site]);
  }
  static Counter &of(const Lanes &lanes) {
    return static_cast<Counter &>(*lanes.subgroup.cluster->observers.back());
  }

  void executed(const Collective &op, CollectiveLanes &) override {
    bySite[op.site].operations += op.operations;
  }

  void issuing(int64_t operations, Thread &thread) override {
    bySite[thread.site()].operations += operations;
  }

  void movedRows(CollectiveLanes &lanes, const RowMove &move) override {
    std::array<int64_t, RowMove::kLanes> offsets;
    for (int row = 0; row < move.rows; ++row)
      offsets[row] = *lanes.subgroup.cluster->sharedOffset(loadAs<void *>(lanes.input(row)));
    LineProfile &line = bySite[lanes.first().site()];
    line.sharedBytes += move.rows * RowMove::kRowBytes;
    countBanks(line, std::span(offsets).first(move.rows), RowMove::kRowBytes);
  }

  void asyncAccess(Thread &thread, const void *, const std::byte *address, size_t bytes,
                   AsyncAccess) override {
    LineProfile &line = bySite[thread.site()];
    if (thread.cluster().sharedOffset(address)) {
      line.sharedBytes += bytes;
      return;
    }
    auto begin = reinterpret_cast<uintptr_t>(address);
    Range range{begin, begin + bytes};
    line.globalBytes += bytes;
    countSectors(line, {&range, 1});
  }

  void countWork(std::span<const SiteWork> work, int lanes) {
    for (const SiteWork &part : work) {
      LineProfile &line = bySite[part.site];
      ++line.instructions;
      line.activeLanes += lanes;
      line.operations += part.operations * lanes;
    }
  }

  void countAccess(CollectiveLanes &lanes, SiteId site, uint64_t alignment) {
    const Cluster &cluster = *lanes.subgroup.cluster;
    uint64_t widest = 0, addressBits = 0;
    bool isShared = false;
    for (int lane : lanes) {
      auto access = loadAs<LaneAccess>(lanes.input(lane));
      widest = std::max(widest, access.bytes);
      addressBits |= reinterpret_cast<uintptr_t>(access.address);
      isShared |= cluster.sharedOffset(access.address).has_value();
    }
    // NVIDIA's instructions need aligned addresses, so the compiler splits what it cannot prove to
    // be. In shared memory it knows where everything lies.
    uint64_t aligned = !target.isNvidia() ? kWidestAccess : isShared ? addressBits : alignment;
    uint64_t width = uint64_t{1} << std::countr_zero(aligned | kWidestAccess);
    width = std::min(width, std::bit_ceil(widest));

    LineProfile &line = bySite[site];
    for (uint64_t done = 0; done < widest; done += width) {
      std::array<int64_t, kMaxLanes> offsets;
      std::array<Range, kMaxLanes> ranges;
      size_t count = 0;
      offsets.fill(-1);
      for (int lane : lanes) {
        auto [address, bytes] = loadAs<LaneAccess>(lanes.input(lane));
        if (bytes <= done || size_t(address - cluster.stacks.data()) < cluster.stacks.size())
          continue;
        bytes = std::min(bytes - done, width);
        auto begin = reinterpret_cast<uintptr_t>(address) + done;
        if (std::optional<size_t> offset = cluster.sharedOffset(address)) {
          offsets[lane] = *offset + done;
          line.sharedBytes += bytes;
        } else {
          ranges[count++] = {begin, begin + bytes};
          line.globalBytes += bytes;
        }
      }
      if (isShared)
        countBanks(line, std::span(offsets).first(target.subgroupSize), width);
      countSectors(line, std::span(ranges).first(count));
    }
  }

private:
  void countBanks(LineProfile &line, std::span<const int64_t> offsets, int bytes) const {
    BankConflicts conflicts =
        conflictsOfInstruction(offsets, bytes, {target.sharedBanks, target.bankBytes});
    line.bankPasses += conflicts.passes;
    line.bankConflicts += conflicts.passes - conflicts.idealPasses;
  }

  void countSectors(LineProfile &line, std::span<Range> ranges) const {
    int sector = sectorBytesOf(target);
    std::ranges::sort(ranges);
    line.sectorsFetched += unitsTouched(ranges, sector);
    line.sectorsNeeded += (unitsTouched(ranges, 1) + sector - 1) / sector;
  }

  Profiler &profiler;
  const Target &target;
  std::vector<LineProfile> bySite;
};

Collective countBlock(std::vector<SiteWork> work) {
  SiteId site = work.front().site;
  return {.kind = Collective::Kind::Marker,
          .run =
              [work = std::move(work)](CollectiveLanes &lanes) {
                Counter::of(lanes).countWork(work, std::popcount(lanes.mask));
              },
          .site = site};
}

Collective countAccess(SiteId site, uint64_t alignment) {
  return {
      .kind = Collective::Kind::Marker,
      .run =
          [=](CollectiveLanes &lanes) { Counter::of(lanes).countAccess(lanes, site, alignment); },
      .site = site};
}

Profiler::Profiler(const Job &job, const Target &target)
    : job(job), target(target), bySite(job.program.sites.size()) {}

void Profiler::observe(Cluster &cluster) {
  cluster.observers.push_back(std::make_unique<Counter>(*this));
}

void Profiler::addTo(std::vector<KernelProfile> &profiles) const {
  const Program &program = job.program;
  KernelProfile launch{.kernel = program.kernel,
                       .site = program.sites[0],
                       .target = target.name,
                       .threadsPerBlock = volume(job.block),
                       .sharedBytesPerBlock =
                           int64_t(program.staticSharedBytes() + job.dynamicSharedBytes),
                       .subgroupSize = target.subgroupSize,
                       .sectorBytes = sectorBytesOf(target)};
  if (auto fit = occupancy(target, launch.threadsPerBlock, 0, launch.sharedBytesPerBlock)) {
    launch.occupancy = fit->fraction;
    launch.occupancyLimit = fit->limitedBy;
  }
  auto identity = [](const KernelProfile &of) {
    return std::tie(of.kernel, of.site, of.threadsPerBlock, of.sharedBytesPerBlock);
  };
  auto known = std::ranges::find(profiles, identity(launch), identity);
  KernelProfile &profile = known == profiles.end() ? profiles.emplace_back(launch) : *known;
  ++profile.launches;
  profile.blocks += volume(job.grid);

  std::map<std::pair<std::string, int>, LineProfile> lines;
  for (const LineProfile &line : profile.lines)
    add(lines[{line.file, line.line}], line);
  for (size_t site = 0; site < bySite.size(); ++site)
    if (bySite[site].instructions)
      add(lines[{program.sites[site].file, program.sites[site].begin.line}], bySite[site]);
  profile.lines.clear();
  LineProfile total;
  for (auto &[place, line] : lines) {
    std::tie(line.file, line.line) = place;
    profile.lines.push_back(line);
    add(total, line);
  }
  profile.arithmeticIntensity =
      total.globalBytes ? double(total.operations) / total.globalBytes : 0;
}

} // namespace heddle::cpu
