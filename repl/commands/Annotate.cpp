#include "commands/Operands.h"
#include "support/Strings.h"
#include "support/Terminal.h"

namespace repl {
namespace {

/// One operand: an op's name, a source line or a path, with or without "=note".
struct Mark {
  explicit Mark(const std::string &word) {
    size_t equals = word.find('=');
    std::string place = word.substr(0, equals);
    note = equals == std::string::npos ? "" : word.substr(equals + 1);
    std::optional<int64_t> number = toInteger(place);
    if (place.empty() || (number && (*number < 1 || *number > INT32_MAX)))
      throw UsageError{"expected an op, a line or a path in '" + word + "'"};
    if (number)
      line = *number;
    else if (place.starts_with('/'))
      path = place.substr(1);
    else
      op = place;
  }

  std::string op, path, note;
  int32_t line = 0;
};

void annotate(Workspace &workspace, std::string_view text) {
  Operands operands(workspace, text,
                    {"--context=", "--indent=", "--no-numbers", "--locations", "--generic"});
  std::string symbol;
  std::vector<Mark> marks;
  for (const std::string &word : operands.words(0, SIZE_MAX))
    if (word.starts_with('@'))
      symbol = word;
    else
      marks.emplace_back(word);
  std::deque<heddle_mark> plain;
  std::vector<const heddle_mark *> pointers;
  for (const Mark &mark : marks)
    pointers.push_back(&plain.emplace_back(heddle_mark{
        sizeof(heddle_mark), mark.op.c_str(), mark.line, mark.path.c_str(), mark.note.c_str()}));

  auto count = [&](const char *option) {
    return int(std::min(operands.number(option).value_or(0), 1e9));
  };
  heddle_annotate_options options{.size = sizeof options,
                                  .symbol = symbol.c_str(),
                                  .color = hasColour(),
                                  .line_numbers = !operands.has("--no-numbers"),
                                  .locations = operands.has("--locations"),
                                  .generic = operands.has("--generic"),
                                  .indent = count("--indent"),
                                  .marks = pointers.data(),
                                  .mark_count = pointers.size(),
                                  .only_marks = operands.has("--context"),
                                  .context_lines = count("--context")};
  Text listing;
  check(heddle_module_annotate(workspace.module(), &options, listing.out()));
  page(toString(listing));
}

const CommandRegistration registration({
    .name = "annotate",
    .operands = "[@NAME] [MARK...] [--context N]",
    .summary = "the IR with line numbers, and with some ops underlined",
    .example = ":annotate tile.mma --context 2\n:annotate @matmul \"tile.copy=fills a stage\"",
    .section = Section::Transforming,
    .run = annotate,
    .keywords = "--context --indent --no-numbers --locations --generic",
    .details =
        "A mark is an op's name, a line of the source, or a path such as /0.3: the fourth op "
        "in the first.\n\"MARK=text\" adds a note. --indent N, --no-numbers, --locations and "
        "--generic change the form.",
});

} // namespace
} // namespace repl
