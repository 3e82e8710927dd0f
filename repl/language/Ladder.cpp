#include "Workspace.h"
#include "language/Builtins.h"

namespace repl {
namespace {

Array ladder(Workspace &workspace, Arguments &arguments) {
  Arguments::Entry matrix = arguments.take("matrix"), kind = arguments.take("kind");
  auto small = [](const Arguments::Entry &entry) {
    return int(std::clamp<int64_t>(asInteger(entry.value, entry.range), INT32_MIN, INT32_MAX));
  };
  auto optional = [&](std::string_view keyword) {
    std::optional<Arguments::Entry> entry = arguments.takeIfGiven(keyword);
    return entry ? small(*entry) : 0;
  };
  heddle_ladder_options options{.size = sizeof options, .kind = small(kind)};
  options.operand_bits = optional("operand_bits");
  options.packed_bits = optional("packed_bits");
  options.interleave = optional("interleave");
  options.is_a = optional("is_a");
  heddle_array *permuted = nullptr;
  check(heddle_array_ladder(asArray(matrix.value, matrix.range), &options, &permuted));
  return {workspace.session(), permuted};
}

const BuiltinRegistration registration{
    {"ladder", "ladder(w, 3, operand_bits=16, packed_bits=4, interleave=1)",
     "N x K weights in a Ladder order; is_a=1 for an A", ladder}};

} // namespace
} // namespace repl
