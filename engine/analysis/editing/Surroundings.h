// What the text before a cursor says about what comes next.
#pragma once

#include "analysis/Document.h"
#include "analysis/reference/Reference.h"

namespace heddle {

/// The brackets of its own statement that are still open after `token`, outermost first.
std::vector<int> openBracketsAfter(const Syntax &syntax, int token);

/// The manual's entry for the op of a statement, also under a short name such as `return`.
const ReferenceEntry *referenceOfOp(const Syntax &syntax, const Statement &statement);

/// The keywords that MLIR's parser would accept at `offset`, in this statement.
std::vector<std::string> expectedKeywords(const Unit &unit, const Statement &statement,
                                          uint32_t offset, mlir::MLIRContext &context);

} // namespace heddle
