#include "support/Diagnostic.h"

#include <algorithm>
#include <utility>

namespace heddle {
namespace {

constexpr CodeInfo kCodes[] = {
#define CODE(enumerator, name, explanation) {Code::enumerator, name, explanation},
#include "support/Codes.def"
#undef CODE
};

constexpr const char *kSeverityNames[] = {"error", "warning", "remark"};

bool isError(const Diagnostic &diagnostic) { return diagnostic.severity == Severity::Error; }

} // namespace

std::span<const CodeInfo> allCodes() { return kCodes; }

const CodeInfo &codeInfo(Code code) { return kCodes[static_cast<size_t>(code)]; }

std::optional<Code> findCode(std::string_view name) {
  for (const CodeInfo &info : kCodes)
    if (name == info.name)
      return info.code;
  return std::nullopt;
}

const char *severityName(Severity severity) {
  return kSeverityNames[static_cast<size_t>(severity)];
}

bool hasErrors(const Diagnostics &diagnostics) { return std::ranges::any_of(diagnostics, isError); }

Error::Error(Code code, std::string message, SourceRange range)
    : all{{Severity::Error, code, std::move(message), std::move(range)}} {}

Error::Error(Diagnostics diagnostics) : all(std::move(diagnostics)) {
  if (!hasErrors(all))
    all.push_back({Severity::Error, Code::Internal, "a step failed without saying why"});
}

const char *Error::what() const noexcept {
  return std::ranges::find_if(all, isError)->message.c_str();
}

} // namespace heddle
