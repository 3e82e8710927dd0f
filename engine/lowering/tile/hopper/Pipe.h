// The mbarriers of a pipe, for the variants of its ops.
//
// Each side counts the slots that it has been through, in private memory that LLVM turns into a
// register. Pass n over the ring waits for parity n % 2 of a full barrier. The producer waits for
// the other parity of an empty one, which a fresh barrier grants at once.
#pragma once

#include "lowering/tile/dispatch/Window.h"

namespace heddle::tile {

class Pipe {
public:
  enum Side : uint8_t { Full, Empty };

  Pipe(DispatchContext &context, mlir::Value pipe)
      : context(context), b(context.builder), pipe(pipe), barriers(context, pipe),
        slots(barriers.shape()[1]) {}

  int64_t size() const { return slots; }
  mlir::Value barrier(Side side, Index slot) const { return barriers.sharedPointer({side, slot}); }
  /// The slot and the parity that one kind of op is at. It moves on by one.
  std::pair<Index, Index> advance(llvm::StringRef kind) const;
  void wait(Side side, Index slot, Index parity) const;

private:
  DispatchContext &context;
  KernelBuilder &b;
  mlir::Value pipe;
  Window barriers;
  int64_t slots;
};

} // namespace heddle::tile
