// What the tile compiler makes of a program, as plain data, for hover and :why.
#pragma once

#include "layout/Layout.h"
#include "lowering/tile/VariantReport.h"
#include "support/Diagnostic.h"

#include "mlir/IR/BuiltinOps.h"

namespace heddle {
struct Target;
} // namespace heddle

namespace heddle::tile {

/// One op after inference and scheduling. Several may share a location: a pipelined copy appears
/// once for each stage, and a conversion or barrier has the location of the op that needs it.
struct OpReport {
  mlir::Location location;
  /// Such as "tile.mma" or "arith.truncf".
  std::string name;
  /// For each result that is a register tile or a tile.alloc. A loop's carried values have the
  /// layouts of its results. A buffer's layout covers its last axes.
  std::vector<std::optional<Layout>> layouts;
  /// For a tile op, every candidate in the order in which they are tried.
  std::vector<VariantReport> variants;
};

struct Report {
  std::vector<OpReport> ops;
  /// For each kernel, by its location: the workgroup memory that its tiles take.
  std::vector<std::pair<mlir::Location, int64_t>> sharedBytes;
  Diagnostics diagnostics;
};

/// Works on a copy of a verified program, and makes no thread-level code. After an error the
/// report holds what was known by then.
Report reportTiles(mlir::ModuleOp program, const Target &target);

/// The chosen variant and the rejected ones, a line each.
std::string describe(const std::vector<VariantReport> &variants);

/// The same as an error, for an op that no variant fits.
mlir::LogicalResult reportNoVariant(mlir::Operation *op, llvm::StringRef target,
                                    const std::vector<VariantReport> &rejected);

std::vector<VariantListing> listVariants();

} // namespace heddle::tile
