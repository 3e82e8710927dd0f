// Looking at arrays.

#include "commands/Operands.h"
#include "data/HeatMap.h"
#include "support/Files.h"
#include "support/Strings.h"
#include "support/Terminal.h"

#include <cmath>

namespace repl {
namespace {

void stats(Workspace &workspace, std::string_view text) {
  Operands operands(workspace, text, {"--json"});
  Array array = operands.array();
  int64_t finite = 0, zeros = 0, nans = 0, infinities = 0;
  double low = NAN, high = NAN, mean = 0, squares = 0;
  array.scan([&](size_t, std::span<const double> values) {
    for (double value : values) {
      zeros += value == 0;
      nans += std::isnan(value);
      infinities += std::isinf(value);
      if (!std::isfinite(value))
        continue;
      low = std::fmin(low, value);
      high = std::fmax(high, value);
      // Welford's update, which stays accurate when the spread is small beside the mean.
      double distance = value - mean;
      mean += distance / ++finite;
      squares += distance * (value - mean);
    }
  });
  double deviation = std::sqrt(squares / finite);
  if (operands.wantsJson())
    return printLine(dump({{"type", array.type()},
                           {"shape", array.shape()},
                           {"min", low},
                           {"max", high},
                           {"mean", finite ? mean : NAN},
                           {"std", deviation},
                           {"zeros", zeros},
                           {"nans", nans},
                           {"infinities", infinities}}));
  printLine(concat(
      array.typeText(), ": ",
      finite ? formatted("min %.6g, max %.6g, mean %.6g, std %.6g; ", low, high, mean, deviation)
             : "",
      zeros, " zero, ", nans, " NaN, ", infinities, " infinite"));
}

void show(Workspace &workspace, std::string_view text) {
  constexpr int kRowsForText = 4;
  Operands operands(workspace, text, {"-o="});
  if (operands.has("-o"))
    return writeFile(expandHome(operands.word("-o")), {drawAsPng(operands.array())});
  TerminalSize screen = terminalSize();
  print(drawInTerminal(operands.array(), screen.rows - kRowsForText, screen.columns));
}

void list(Workspace &workspace, std::string_view text) {
  Operands(workspace, text).words(0, 0);
  std::vector<std::pair<std::string, std::string>> rows;
  for (const Json &symbol : workspace.symbols())
    if (symbol.at("kind") != "other")
      rows.emplace_back(
          shortName(symbol.at("name")),
          concat(symbol.at("kind").get<std::string>(), " ", symbol.at("type").get<std::string>()));
  for (const auto &[name, variable] : workspace.variables) {
    const auto *array = std::get_if<Array>(&variable.value);
    rows.emplace_back(name, array ? concat(array->typeText(), ", ",
                                           byteSize(array->count() * array->elementSize()))
                                  : formatValue(variable.value));
  }
  size_t width = 0;
  for (const auto &[name, what] : rows)
    width = std::max(width, name.size());
  std::string lines;
  for (const auto &[name, what] : rows)
    lines += padded(name, width + 2) + what + "\n";
  page(lines);
}

void drop(Workspace &workspace, std::string_view text) {
  std::vector<std::string> names = Operands(workspace, text).words(1, SIZE_MAX);
  for (const std::string &name : names)
    if (!workspace.variables.contains(name))
      throw Failure("unknown-name", concat("there is no array or number '", name, "'",
                                           didYouMean(name, workspace.variableNames())));
  for (const std::string &name : names) {
    workspace.drop(name);
    workspace.labels.erase(name);
  }
  // It may be one of them, and would keep it in memory.
  workspace.lastPrinted.reset();
}

void seed(Workspace &workspace, std::string_view text) {
  Expression number = Operands(workspace, text).expressions(1)[0];
  workspace.nextSeed = asInteger(evaluate(workspace, number), number.range);
}

// clang-format off
const CommandRegistration commands[] = {
    CommandRegistration({"stats", "ARRAY [--json]", "range, mean, spread, and how many are zero or NaN",
                         ":stats c[:, 0:64]", Section::Data, stats, Completes::Expressions, "--json"}),
    CommandRegistration({"show", "ARRAY [-o FILE.png]", "draw a heat map, in the terminal or as a PNG",
                         ":show c\n:show c -o c.png", Section::Data, show, Completes::Expressions}),
    CommandRegistration({"names", "", "list the functions, arrays and numbers",
                         ":names", Section::Data, list}),
    CommandRegistration({"drop", "NAME...", "free arrays",
                         ":drop b", Section::Data, drop, Completes::Expressions}),
    CommandRegistration({"seed", "N", "set the seed of the next random array",
                         ":seed 7", Section::Data, seed}),
};
// clang-format on

} // namespace
} // namespace repl
