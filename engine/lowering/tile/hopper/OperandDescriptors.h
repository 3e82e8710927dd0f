// The descriptors of an operand's parts, which differ only in their start addresses.
#pragma once

#include "hardware/Intrinsic.h"
#include "lowering/tile/dispatch/DispatchContext.h"

namespace heddle::tile {

class OperandDescriptors {
public:
  /// `buffer` is swizzled. The parts count from `groups` times `groupExtent` along the axis that is
  /// not K.
  OperandDescriptors(DispatchContext &context, Family family, mlir::Value buffer, int depthAxis,
                     Index groups = 0, int64_t groupExtent = 0);

  mlir::Value at(int64_t along, int64_t depth) const;

private:
  /// Parts start on rows that the swizzle leaves as they are.
  int64_t bytesTo(int64_t along, int64_t depth) const;

  KernelBuilder &b;
  Layout layout;
  int depthAxis;
  int64_t bytes;
  Index first;
};

} // namespace heddle::tile
