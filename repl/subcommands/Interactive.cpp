#include "Subcommand.h"

namespace repl {
namespace {

const SubcommandRegistration registration({
    .name = "",
    .operands = "SUBCOMMAND",
    .summary = "",
    .run = [](Invocation &) { throw UsageError{"name a subcommand"}; },
});

} // namespace
} // namespace repl
