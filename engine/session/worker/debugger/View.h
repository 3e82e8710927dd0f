// The values of a trace as one thread sees them, just before one moment.
#pragma once

#include "devices/Replay.h"
#include "devices/Reports.h"
#include "session/worker/debugger/Source.h"

namespace heddle::debugger {

struct Number {
  ElementType type = ElementType::I64;
  uint64_t bits = 0;

  double real() const;
  int64_t integer() const;
  std::string text() const;
  bool operator==(const Number &) const = default;
};

/// A memref at run time.
struct Memory {
  Address start = 0;
  ElementType type = ElementType::F32;
  Shape sizes, strides;
  /// Of a tile.alloc: where each element of its last axes lies.
  const Layout *layout = nullptr;

  bool contains(const Coordinates &element) const;
  Address addressOf(const Coordinates &element) const;
};

/// Calls `visit` with each element of a shape, in row-major order, until it returns true.
bool anyElement(llvm::ArrayRef<int64_t> shape, llvm::function_ref<bool(const Coordinates &)> visit);

/// "%x[1, 2]", or "%x" for a scalar.
std::string spell(const std::string &name, const Coordinates &element);

inline const std::string kTensorMemoryName = "%tensor_memory";

/// Whether it is a tile that threads share out. Each of them has all of a splat.
bool isDistributed(mlir::Value value);

struct View {
  [[nodiscard]] View at(int otherMoment, int otherThread) const {
    return {source, replay, trace, otherMoment, otherThread};
  }
  int statement() const { return trace.moments[moment].statement; }
  mlir::Operation *op() const { return source.op(statement()); }

  /// The moment that last gave the thread this value, and its record. Null if none has.
  std::pair<int, const Trace::Record *> find(mlir::Value value) const;
  /// Of a scalar, a vector or a tile, or of what a memref holds. Nothing if it is not known.
  std::optional<Number> read(mlir::Value value, const Coordinates &element = {}) const;
  std::optional<Number> read(Address address, ElementType type) const;
  std::optional<Memory> memoryOf(mlir::Value value) const;
  /// With a memref's run-time sizes.
  Shape shapeOf(mlir::Value value) const;
  /// The first thread that holds an element of a tile. Of any other value, this one.
  int holderOf(mlir::Value value, const Coordinates &element) const;
  /// The threads of this one's block.
  int firstThread() const { return thread / trace.blockThreads() * trace.blockThreads(); }
  /// The number of the innermost loop's iteration, or 0 outside loops.
  int64_t iteration() const;

  /// All elements. With `overThreads`, a first axis runs over the block's threads.
  Result gather(mlir::Value value, bool overThreads) const;

  /// All cells of the block's tensor memory, as f32. Nothing if the kernel has none.
  std::optional<Result> tensorMemory() const;

  const Source &source;
  const Replay &replay;
  const Trace &trace;
  int moment, thread;
};

} // namespace heddle::debugger
