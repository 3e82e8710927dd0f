#include "support/Diagnostic.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>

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

void to_json(nlohmann::json &json, const SourceRange &range) {
  json = {{"file", range.file},
          {"line", range.begin.line},
          {"column", range.begin.column},
          {"end_line", range.end.line},
          {"end_column", range.end.column}};
}

void from_json(const nlohmann::json &json, SourceRange &range) {
  // A worker that a kernel has damaged may send any number, even NaN.
  auto at = [&](const char *key) {
    return int(std::fmin(std::fmax(json.at(key).get<double>(), 0), INT32_MAX));
  };
  range = {json.at("file"), {at("line"), at("column")}, {at("end_line"), at("end_column")}};
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Note, message, range)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Fix, title, range, replacement)

void to_json(nlohmann::json &json, const Diagnostic &diagnostic) {
  json = {{"severity", severityName(diagnostic.severity)},
          {"code", codeInfo(diagnostic.code).name},
          {"message", diagnostic.message},
          {"range", diagnostic.range},
          {"notes", diagnostic.notes},
          {"fixes", diagnostic.fixes}};
}

void from_json(const nlohmann::json &json, Diagnostic &diagnostic) {
  for (Severity severity : {Severity::Error, Severity::Warning, Severity::Remark})
    if (json.at("severity") == severityName(severity))
      diagnostic.severity = severity;
  diagnostic.code = findCode(json.at("code").get<std::string>()).value_or(Code::Internal);
  json.at("message").get_to(diagnostic.message);
  json.at("range").get_to(diagnostic.range);
  json.at("notes").get_to(diagnostic.notes);
  json.at("fixes").get_to(diagnostic.fixes);
}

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
