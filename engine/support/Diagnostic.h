// What went wrong and where, as plain data. Every layer reports in these terms.
#pragma once

#include <cstdint>
#include <exception>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace heddle {

enum class Severity : uint8_t { Error, Warning, Remark };

enum class Code : uint8_t {
#define CODE(enumerator, name, explanation) enumerator,
#include "support/Codes.def"
#undef CODE
};

struct CodeInfo {
  Code code;
  const char *name;
  const char *explanation;
};

std::span<const CodeInfo> allCodes();
const CodeInfo &codeInfo(Code code);
std::optional<Code> findCode(std::string_view name);
const char *severityName(Severity severity);

/// Both count from 1, columns in bytes. Line 0 means unknown.
struct Position {
  int line = 0;
  int column = 0;
  auto operator<=>(const Position &) const = default;
};

/// `end` is exclusive. It equals `begin` where only the start is known.
struct SourceRange {
  std::string file;
  Position begin;
  Position end;
  auto operator<=>(const SourceRange &) const = default;
};

struct Note {
  std::string message;
  SourceRange range;
  bool operator==(const Note &) const = default;
};

/// An edit that would cure a diagnostic.
struct Fix {
  std::string title;
  SourceRange range;
  std::string replacement;
  bool operator==(const Fix &) const = default;
};

struct Diagnostic {
  Severity severity = Severity::Error;
  Code code = Code::Internal;
  std::string message;
  SourceRange range;
  std::vector<Note> notes;
  std::vector<Fix> fixes;
  bool operator==(const Diagnostic &) const = default;
};

using Diagnostics = std::vector<Diagnostic>;

bool hasErrors(const Diagnostics &diagnostics);

/// The engine's one exception. MLIR and compiled kernels cannot unwind, so it is never thrown
/// from a pass, a pattern, a verifier or a function that generated code calls.
class Error : public std::exception {
public:
  Error(Code code, std::string message, SourceRange range = {});
  explicit Error(Diagnostics diagnostics);

  const Diagnostics &diagnostics() const { return all; }
  /// The message of the first error.
  const char *what() const noexcept override;

private:
  Diagnostics all;
};

} // namespace heddle
