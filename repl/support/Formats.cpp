#include "support/Formats.h"

#include "Subcommand.h"
#include "support/Strings.h"

namespace repl {

std::string formatNames(std::string_view separator, std::string_view last) {
  std::vector<std::string> names;
  while (const char *name = heddle_emit_format_get(names.size(), nullptr))
    names.emplace_back(name);
  return concat(join(std::span(names).first(names.size() - 1), separator), last, names.back());
}

heddle_emit_kind kindOfFormat(const std::string &name, std::string_view asker) {
  heddle_emit_kind kind{};
  for (size_t index = 0; const char *each = heddle_emit_format_get(index, &kind); ++index)
    if (name == each)
      return kind;
  throw UsageError{concat(asker, " takes one of ", formatNames(", ", ", "))};
}

} // namespace repl
