// `heddle explain`, `:explain` and `:layout`.
#include "Subcommand.h"
#include "catalogue/Topics.h"
#include "support/Strings.h"

namespace repl {
namespace {

const std::vector<Flag> kFlags{
    {"--operand", "NAME", "show only A, B or C"},
    {"--lane", "N", "what does this lane hold?"},
    {"--element", "ROW,COLUMN", "who holds this element? Of C, unless --operand says otherwise"},
    {"--col-major", nullptr, "show IREE's col_major form"},
    {"--to", "LAYOUT", "what does converting to this layout cost?"},
    {"--in", "LAYOUT", "which bank conflicts are there in this shared layout, such as 64x64?"},
    {"--bits", "N", "the width of an element, for --in"},
    {"--format", "FORMAT", "text, markdown, json or svg; by default as OUT's extension says"},
    {"-o", "OUT", "where to write; by default standard output"},
};

void runSubcommand(Invocation &invocation) {
  if (invocation.operands.empty())
    throw UsageError{"THING is missing"};
  explain({join(invocation.operands, " "), invocation.flags, [&] { return invocation.session(); }});
}

const SubcommandRegistration subcommand({
    .name = "explain",
    .operands = "THING",
    .summary = "an intrinsic, layout, target, op, pass, attribute, type or diagnostic code",
    .flags = kFlags,
    .run = runSubcommand,
});

} // namespace
} // namespace repl
