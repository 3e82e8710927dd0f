#include "support/Diff.h"

#include "support/Strings.h"
#include "support/Terminal.h"

namespace repl {
namespace {

using Lines = std::span<const std::string_view>;

constexpr int kContextLines = 2;
/// The search takes the square of this in memory. Past it, everything counts as replaced.
constexpr int kMaxEdits = 3000;

/// One of ' ', '-' and '+' for each line of the result, by Myers' algorithm. reach[d][i] is how far
/// into `a` one gets with d edits, i of them deletions.
std::string shortestEdits(Lines a, Lines b) {
  int rows = a.size(), columns = b.size();
  std::vector<std::vector<int>> reach;
  auto endsInDeletion = [&](int d, int i) {
    return i == d || (i > 0 && reach[d - 1][i - 1] >= reach[d - 1][i]);
  };
  auto afterEdit = [&](int d, int i) {
    return d == 0 ? 0 : endsInDeletion(d, i) ? reach[d - 1][i - 1] + 1 : reach[d - 1][i];
  };
  for (int d = 0; d <= kMaxEdits; ++d) {
    reach.emplace_back(d + 1);
    for (int i = 0; i <= d; ++i) {
      int x = afterEdit(d, i), y = x + d - 2 * i;
      for (; x < rows && y < columns && a[x] == b[y]; ++y)
        ++x;
      reach[d][i] = x;
      if (x != rows || y != columns)
        continue;
      std::string edits;
      for (; d > 0; --d) {
        edits.append(reach[d][i] - afterEdit(d, i), ' ') += endsInDeletion(d, i) ? '-' : '+';
        i -= edits.back() == '-';
      }
      edits.append(reach[0][0], ' ');
      return {edits.rbegin(), edits.rend()};
    }
  }
  return std::string(rows, '-').append(columns, '+');
}

} // namespace

Diff::Diff(std::string_view before, std::string_view after) {
  std::vector<std::string_view> a = splitLines(before), b = splitLines(after);
  std::string edits = shortestEdits(a, b);
  size_t x = 0, y = 0;
  bool isInHunk = false;
  for (size_t at = 0; at < edits.size(); ++at) {
    size_t first = at - std::min<size_t>(at, kContextLines);
    bool isShown = std::string_view(edits)
                       .substr(first, at - first + 1 + kContextLines)
                       .find_first_not_of(' ') != std::string_view::npos;
    if (isShown && !isInHunk)
      text += styled(Style::Cyan, concat("@@ -", x + 1, " +", y + 1, " @@")) + "\n";
    isInHunk = isShown;
    char edit = edits[at];
    std::string line = edit + std::string(edit == '+' ? b[y] : a[x]);
    if (isShown)
      text += (edit == ' ' ? line : styled(edit == '+' ? Style::Green : Style::Red, line)) + "\n";
    x += edit != '+';
    y += edit != '-';
    added += edit == '+';
    removed += edit == '-';
  }
}

std::string Diff::summary() const {
  return added || removed ? concat("+", added, " -", removed, " lines") : "no change";
}

} // namespace repl
