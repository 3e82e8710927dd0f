#include "lowering/tile/dispatch/Chunks.h"

#include "support/Invariant.h"

using namespace mlir;

namespace heddle::tile {
namespace {

constexpr int64_t kMostUnrolled = 32, kFewSpare = 48;
/// In a loop. With one at a time, each load would wait out its whole latency.
constexpr int64_t kChunksInFlight = 8;

/// The coordinates of chunk `thread + first`, where `first` is a multiple of `threads`. While the
/// extents divide evenly the two are kept apart, so that all rounds share the thread's part.
Indices locate(ArrayRef<int64_t> counts, Index thread, int64_t first, int64_t threads) {
  Indices chunk(counts.size());
  for (size_t axis = counts.size(); --axis;) {
    int64_t count = counts[axis];
    if (count % threads == 0) {
      chunk[axis] = std::exchange(thread, 0) + first % count;
      threads = 1;
    } else {
      if (threads % count != 0)
        thread += std::exchange(first, 0);
      chunk[axis] = thread % count;
      thread = thread / count;
      threads = threads % count == 0 ? threads / count : INT64_MAX;
    }
    first /= count;
  }
  chunk.front() = thread + first;
  return chunk;
}

} // namespace

void forMyChunks(DispatchContext &context, ArrayRef<int64_t> shape, int64_t length,
                 function_ref<void(ArrayRef<Chunk>)> visit, bool isFallback) {
  SmallVector<int64_t> counts(shape);
  HEDDLE_ASSERT(shape.back() % length == 0, "a chunk would straddle two rows");
  counts.back() /= length;
  int64_t total = llvm::product_of(counts), threads = context.threads();
  auto chunkAt = [&](Index thread, int64_t first, int64_t range, Condition exists) {
    Indices element = locate(counts, thread, first, range);
    element.back() = element.back() * length;
    return Chunk{element, exists};
  };
  KernelBuilder &b = context.builder;
  Index thread = context.thread();
  // Blackwell's code needs more registers than Hopper's, and a fallback should cost none.
  if (context.target().isNvidia() && context.blocks() == 1 &&
      (context.target().generation >= 100 || isFallback))
    thread = context.keptInLoop(thread, 1023);
  // LLVM hoists the address of each unrolled chunk out of the kernel's loop, even to spill it.
  bool isCramped = context.target().isNvidia() && context.spareRegisters() < kFewSpare;
  if (total > (length == 1 || isFallback || isCramped ? 1 : kMostUnrolled) * threads) {
    int64_t inFlight = isCramped ? 1 : kChunksInFlight;
    int64_t stride = std::min(inFlight, llvm::divideCeilSigned(total, threads)) * threads;
    return b.loop(thread, total, stride, [&](Index start) {
      SmallVector<Chunk> batch;
      for (int64_t ahead = 0; ahead < stride; ahead += threads) {
        bool isSure = ahead == 0 || total % stride == 0;
        batch.push_back(
            chunkAt(start + ahead, 0, INT64_MAX, isSure ? nullptr : b.less(start + ahead, total)));
      }
      visit(batch);
    });
  }
  SmallVector<Chunk> chunks;
  for (int64_t first = 0; first < total; first += threads)
    chunks.push_back(chunkAt(thread, first, threads,
                             first + threads <= total ? nullptr : b.less(thread, total - first)));
  visit(chunks);
}

void copyChunks(DispatchContext &context, const Window &from, const Window &to, int64_t length,
                bool isFallback) {
  KernelBuilder &b = context.builder;
  auto copy = [&](ArrayRef<Chunk> chunks) {
    SmallVector<Value> runs;
    for (const Chunk &chunk : chunks)
      runs.push_back(b.choose(
          b.both(chunk.exists, from.holds(chunk.element)),
          [&] { return from.read(chunk.element, length); },
          [&] { return b.pack(SmallVector<Value>(length, b.zero(from.elementType()))); }));
    for (auto [chunk, run] : llvm::zip(chunks, runs))
      b.when(b.both(chunk.exists, to.holds(chunk.element)),
             [&] { to.write(chunk.element, b.unpack(run)); });
  };
  forMyChunks(context, from.shape(), length, copy, isFallback);
}

} // namespace heddle::tile
