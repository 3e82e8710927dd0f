// A source file together with its target and the findings of the static checks.
#pragma once

#include "analysis/Item.h"
#include "source/OwnDialects.h"
#include "source/SourceFile.h"

namespace heddle {

struct Target;
namespace tile {
struct Report;
} // namespace tile

struct DocumentOptions {
  /// For code that names none. May be null.
  const Target *target = nullptr;
  bool overrideTarget = false;
  bool markdown = false;
  /// Off for text that is about to be lowered, which reports the same faults.
  bool compilesTiles = true;
  /// May be null.
  const OwnDefinitions *own = nullptr;
};

/// A place in a document, as the features need it.
struct Cursor {
  Unit *unit = nullptr;
  /// In the unit's text.
  uint32_t offset = 0;
  /// The token that the cursor touches, and the statement of that token. Either may be kNone.
  int token = kNone, statement = kNone;

  const Syntax &syntax() const { return unit->syntax(); }
};

class Document {
public:
  /// The context has to allow unregistered dialects.
  Document(mlir::MLIRContext &context, std::string name) : source(context, std::move(name)) {}

  /// Takes the bytes of a file, in any encoding, or bytecode. Throws if they cannot be read at all.
  void update(std::string_view bytes);
  void configure(const DocumentOptions &options);

  /// Runs the checks on the units that need it.
  Diagnostics diagnostics();

  SourceFile &file() { return source; }
  const DocumentOptions &options() const { return settings; }
  bool isBytecode() const { return wasBytecode; }

  /// The target that the file or the options name for this op, which may be null. Null if none.
  const Target *namedTarget(mlir::Operation *op) const;
  /// The same, or else the default.
  const Target &target(mlir::Operation *op) const;

  const Target *namedTargetAt(Position position) const;
  /// The op in whose text a token is, or the nearest one around it that is sound. For an alias, the
  /// first op that uses it. May be null.
  mlir::Operation *enclosingOp(const Unit &unit, int token) const;

  /// The gpu.launch_func ops of the file that start this gpu.func of this unit.
  llvm::ArrayRef<mlir::Operation *> launchesOf(mlir::Operation *kernel, const Unit &unit);

  /// Where a unit's tile report is kept, for as long as its findings are.
  std::shared_ptr<const tile::Report> &tileReportSlot(const Unit &unit) {
    return tileReports[&unit];
  }

  /// Nothing if the place is between units.
  std::optional<Cursor> cursorAt(Position position) const;
  ItemRange rangeOf(Span inFile) const;
  ItemRange rangeOf(const Unit &unit, Span span) const;
  ItemRange rangeOf(const Unit &unit, int token) const;
  /// From the first token to the last.
  ItemRange rangeOf(const Unit &unit, const Statement &statement) const;

private:
  void forgetFindings();

  SourceFile source;
  DocumentOptions settings;
  bool wasBytecode = false;
  const Target *commentTarget = nullptr;
  std::map<const Unit *, std::shared_ptr<const tile::Report>> tileReports;
  llvm::DenseSet<const Unit *> searchedForLaunches;
  llvm::DenseMap<mlir::Operation *, llvm::SmallVector<mlir::Operation *, 1>> launches;
};

/// The op that a statement became. Null if there is none, or only a hole.
mlir::Operation *opOf(const Unit &unit, int statement);

/// The value that a token defines or uses. Null if its type could not be learnt.
mlir::Value valueOf(const Unit &unit, int token);

/// Every value of the unit that has a name, by the token that defines it. For `%pair:2`, the first.
llvm::DenseMap<int, mlir::Value> namedValues(const Unit &unit);

/// An attribute or type from the unit's text, where aliases apply. A type comes as a TypeAttr.
mlir::Attribute parseFragment(const Unit &unit, std::string_view text, mlir::MLIRContext &context);

/// As MLIR prints it, cut short if it is long.
std::string printed(mlir::Type type);
std::string printed(mlir::Attribute attribute);

} // namespace heddle
