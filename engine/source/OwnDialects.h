// The user's dialects, written in IRDL. That is data, so loading it runs none of their code.
#pragma once

#include "mlir/IR/MLIRContext.h"

#include <map>
#include <string>

namespace heddle {

/// The IRDL of each, by "dialect.op", "!dialect.type" or "#dialect.attribute".
using OwnDefinitions = std::map<std::string, std::string, std::less<>>;

/// Throws, and then leaves the context unfit for another try.
OwnDefinitions loadOwnDialects(mlir::MLIRContext &context, std::string_view text,
                               std::string_view file);

} // namespace heddle
