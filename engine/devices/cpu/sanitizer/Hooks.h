// What a kernel that was compiled for --sanitize calls.
//
// Beside each byte of a value or of memory goes a taint. 0 means that the byte is defined. The top
// bit marks memory that nothing has written; a load turns it into one of the other seven, which
// stands for the site of that load. Ops OR their operands' taints, so a taint that reaches a
// branch, an address or global memory still says where it came from.
#pragma once

#include "devices/cpu/runtime/Thread.h"

namespace heddle::cpu {

using Taint = uint8_t;
constexpr Taint kUnwrittenTaint = 0x80;

inline Taint combined(const Taint *taints, size_t bytes) {
  Taint all = 0;
  for (size_t byte = 0; byte < bytes; ++byte)
    all |= taints[byte];
  return all;
}

struct WatchedThread;

/// What the sanitizer keeps after each Thread.
struct alignas(Thread) ThreadTrailer {
  /// Of the bytes in the thread's Exchange, each `kExchangeToTaints` before its taint.
  Taint exchange[kRegisterBytes];
  WatchedThread *watched;
};
constexpr size_t kExchangeToTaints = sizeof(Thread) - offsetof(Thread, exchange);
inline ThreadTrailer &trailerOf(const Thread &thread) {
  return *reinterpret_cast<ThreadTrailer *>(const_cast<Thread *>(&thread) + 1);
}

/// One load, store or atomic of the kernel.
struct AccessSite {
  SiteId site = 0;
  uint32_t bytes = 0;
  uint32_t alignment = 1;
  bool writes = false;
  bool isAtomic = false;
  /// Whether what it reads makes any difference.
  bool dependsOnMemory = false;
  bool resultIsUsed = false;
  MemoryOrder order;
};

/// `scratch` has room for the value and then for its taints. The kernel puts both there before a
/// write, and finds the taints there after a read. The result is the address to use: `scratch`
/// itself if the real one is not valid.
using AccessHook = void *(Thread &thread, const AccessSite *access, std::byte *address,
                          std::byte *scratch);
/// The address space only chooses which memory the hook is fastest for.
AccessHook *hookFor(const AccessSite &access, bool looksShared);

/// For memcpy and memset. `from` may be null.
void checkBlockWrite(Thread &thread, SiteId site, std::byte *to, const std::byte *from,
                     size_t bytes);
void markUnwritten(Thread &thread, std::byte *privateMemory, size_t bytes);

/// The taint for the results of a division that are not defined, if there are any.
Taint blameDivision(Thread &thread, SiteId site, bool isUndefined);

/// A zero, whose taint is what blameMask gives.
int64_t maskedValue(Thread &thread);
Taint blameMask(Thread &thread, SiteId site);

enum class TaintUse : uint8_t { Branch, Address, Operand, Result };
void reportTaint(Thread &thread, SiteId site, Taint taint, TaintUse use);

void checkPromise(Thread &thread, int64_t value, int64_t largest);
/// Reports an offset other than zero as one that wrapped around.
void checkOverflow(Thread &thread, int64_t exact);

/// Around a call or a loop that leads to a barrier, and at the top of that loop.
void enterStep(Thread &thread, SiteId site);
void beginIteration(Thread &thread);
void leaveStep(Thread &thread);

constexpr int kMaxCheckedRank = 8;

/// One access to a memref, or to the memref that it is a view of.
struct ElementSite {
  SiteId site = 0;
  /// Such as "memref<8x9xi32>", or the name of a pointer in quotes.
  std::string type;
  int rank = 0;
  bool writes = false;
  /// Whether this is for a memref further out than the one that the op names.
  bool isSource = false;
  /// Whether a vector may run on from one row into the next.
  bool isContiguous = false;
  /// Whether `count` is a mask of the elements that take part.
  bool isMasked = false;
  /// How far the access reaches along each axis but the last.
  std::array<int64_t, kMaxCheckedRank> spans{};
};

/// Gives one of the axes before the last two.
void noteAxis(Thread &thread, int axis, int64_t index, int64_t extent);
/// For `count` elements along the last axis. A memref of lower rank is padded with axes of 1.
void checkElement(Thread &thread, const ElementSite *element, int64_t row, int64_t rows,
                  int64_t column, int64_t columns, int64_t count);
/// The same, faster, for one element of a memref that the op names, of rank 2 at most.
void checkScalar(Thread &thread, const ElementSite *element, int64_t row, int64_t rows,
                 int64_t column, int64_t columns);
inline bool checksIndices(const void *hook) {
  return hook == reinterpret_cast<const void *>(noteAxis) ||
         hook == reinterpret_cast<const void *>(checkElement) ||
         hook == reinterpret_cast<const void *>(checkScalar);
}

} // namespace heddle::cpu
