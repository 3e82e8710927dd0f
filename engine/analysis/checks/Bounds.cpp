// [out-of-bounds]: a constant index outside its dimension, or one that a thread certainly computes.
#include "analysis/Check.h"
#include "analysis/kernels/IndexedAccess.h"
#include "analysis/kernels/Launches.h"
#include "dialects/Diagnostics.h"
#include "strings/Text.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Interfaces/FunctionInterfaces.h"

using namespace mlir;

namespace heddle {
namespace {

std::optional<Diagnostic> judge(Operation *op, const IndexedAccess &access, ValueAnalysis &values,
                                const CheckContext &context) {
  std::vector<Samples> indices = access.indices(values);
  for (auto [dimension, index] : llvm::enumerate(indices)) {
    Samples extent = index.isExact() ? values.extentOf(access.source, dimension) : Samples();
    if (!extent.isExact() || !extent.isUniform())
      continue;
    auto isOutside = [size = extent[0]](int64_t at) { return at < 0 || at >= size; };
    if (llvm::none_of(index.values, isOutside))
      continue;
    Reach reach = values.reach(op->getBlock());
    bool isConstant = !access.map && matchPattern(access.operands[dimension], m_Constant());
    auto threads = reach.threads.set_bits();
    auto thread = llvm::find_if(threads, [&](unsigned each) { return isOutside(index[each]); });
    if (thread == threads.end() || !(reach.isCertain || isConstant))
      continue;
    return Diagnostic{reach.isCertain ? Severity::Error : Severity::Warning, Code::OutOfBounds,
                      concat("index ", index[*thread], " is out of bounds for ",
                             indices.size() > 1 ? concat("dimension ", dimension, " of ") : "",
                             printed(access.source.getType()), ", which has ",
                             counted(extent[0], "element"),
                             index.isUniform() ? "" : ", in " + describeThread(values, *thread)),
                      access.map ? sourceRange(op->getLoc())
                                 : context.rangeOfOperand(op, access.operands[dimension])};
  }
  return std::nullopt;
}

void checkBounds(Operation *root, const CheckContext &context) {
  if (root->getNumRegions() == 0 || !isa<FunctionOpInterface, gpu::LaunchOp>(root))
    return;
  std::vector<std::pair<Operation *, IndexedAccess>> accesses;
  walkOwnOps(root, [&](Operation *op) {
    // MLIR leaves it to the target what a vector access does out of bounds.
    if (std::optional<IndexedAccess> access = indexedAccessOf(op);
        access && !isa<vector::LoadOp, vector::StoreOp>(op))
      accesses.emplace_back(op, std::move(*access));
  });
  if (accesses.empty())
    return;
  std::vector<KnownLaunch> launches{{root}};
  if (isKernelOp(root))
    launches = launchesOf(root, context.document, context.unit);
  for (const KnownLaunch &launch : launches)
    for (Moment moment : {Moment::First, Moment::Last}) {
      ValueAnalysis values(launch, context.document.target(root), moment);
      std::erase_if(accesses, [&](const auto &entry) {
        std::optional<Diagnostic> found = judge(entry.first, entry.second, values, context);
        if (found)
          context.report(std::move(*found));
        return found.has_value();
      });
    }
}

CheckRegistration registration(checkBounds);

} // namespace
} // namespace heddle
