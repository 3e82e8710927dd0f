#include "devices/cpu/runtime/Thread.h"

#include "devices/cpu/runtime/Cluster.h"
#include "strings/Text.h"

namespace heddle::cpu {

std::string toText(const Coordinates &point) { return concat("(", join(point, ", "), ")"); }

Coordinates Job::blockId(int64_t index, int rank) const {
  Coordinates id = pointAt(index, clusterCount());
  Coordinates inside = pointAt(rank, cluster);
  for (int axis = 0; axis < 3; ++axis)
    id[axis] = id[axis] * cluster[axis] + inside[axis];
  return id;
}

std::string Thread::name() const {
  std::string blockName = "block " + toText(block().registers.id);
  if (cluster().job.program.runsWholeBlock)
    return "a thread of " + blockName;
  return concat("thread ", toText(registers.id), " of ", blockName);
}

void Thread::fail(Code code, std::string_view what) {
  cluster().abort(cluster().diagnostic(code, site(), concat(name(), " ", what)));
}

void Thread::requireAligned(const void *address, size_t alignment, const char *what) {
  if (size_t past = reinterpret_cast<uintptr_t>(address) % alignment)
    fail(Code::Misaligned, concat("gives ", what, " an address that is ", past,
                                  " bytes past a multiple of ", alignment));
}

void Thread::requireShared(const void *address, size_t bytes, const char *what) {
  std::optional<size_t> offset = cluster().sharedOffset(address);
  size_t size = cluster().job.sharedBytes();
  if (!offset)
    fail(Code::OutOfBounds, concat("gives ", what, " an address outside workgroup memory"));
  if (*offset + bytes > size)
    fail(Code::OutOfBounds, concat("gives ", what, " the ", bytes, " bytes from offset ", *offset,
                                   " of workgroup memory, which has ", size));
}

std::string toRanges(const std::vector<int> &numbers) {
  constexpr size_t kMostRanges = 8;
  std::vector<std::string> ranges;
  for (size_t first = 0, last = 0; first < numbers.size(); first = ++last) {
    if (ranges.size() == kMostRanges)
      return concat(join(ranges, ", "), " and ", numbers.size() - first, " more");
    while (last + 1 < numbers.size() && numbers[last + 1] == numbers[last] + 1)
      ++last;
    ranges.push_back(first == last ? concat(numbers[first])
                                   : concat(numbers[first], "-", numbers[last]));
  }
  return join(ranges, ", ");
}

std::string toRanges(LaneMask lanes) {
  std::vector<int> numbers;
  for (int lane : EachLane{lanes})
    numbers.push_back(lane);
  return toRanges(numbers);
}

} // namespace heddle::cpu
