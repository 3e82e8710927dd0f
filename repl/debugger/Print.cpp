#include "debugger/Print.h"

#include "data/Compare.h"
#include "debugger/Debugger.h"
#include "support/Highlight.h"
#include "support/Report.h"
#include "support/Strings.h"
#include "support/Terminal.h"

namespace repl {
namespace {

std::string textOf(const Json &json, const char *key) { return json.at(key); }

std::string placeOf(const Json &site) {
  return site.at("line") == 0 ? "" : concat(textOf(site, "file"), ":", site.at("line").get<int>());
}

std::string threadOf(const Json &json) {
  auto block = json.at("block").get<std::vector<int64_t>>();
  while (block.size() > 1 && block.back() == 0)
    block.pop_back();
  return concat("block ", block.size() > 1 ? concat("(", join(block, ", "), ")") : join(block, ""),
                ", thread ", json.at("thread").get<int64_t>());
}

/// As warps, if they are whole ones.
std::string describeThreads(const Json &threads, int64_t lanes) {
  std::set<int64_t> all = threads, warps;
  for (int64_t thread : all)
    warps.insert(thread / lanes);
  if (warps.size() * lanes == all.size())
    return (warps.size() > 1 ? "warps " : "warp ") + describeNumbers(warps);
  return (all.size() > 1 ? "threads " : "thread ") + describeNumbers(all);
}

/// With the columns lined up.
std::string table(const std::vector<std::vector<std::string>> &rows) {
  std::map<size_t, size_t> widths;
  for (const auto &row : rows)
    for (size_t column = 0; column < row.size(); ++column)
      widths[column] = std::max(widths[column], displayWidth(row[column]));
  std::string text;
  for (const auto &row : rows) {
    for (size_t column = 0; column < row.size(); ++column)
      text += "  " + padded(row[column], widths[column]);
    text.erase(text.find_last_not_of(' ') + 1) += '\n';
  }
  return text;
}

} // namespace

std::string formatStop(const Json &stop) {
  std::string reason = stop.at("reason"), message = stop.at("message");
  if (stop.at("frames").empty())
    return concat("the call has ended", message.empty() ? "" : ": ", message, "\n");
  const Json &frame = stop.at("frames")[0];
  Range site = rangeOf(frame.at("site"));
  for (int number : stop.at("breakpoints"))
    reason += concat(" ", number + 1);
  std::string_view line = trim(sourceLine(site.file, site.line).value_or(""));
  return concat(styled(Style::Bold, placeOf(frame.at("site")) + ":"), " ", reason, " in ",
                threadOf(stop), message.empty() ? "" : ": ", message, "\n",
                line.empty() ? ""
                             : concat(styled(Style::Dim, formatted("%5d  ", site.line)),
                                      highlight(line), "\n"));
}

std::string formatWhere(const Json &stop) {
  std::string text = concat(threadOf(stop), " of <<<(", join(stop.at("grid").get<Shape>(), ", "),
                            "), (", join(stop.at("block_size").get<Shape>(), ", "), ")>>>\n");
  for (const Json &frame : stop.at("frames"))
    text += concat("  ", placeOf(frame.at("site")), " in ", textOf(frame, "function"), "\n");
  int64_t lanes = stop.at("lanes");
  std::vector<std::vector<std::string>> rows;
  if (!stop.at("active").empty())
    rows.push_back({describeThreads(stop.at("active"), lanes),
                    placeOf(stop.at("frames")[0].at("site")), "about to run it"});
  for (const Json &wait : stop.at("waits"))
    rows.push_back(
        {describeThreads(wait.at("threads"), lanes), placeOf(wait.at("site")), wait.at("reason")});
  text += "its threads:\n" + table(rows);
  for (const Json &barrier : stop.at("barriers"))
    text += barrier.get<std::string>() + "\n";
  return text;
}

std::string formatVariables(const Json &stop) {
  std::vector<std::vector<std::string>> rows;
  for (const Json &frame : stop.at("frames"))
    for (const Json &each : frame.at("variables"))
      rows.push_back(
          {styled(Style::Cyan, textOf(each, "name")), each.at("type"), each.at("preview")});
  return table(rows);
}

std::string formatOrigin(const Json &links) {
  std::vector<std::vector<std::string>> rows;
  for (const Json &link : links) {
    std::string subject = link.at("subject"), op = link.at("op"), note = link.at("note");
    int number = link.at("number");
    rows.push_back(
        {concat(number), placeOf(link.at("site")), link.contains("thread") ? threadOf(link) : "",
         concat(std::string(2 * link.at("depth").get<size_t>(), ' '),
                styled(Style::Bold,
                       concat(subject, subject.empty() ? "" : " = ", textOf(link, "value"))),
                "  ", op, op.empty() || note.empty() ? "" : ": ", note,
                link.at("open") ? styled(Style::Dim, concat("  (:origin ", number, ")")) : "")});
  }
  return table(rows);
}

std::vector<Diagnostic> findingsOf(const Json &stop) {
  std::vector<Diagnostic> findings;
  for (const Json &each : stop.at("findings")) {
    findings.push_back(
        {HEDDLE_SEVERITY_ERROR, each.at("code"), each.at("message"), rangeOf(each.at("site"))});
    for (const Json &note : each.at("notes"))
      findings.back().notes.push_back({note.at("message"), rangeOf(note.at("site"))});
  }
  return findings;
}

} // namespace repl
