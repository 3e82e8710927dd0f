// Running statements of the REPL's language.
#pragma once

#include "language/Call.h"
#include "language/Syntax.h"

namespace repl {

class Workspace;

/// Throws unless the expression has exactly one value.
Value evaluate(Workspace &workspace, const Expression &expression);

/// Evaluates the arguments of a call of one of the user's functions, and nothing else.
Call prepareCall(Workspace &workspace, const Expression &expression);

/// Assigns, or prints the values.
void runStatement(Workspace &workspace, std::string_view text, const Range &start);

} // namespace repl
