// What one element of an op's result was made from.
#pragma once

#include "session/worker/debugger/Origin.h"

namespace heddle::debugger {

struct Sources {
  std::vector<Lead> leads;
  std::string note;
  /// The leads are a few of many.
  bool isSummary = false;
};

/// The view is of the moment at which the op ran. `number` is that element.
Sources sourcesOf(const View &view, mlir::OpResult result, const Coordinates &element,
                  Number number);

/// Of an element of a value, or of what a memref holds.
Lead leadOf(const View &view, mlir::Value value, const Coordinates &element);

} // namespace heddle::debugger
