#include "commands/Operands.h"
#include "support/Highlight.h"
#include "support/Strings.h"
#include "support/Terminal.h"

namespace repl {
namespace {

std::string describeVariant(const Json &variant) {
  std::string name = variant.at("name"), reason = variant.at("reason");
  std::string line =
      concat(variant.at("chosen") ? "chose " : "not   ", name, reason.empty() ? "" : ": ", reason);
  return "    " + styled(variant.at("chosen") ? Style::Green : Style::Dim, line) + "\n";
}

/// In brief, only what was tried up to the choice; in full, also the rest and the layouts.
std::string describeOp(const Json &op, bool inFull) {
  std::string text;
  for (const Json &variant : op.at("variants")) {
    text += describeVariant(variant);
    if (variant.at("chosen") && !inFull)
      break;
  }
  for (const Json &layout : op.at("layouts"))
    if (inFull && layout.is_string())
      text += "    layout " + layout.get<std::string>() + "\n";
  return text.empty() ? ""
                      : "  " + styled(Style::Bold, op.at("op").get<std::string>()) + "\n" + text;
}

void why(Workspace &workspace, std::string_view text) {
  Operands operands(workspace, text, {"--json"});
  std::vector<std::string> words = operands.words(0, 1);
  std::optional<int64_t> wanted = words.empty() ? std::nullopt : toInteger(words[0]);
  if (!words.empty() && !wanted)
    throw UsageError{"expected the number of a line"};
  Text report;
  check(heddle_module_tile_report(workspace.module(), report.out()));

  Json chosen = Json::array();
  // A pipelined copy is there once for each stage.
  std::map<std::pair<std::string, int>, std::string> lines;
  for (const Json &op : toJson(report)) {
    std::pair<std::string, int> place(op.at("range").at("file"), op.at("range").at("line"));
    if (wanted && place.second != *wanted)
      continue;
    chosen.push_back(op);
    if (std::string entry = describeOp(op, wanted.has_value());
        !entry.empty() && lines[place].find(entry) == std::string::npos)
      lines[place] += entry;
  }
  if (operands.wantsJson())
    return printLine(dump({{"ops", chosen}}));
  std::string all;
  for (const auto &[place, entries] : lines)
    all +=
        concat(place.first, ":", place.second, ": ",
               highlight(trim(sourceLine(place.first, place.second).value_or(""))), "\n", entries);
  page(!all.empty() ? all : wanted ? "that line has no tile op\n" : "there are no tile ops\n");
}

const CommandRegistration registration({
    .name = "why",
    .operands = "[LINE] [--json]",
    .summary = "which variant each tile op got, and why not the others",
    .example = ":why\n:why 29",
    .section = Section::Learning,
    .run = why,
    .keywords = "--json",
    .details = "For one line it also gives the layouts, and the variants that were not reached.",
});

} // namespace
} // namespace repl
