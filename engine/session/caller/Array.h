// An array that the caller owns, in memory that its local workers share.
#pragma once

#include "session/protocol/Descriptor.h"
#include "support/ElementType.h"

#include <atomic>
#include <memory>
#include <vector>

namespace heddle {

/// In elements.
std::vector<int64_t> rowMajorStrides(const std::vector<int64_t> &shape);

/// One sparse file that holds all arrays of a session. A worker inherits it when it starts, so no
/// descriptor is passed or kept for each array. Ranges are never reused; freed ones become holes.
class SharedMemory {
public:
  SharedMemory();

  struct Range {
    /// Zeroed. Dropping the last reference frees it, on any thread.
    std::shared_ptr<std::byte> data;
    uint64_t offset = 0;
  };
  Range allocate(size_t bytes);

  int descriptor() const { return file.get(); }

private:
  Descriptor file;
  uint64_t end = 0;
  std::shared_ptr<std::atomic<size_t>> bytesInUse = std::make_shared<std::atomic<size_t>>();
};

/// Dense and row-major, unless it is in the caller's own memory.
struct Array {
  /// It has no elements until `storage` or `borrowed` is set.
  Array(ElementType type, std::vector<int64_t> shape);

  size_t bytes() const { return count * storageBytes(type); }
  /// The first element, which may be stale.
  std::byte *data() const { return borrowed ? borrowed.get() : storage.data.get(); }
  /// "'c'", or "an array of 4x4xf32".
  std::string description() const;
  /// Whether the caller may look at it at any time, without asking first.
  bool isExposed() const { return exports > 0; }

  ElementType type;
  std::vector<int64_t> shape;
  /// In elements.
  std::vector<int64_t> strides;
  size_t count = 1;
  std::string name;
  /// Its offset also identifies the array.
  SharedMemory::Range storage;

  enum class Place : uint8_t {
    Here,
    /// Only the worker has the current contents: on its GPU, or on its machine.
    InWorker,
    Lost,
  };
  Place place = Place::Here;
  /// Goes up when the caller changes the contents, which makes the worker's copies stale.
  uint64_t version = 1;
  /// The version that a remote worker has.
  uint64_t sentVersion = 0;

  /// The caller's own memory, in place of `storage`. A Loan copies host memory around each call.
  std::shared_ptr<std::byte> borrowed;
  std::shared_ptr<Array> lastHolder;
  /// It cannot be passed to a function that may write it.
  bool isReadOnly = false;
  /// It can, but the call fails if the function does.
  bool mustNotChange = false;
  /// For GPU memory, which no worker sees: such as "cuda:0".
  std::string device;
  std::atomic<int> exports = 0;
  /// At any time since the last call.
  bool wasExposed = false;
};

} // namespace heddle
