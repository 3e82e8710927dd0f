#include "lowering/matrix/CheckIntrinsics.h"

#include "dialects/Diagnostics.h"
#include "hardware/IntrinsicSearch.h"
#include "lowering/Passes.h"
#include "lowering/matrix/RecognizeIntrinsic.h"
#include "strings/Text.h"

#include "mlir/Dialect/AMDGPU/IR/AMDGPUDialect.h"

using namespace mlir;

namespace heddle {
namespace {

bool hasFamily(const Target &target, Family family) {
  return llvm::any_of(allIntrinsics(), [&](const Intrinsic &entry) {
    return entry.family == family && entry.runsOn(target);
  });
}

/// For the forms outside the catalogue, as far as their names tell.
bool mayHaveUncatalogued(const Target &target, Operation *op, Family family) {
  if (!hasFamily(target, family))
    return false;
  StringRef name = op->getName().getStringRef();
  if (name.contains("sparse_mfma") || name.contains("smfmac"))
    return target.generation >= 0x942;
  if (name.contains("block_scale") && family != Family::Tcgen05Mma)
    return hasFamily(target, Family::ScaledMmaSync);
  if (name.contains("mma.sp."))
    return target.generation >= 80;
  if (family == Family::Ldmatrix || family == Family::Stmatrix)
    return target.generation >= 100 && target.isArchitectureSpecific();
  if (auto mfma = dyn_cast<amdgpu::MFMAOp>(op)) {
    // CDNA3 dropped the instructions that take bf16 in pairs.
    auto input = dyn_cast<VectorType>(mfma.getSourceA().getType());
    if (input && input.getElementType().isBF16() && input.getNumElements() == 2)
      return target.generation < 0x942;
  }
  return true;
}

std::string problemOf(Operation *op, const MatrixRequest &request, const Target &target) {
  if (const Intrinsic *intrinsic = request.intrinsic)
    return intrinsic->runsOn(target) ? "" : explainMissingIntrinsic(*intrinsic, target);
  std::string name = op->getName().getStringRef().str();
  if (!request.signature)
    return mayHaveUncatalogued(target, op, request.family)
               ? ""
               : concat(target.name, " does not have this form of '", name, "'");

  const auto &[m, n, k, a, b, c] = *request.signature;
  if (const Intrinsic *meant = lookUpIntrinsic(request.family, *request.signature))
    return concat("the operands of this '", name, "' do not fit ", meant->name,
                  ", in which each of ", meant->subgroupSize, " lanes holds ", meant->a().length(),
                  " of A, ", meant->b().length(), " of B and ", meant->c().length(), " of C",
                  meant->note.empty() ? "" : ". ", meant->note);
  return concat("no GPU has a ", m, "x", n, "x", k, " '", name, "' of ", typeName(a), " and ",
                typeName(b), " into ", typeName(c), suggestMmas(target, *request.signature));
}

} // namespace

LogicalResult checkIntrinsic(Operation *op, const Target &target) {
  std::optional<MatrixRequest> request = recognizeMatrixOp(op, &target);
  std::string problem = request ? problemOf(op, *request, target) : "";
  if (problem.empty())
    return success();
  return heddle::emitError(op->getLoc(), Code::IntrinsicTarget) << problem;
}

LogicalResult checkIntrinsics(Operation *root, const Target &target) {
  bool allFine = true;
  root->walk([&](Operation *op) { allFine &= succeeded(checkIntrinsic(op, target)); });
  return success(allFine);
}

const NamedPass kCheckIntrinsics("check-intrinsics",
                                 "Report the matrix instructions that the target does not have",
                                 checkIntrinsics, NamedPass::kOnlyChecks);

} // namespace heddle
