// `heddle passes`: what each pass of a log from --mlir-print-ir-after-all changed.
//
// A dump may show only one function. So the program's text is kept up to date, and each dump is
// compared with the part of it that the dump replaces.

#include "Subcommand.h"
#include "support/Diff.h"
#include "support/Strings.h"
#include "support/Terminal.h"

namespace repl {
namespace {

using Lines = std::vector<std::string>;

struct Dump {
  std::string title;
  int line = 0;
  /// With the aliases written out, since each dump numbers them anew.
  Lines ops;
};

bool isInName(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) ||
         std::string_view("_$.").find(c) != std::string_view::npos;
}

std::string_view nameAt(std::string_view text, size_t at) {
  return text.substr(at, std::find_if_not(text.begin() + at + 1, text.end(), isInName) -
                             text.begin() - at);
}

std::string expanded(std::string_view line,
                     const std::map<std::string_view, std::string> &aliases) {
  constexpr size_t kLongestLine = 1 << 16;
  std::string text;
  for (size_t at; (at = line.find_first_of("#!")) != line.npos && text.size() < kLongestLine;) {
    std::string_view name = nameAt(line, at);
    auto alias = aliases.find(name);
    text.append(line.substr(0, at)).append(alias == aliases.end() ? name : alias->second);
    line.remove_prefix(at + name.size());
  }
  return text.append(line);
}

std::vector<Dump> dumpsIn(std::string_view log) {
  constexpr std::string_view kHeader = "IR Dump ";
  std::vector<Dump> dumps;
  std::map<std::string_view, std::string> aliases;
  for (int number = 0; std::string_view line : splitLines(log)) {
    ++number;
    if (size_t at = line.find(kHeader); line.starts_with("// ") && at != line.npos) {
      std::string_view title =
          line.substr(0, line.find_last_not_of("/-* ") + 1).substr(at + kHeader.size());
      dumps.push_back({std::string(title.substr(0, title.find('{'))), number});
      aliases.clear();
    } else if (size_t equals = line.find(" = ");
               (line.starts_with('#') || line.starts_with('!')) && equals != line.npos) {
      aliases[line.substr(0, equals)] = expanded(line.substr(equals + 3), aliases);
    } else if (!dumps.empty() && !trim(line).empty()) {
      dumps.back().ops.push_back(expanded(line, aliases));
    }
  }
  std::erase_if(dumps, [](const Dump &dump) { return dump.ops.empty(); });
  return dumps;
}

size_t indentOf(const std::string &line) { return line.find_first_not_of(' '); }

/// The op's name and its symbol. An unnamed module goes by the op that it starts with.
std::string subjectOf(std::span<const std::string> lines) {
  std::string_view head = lines[0];
  std::string op = takeWord(head);
  if (op.ends_with("module") && !head.starts_with('@'))
    return "module of " + (lines.size() > 1 ? subjectOf(lines.subspan(1, 1)) : "");
  size_t symbol = head.find('@');
  return concat(op, " ", symbol == head.npos ? "" : nameAt(head, symbol));
}

/// Puts the dump into the program, and gives what it has replaced. Nothing if that is not known.
std::optional<Lines> replace(Lines &program, const Lines &dump) {
  std::string subject = subjectOf(dump);
  auto first = program.begin();
  while (first != program.end() && subjectOf({first, program.end()}) != subject)
    ++first;
  if (first == program.end() && subject.starts_with("module of ") && !program.empty() &&
      program[0].starts_with("module"))
    first = program.begin();
  if (first == program.end()) {
    program.insert(program.end(), dump.begin(), dump.end());
    return std::nullopt;
  }
  size_t indent = indentOf(*first);
  auto end = std::find_if(first + 1, program.end(), [&](const std::string &line) {
    return indentOf(line) < indent ||
           (indentOf(line) == indent && line[indent] != '}' && line[indent] != '^');
  });
  Lines before, after;
  std::transform(first, end, std::back_inserter(before),
                 [&](const std::string &line) { return line.substr(indent); });
  std::ranges::transform(dump, std::back_inserter(after),
                         [&](const std::string &line) { return std::string(indent, ' ') + line; });
  program.insert(program.erase(first, end), after.begin(), after.end());
  // Only at the top does a module leave out its dialect.
  if (before[0].starts_with("builtin.module"))
    before[0].erase(0, before[0].find('.') + 1);
  return before;
}

void passes(Invocation &invocation) {
  if (invocation.operands.empty() || invocation.operands.size() > 2)
    throw UsageError{"expected a log, and perhaps the number or the name of a pass"};
  const Source &log = invocation.read(invocation.operands[0]);
  std::string wanted = invocation.operands.size() > 1 ? toLower(invocation.operands[1]) : "", text;
  std::vector<Dump> dumps = dumpsIn(decodeText(log.text).text);
  if (dumps.empty())
    throw Failure("file", "there is no IR dump in it; make one with --mlir-print-ir-after-all",
                  {log.name});
  invocation.result = {{"passes", Json::array()}};
  Lines program;
  for (int64_t number = 0; const Dump &dump : dumps) {
    std::optional<Lines> before = replace(program, dump.ops);
    if (++number; toInteger(wanted) ? toInteger(wanted) != number
                                    : toLower(dump.title).find(wanted) == std::string::npos)
      continue;
    Diff changes(join(before.value_or(dump.ops), "\n"), join(dump.ops, "\n"));
    invocation.result["passes"].push_back({{"number", number},
                                           {"title", dump.title},
                                           {"line", dump.line},
                                           {"added", changes.added},
                                           {"removed", changes.removed}});
    if (!wanted.empty())
      invocation.result["passes"].back()["diff"] = changes.text;
    if (!wanted.empty() || !changes.text.empty() || !before)
      text += concat(alignedRight(concat(number), 5), "  ",
                     padded(concat(log.name, ":", dump.line), log.name.size() + 9),
                     padded(before ? changes.summary() : "first seen", 20),
                     styled(Style::Bold, dump.title), "\n", wanted.empty() ? "" : changes.text);
  }
  if (invocation.result["passes"].empty())
    throw Failure(
        "unknown-name",
        concat("none of its ", dumps.size(), " dumps is of '", invocation.operands[1], "'"),
        {log.name});
  if (!invocation.wantsJson())
    print(text);
}

const SubcommandRegistration registration({
    .name = "passes",
    .operands = "LOG [PASS]",
    .summary = "list the passes of a log that changed anything, or show one's changes",
    .run = passes,
});

} // namespace
} // namespace repl
