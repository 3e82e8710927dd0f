// A file that is being edited, as IR: always as much of it as is sound, with every error.
//
// Each new text is cut into units again (Outline.h), which is cheap. A unit whose key has been seen
// keeps its ops; the others are parsed, with holes for what is broken (Recovery.h). All are then
// put into their real parents, so the IR is one tree. A unit is verified again only if it, or one
// that it is linked with by a symbol, is new (Link.cpp). Results therefore depend on the text
// alone, never on the edits that led to it.
#pragma once

#include "source/units/Outline.h"

#include "mlir/IR/BuiltinOps.h"

namespace heddle {

/// Lets a caller in another process find the unit that crashes MLIR, and do without it.
struct CrashGuard {
  /// If set, is told of each unit before any work on it.
  std::function<void(const SourceRange &)> announce;
  /// What happened, by the start of the unit that is to be left out.
  std::map<Position, std::string> fatalUnits;
};

class SourceFile {
public:
  /// The context has to allow unregistered dialects, and to outlive this.
  SourceFile(mlir::MLIRContext &context, std::string name, bool hasChunks = true);
  SourceFile(const SourceFile &) = delete;
  ~SourceFile();

  /// Takes what decodeSource gave.
  void update(std::string text);
  /// The errors of update() that need no parsing, found without any.
  Diagnostics exceededLimits(std::string text);

  CrashGuard guard;
  void announce(const Unit &unit) const;
  /// Has the next update parse the units that the guard left out.
  void forgetFatalUnits();

  const std::string &name() const { return fileName; }
  const std::string &text() const { return contents; }
  const Lines &lines() const { return lineIndex; }
  mlir::MLIRContext &context() const { return owner; }
  const std::vector<TextChunk> &chunks() const { return allChunks; }
  /// In the order of the text.
  const std::vector<std::unique_ptr<Unit>> &units() const { return allUnits; }
  /// For the current tree.
  mlir::SymbolTableCollection &symbolTables() { return *tables; }
  /// A measure of what has been added to the context, which never frees anything.
  size_t parsedBytes() const { return parsed; }

  /// The innermost unit whose text holds or ends at `offset`. May be null.
  Unit *unitAt(uint32_t offset) const;
  /// The unit in whose coordinates the range is. May be null.
  Unit *unitOf(const SourceRange &range) const;
  int chunkAt(uint32_t offset) const;
  /// The unit that defines `name` directly inside `container`, or at the top of the chunk.
  Unit *findSymbol(int chunk, const Unit *container, std::string_view name) const;
  /// The same, searching outwards from `user`.
  Unit *findSymbolFrom(const Unit &user, std::string_view name) const;

  SourceRange rangeOf(Span span) const;
  /// From a unit's coordinates to the file's.
  SourceRange locate(const SourceRange &range) const;

  /// Those of all units, findings included, in the file's coordinates and in order.
  Diagnostics diagnostics() const;

private:
  class Matcher;
  class Linker;
  using Scope = std::pair<const void *, llvm::StringRef>;

  std::vector<Unit *> cutIntoUnits(std::string text);
  void parse(Unit &unit);
  void assemble();
  void link();
  bool isFragment(const Unit &unit) const;
  Scope scope(int chunk, const Unit *container, llvm::StringRef name) const;
  std::map<std::string_view, Span> firstUsesOf(std::vector<Mentions::Name> Unit::*names) const;
  void addUnknownDialects(Diagnostics &all) const;
  std::optional<Fix> containerFix(const Unit &launcher) const;
  void suggestAlias(const Unit &unit, Diagnostic &error) const;

  mlir::MLIRContext &owner;
  std::string fileName, contents;
  bool hasChunks;
  Lines lineIndex;
  std::vector<TextChunk> allChunks;
  std::vector<mlir::OwningOpRef<mlir::ModuleOp>> roots;
  std::vector<std::unique_ptr<Unit>> allUnits;
  /// By the number in their labels. Reusing a label reuses the locations made under it.
  std::vector<Unit *> labelled;
  llvm::DenseMap<uint64_t, std::shared_ptr<const Mentions>> mentionsByText;
  llvm::DenseMap<Scope, Unit *> symbols;
  std::unique_ptr<mlir::SymbolTableCollection> tables;
  Diagnostics redefinitions;
  uint64_t serials = 0;
  size_t parsed = 0;
};

/// Also removes repeats.
void sortByPlace(Diagnostics &diagnostics);

} // namespace heddle
