#include "source/units/Limits.h"

#include "source/text/Encoding.h"
#include "strings/Text.h"

namespace heddle {

std::optional<Diagnostic> exceededLimit(Unit &unit) {
  auto error = [&](std::string message, Span span) {
    return Diagnostic{Severity::Error, Code::InputLimit, std::move(message), unit.rangeOf(span)};
  };
  if (unit.mentions->tooDeep)
    return error(concat("brackets are nested more than ", kNestingLimit, " deep"),
                 *unit.mentions->tooDeep);

  unit.aliasDepth = 1;
  unit.expandedSize = unit.text.size();
  for (auto [alias, mention] : llvm::zip(unit.aliases, unit.mentions->aliases)) {
    if (!alias || alias->damaged)
      continue;
    unit.aliasDepth = std::max(unit.aliasDepth, alias->aliasDepth + 1);
    unit.expandedSize += alias->expandedSize * mention.count;
  }
  if (unit.kind != Unit::Kind::Alias) {
    if (unit.expandedSize <= kSourceSizeLimit)
      return std::nullopt;
    return error(concat("with its aliases written out, this would take more than ",
                        kSourceSizeLimit >> 20, " MiB"),
                 unit.mentions->aliases.empty() ? Span{} : unit.mentions->aliases.back().span);
  }
  // Debug information is a graph that shares most of its nodes, and is never written out.
  llvm::StringRef value = llvm::StringRef(unit.text).split('=').second.ltrim();
  if (value.starts_with("loc(") || value.starts_with("#llvm.di_"))
    unit.expandedSize = 0;

  Span name = unit.mentions->aliases.front().span;
  if (unit.aliasDepth > kNestingLimit)
    return error(concat("aliases are nested more than ", kNestingLimit, " deep"), name);
  if (unit.expandedSize > kSourceSizeLimit)
    return error(
        concat("written out, this alias would take more than ", kSourceSizeLimit >> 20, " MiB"),
        name);
  return std::nullopt;
}

} // namespace heddle
