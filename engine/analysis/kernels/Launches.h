// The launches of a document's kernels.
#pragma once

#include "analysis/Document.h"
#include "values/ValueAnalysis.h"

namespace heddle {

/// For a gpu.launch or a gpu.launch_func; nothing for another op.
std::optional<KnownLaunch> launchAt(mlir::Operation *site, Document &document);

/// The kernel around an op. May be null.
mlir::Operation *kernelAround(mlir::Operation *op);

/// The first few launches of a kernel of this unit. If there is none, one without a site, which has
/// the sizes that the kernel promises.
std::vector<KnownLaunch> launchesOf(mlir::Operation *kernel, Document &document, const Unit &unit);

/// Visits the ops of a function or a kernel, without those of the launches and functions in it.
void walkOwnOps(mlir::Operation *root, llvm::function_ref<void(mlir::Operation *)> visit);

/// Such as "thread 36 of block (1, 0, 0)".
std::string describeThread(const ValueAnalysis &values, int64_t thread);

} // namespace heddle
