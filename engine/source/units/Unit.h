// A piece of a file that is parsed on its own and reused for as long as its text stays the same.
//
// Nothing cached here knows where in the file the unit is. Its ops have locations in a file of its
// own, named `label`, whose first line holds the aliases that it uses and whose other lines are
// `text`. Its diagnostics use the same coordinates, and SourceFile::locate translates them.
#pragma once

#include "source/text/Mentions.h"
#include "source/text/Syntax.h"

#include "mlir/IR/Operation.h"

#include <memory>

namespace heddle {

class Unit {
public:
  enum class Kind : uint8_t {
    /// Usually one function.
    Ops,
    /// A module with its body cut out. The ops of the units inside it are placed in `body()`.
    Container,
    Alias,
  };

  Unit(Kind kind, std::string text, std::shared_ptr<const Mentions> mentions)
      : kind(kind), text(std::move(text)), mentions(std::move(mentions)) {}
  Unit(const Unit &) = delete;
  ~Unit() { eraseOps(); }

  const Kind kind;
  const std::string text;
  const std::shared_ptr<const Mentions> mentions;
  std::string label;
  /// No other unit of the file has ever had this number.
  uint64_t serial = 0;
  /// Covers all that parsing depends on: the text, the aliases and the containers around it.
  uint64_t key = 0;

  // Where it is in the current version of the file.
  Span span;
  /// In a container's `text`, where the body was cut out; and where the text goes on in the file.
  uint32_t cut = UINT32_MAX, afterCut = 0;
  int chunk = 0;
  /// A compiler printed it, so what does not parse is taken to be a newer syntax.
  bool isDump = false;
  Unit *parent = nullptr;
  /// For each of `mentions->aliases`, its definition or null.
  std::vector<Unit *> aliases;
  /// The units whose symbols it names, and those that name its kernel.
  std::vector<Unit *> references, launchers;

  /// Why it must be kept from MLIR, if it has crashed an earlier process.
  std::optional<std::string> fatal;

  // What parsing gave.
  std::vector<mlir::Operation *> ops;
  Diagnostics syntaxErrors;
  std::vector<Mentions::Name> unknownDialects;
  /// In a dump, the first op of each kind that was set aside.
  std::vector<Mentions::Name> newerOps;
  /// Statements whose verifier would only repeat what has been reported or cannot be known.
  std::vector<int> excused;
  /// Some op or value is a hole. For an alias: its value is unknown.
  bool damaged = false;
  /// Set for an alias that uses, at any depth, a broken alias or an unknown dialect.
  bool opaque = false;
  /// How deep aliases nest in it, and its size with all of them written out.
  int aliasDepth = 0;
  uint64_t expandedSize = 0;

  // What verifying gave, which also depends on the units that it is linked with.
  uint64_t linkKey = 0;
  Diagnostics verifierErrors;
  /// Verifying has replaced some op by a hole, so doing it again takes a new parse.
  bool rewritten = false;
  /// What later layers found. Cleared whenever the unit is verified.
  std::optional<Diagnostics> findings;

  const Syntax &syntax() const;
  mlir::Block &body() const { return ops.front()->getRegion(0).front(); }
  /// The `#name` or `!name` that an alias defines.
  std::string_view aliasName() const { return mentions->aliases.front().name; }
  Unit *findAlias(std::string_view name) const;
  /// Definitions of all the aliases that it needs, on one line.
  std::string aliasPrelude() const;
  void eraseOps();

  SourceRange rangeOf(Span within) const;
  SourceRange rangeOf(int token) const {
    return rangeOf(Span{syntax().tokens[token].begin, syntax().tokens[token].end});
  }
  uint32_t offsetOf(Position position) const;
  /// The offset in `text` of an op or a block argument of this unit.
  std::optional<uint32_t> offsetOf(mlir::Location location) const;
  uint32_t offsetInFile(uint32_t offset) const {
    return offset < cut ? span.begin + offset : afterCut + (offset - cut);
  }
  uint32_t offsetFromFile(uint32_t offset) const {
    return cut == UINT32_MAX || offset < afterCut ? offset - span.begin : cut + (offset - afterCut);
  }
  /// The statement that an op was written as, or kNone.
  int statementOf(mlir::Operation *op) const;

  /// Visits its ops, outer ones first, but not those of the units inside a container.
  void walk(llvm::function_ref<void(mlir::Operation *)> visit) const;

private:
  const Lines &lines() const;

  mutable std::unique_ptr<Syntax> lazySyntax;
  mutable std::unique_ptr<Lines> lazyLines;
};

/// A hole stands for an op that is broken or unknown, and keeps its regions. A value that such an
/// op would have defined comes from a hole of its own, with the type that its first use asks for.
inline constexpr llvm::StringLiteral kHoleName = "_.hole";
bool isHole(mlir::Operation *op);

/// The name that an op defines as a symbol, also if it has become a hole. May be null.
mlir::StringAttr symbolNameOf(mlir::Operation *op);

bool isKnownDialect(mlir::MLIRContext &context, std::string_view name);

/// Fills in the results of parsing, whatever the text is. Its aliases must have been parsed.
void parseUnit(Unit &unit, mlir::MLIRContext &context);

/// Verifies the ops where they now are, and replaces each that is invalid by a hole. In a
/// `fragment`, such as one function of an IR dump, ops may lack the parents that they need.
void verifyUnit(Unit &unit, bool fragment);

/// Whether the statement at `range` names a symbol that is defined by a hole.
bool namesBrokenSymbol(const Unit &unit, const SourceRange &range);

} // namespace heddle
