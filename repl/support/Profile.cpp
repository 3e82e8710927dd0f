#include "support/Profile.h"

#include "support/Report.h"
#include "support/Strings.h"
#include "support/Terminal.h"

namespace repl {
namespace {

using Row = std::vector<std::string>;

std::string compact(int64_t count) {
  if (count < 100'000)
    return count ? concat(count) : "";
  double scaled = count / 1e3;
  const char *suffix = "kMGTP";
  for (; scaled >= 999.5 && suffix[1]; ++suffix)
    scaled /= 1e3;
  return formatted("%.3g%c", scaled, *suffix);
}

std::string warnIf(bool isCostly, const std::string &text) {
  return isCostly ? styled(Style::Yellow, text) : text;
}

/// Empty for a line that only computes addresses, with all its lanes.
Row figures(const Json &line, int64_t subgroupSize) {
  auto count = [&](const char *name) { return line.at(name).get<int64_t>(); };
  int64_t lanes = count("instructions") * subgroupSize;
  int64_t fetched = count("sectors_fetched"), needed = count("sectors_needed");
  if (!count("global_bytes") && !count("shared_bytes") && !count("operations") &&
      count("active_lanes") == lanes)
    return {};
  return {count("shared_bytes") && !count("bank_conflicts")
              ? "0"
              : warnIf(true, compact(count("bank_conflicts"))),
          fetched ? warnIf(fetched > needed, compact(fetched) + "/" + compact(needed)) : "",
          lanes ? warnIf(count("active_lanes") < lanes,
                         concat(100 * count("active_lanes") / lanes, "%"))
                : "",
          compact(count("global_bytes")),
          compact(count("shared_bytes")),
          compact(count("operations")),
          concat(count("line")),
          std::string(trim(sourceLine(line.at("file"), count("line")).value_or("")))};
}

std::string table(const std::vector<Row> &rows) {
  std::vector<size_t> widths(rows[0].size() - 1);
  for (const Row &row : rows)
    for (size_t column = 0; column < widths.size(); ++column)
      widths[column] = std::max(widths[column], displayWidth(row[column]));
  std::string text;
  for (const Row &row : rows) {
    std::string line;
    for (size_t column = 0; column < widths.size(); ++column)
      line += alignedRight(row[column], widths[column] + 2);
    line += " | " + row.back();
    text += (text.empty() ? styled(Style::Dim, line) : line) + "\n";
  }
  return text;
}

} // namespace

std::string formatProfile(const Json &kernels) {
  std::string text = kernels.empty() ? "no kernel ran\n" : "";
  for (const Json &kernel : kernels) {
    int64_t launches = kernel.at("launches");
    text += concat(styled(Style::Bold, kernel.at("kernel").get<std::string>()), " as ",
                   kernel.at("target").get<std::string>(), ": ", counted(launches, "launch"), ", ",
                   counted(kernel.at("blocks"), "block"), " of ",
                   counted(kernel.at("threads_per_block"), "thread"), ", ",
                   byteSize(kernel.at("shared_bytes_per_block")), " of shared memory each\n");
    std::vector<Row> rows{{"conflicts", "sectors/needed", "lanes", "global B", "shared B", "ops",
                           "line", kernel.at("site").at("file")}};
    int64_t conflicts = 0;
    for (const Json &line : kernel.at("lines")) {
      conflicts += line.at("bank_conflicts").get<int64_t>();
      if (Row row = figures(line, kernel.at("subgroup_size")); !row.empty())
        rows.push_back(std::move(row));
    }
    text += concat(table(rows), "  ", counted(conflicts, "bank conflict"),
                   formatted(", %.3g operations a global byte",
                             kernel.at("arithmetic_intensity").get<double>()));
    if (std::string limit = kernel.at("occupancy_limit"); !limit.empty())
      text += formatted(", occupancy at most %.0f%% (limited by %s)",
                        100 * kernel.at("occupancy").get<double>(), limit.c_str());
    text += "\n";
  }
  return text;
}

} // namespace repl
