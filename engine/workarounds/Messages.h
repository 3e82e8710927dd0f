// MLIR's errors have no codes, so Heddle knows some by their words in order to improve on them.
//
// Can go when its diagnostics carry identifiers. tests/workarounds provokes each in mlir-opt.
#pragma once

#include "llvm/ADT/StringRef.h"

namespace heddle::messages {

// The parser's.
constexpr llvm::StringLiteral kUndeclaredValue = "use of undeclared SSA value name";
constexpr llvm::StringLiteral kUndefinedAlias = "undefined symbol alias id";
constexpr llvm::StringLiteral kRedefinition = "redefinition";
constexpr llvm::StringLiteral kNoDialect = "Dialect `' not found";
constexpr llvm::StringLiteral kCustomOp = "custom op '";
constexpr llvm::StringLiteral kIsUnknown = "' is unknown";
/// It goes on with the type that is written, kVersus, the value's type and a quote.
constexpr llvm::StringLiteral kOtherType = "expects different type than prior uses: '";
constexpr llvm::StringLiteral kVersus = "' vs '";
constexpr llvm::StringLiteral kExpectedToken = "expected '";
constexpr llvm::StringLiteral kResourceKey = "for key '";

// The verifier's.
constexpr llvm::StringLiteral kNoTerminator = "block with no terminator";
constexpr llvm::StringLiteral kNoContainer = "to have the 'gpu.container_module' attribute";
/// In complaints about the ops around an op.
constexpr llvm::StringLiteral kAboutSurroundings[] = {
    "parent", "surrounding", "enclosing",           "must appear", "ancestor",     "within",
    "inside", "nested",      "dimension or symbol", "valid dim",   "valid symbol", "used as a"};
/// In complaints about the op that an operand comes from.
constexpr llvm::StringLiteral kAboutProducer[] = {"constant", "defined by", "defining op"};

// What comes with complaints about options.
constexpr llvm::StringLiteral kOptionsParser = "<Pass-Options-Parser>: ";
constexpr llvm::StringLiteral kTryHelp = "  Try: '";

} // namespace heddle::messages
