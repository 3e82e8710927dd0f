// What passes there are.
#pragma once

#include <string>
#include <vector>

namespace mlir {
class Operation;
class Pass;
} // namespace mlir

namespace heddle {

/// Of passes and of named pipelines.
std::vector<std::string> passNames();

bool canRunOn(const mlir::Pass &pass, mlir::Operation *op);

} // namespace heddle
