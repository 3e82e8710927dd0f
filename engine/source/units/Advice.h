// Adds to the parser's errors what they leave out: the name at fault, and a way to fix it.
#pragma once

#include "source/units/Unit.h"

namespace heddle {

/// Ends the message with a suggestion for the name in its range, and offers it as a fix.
void suggest(Diagnostic &diagnostic, std::string_view name,
             const std::vector<std::string> &candidates);

/// For an error that the parser reported at `token`, or just after it.
void advise(Diagnostic &diagnostic, const Unit &unit, int token, mlir::MLIRContext &context);

Diagnostic undefinedValueError(const Unit &unit, int use);
Diagnostic foreignCharacterError(const Unit &unit, Span character);

/// The definitions of the values that can be used at `offset`, innermost and latest first.
std::vector<int> valuesInScope(const Syntax &syntax, uint32_t offset);

} // namespace heddle
