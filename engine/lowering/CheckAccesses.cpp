#include "lowering/CheckAccesses.h"

#include "dialects/Diagnostics.h"
#include "lowering/Passes.h"

#include "mlir/Dialect/AMDGPU/IR/AMDGPUDialect.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace heddle {
namespace {

LogicalResult checkIndexCount(Operation *op, Value memory, ValueRange indices) {
  auto type = dyn_cast<MemRefType>(memory.getType());
  if (!type || type.getRank() == indices.size())
    return success();
  return emitError(op->getLoc(), Code::InvalidIr)
         << "'" << op->getName() << "' needs one index for each dimension of " << type
         << ", but has " << indices.size();
}

LogicalResult checkAlignment(Operation *op, std::optional<uint64_t> bytes) {
  // To LLVM, 0 is the type's own.
  if (!bytes.value_or(0) || (llvm::isPowerOf2_64(*bytes) && *bytes <= uint64_t{1} << 32))
    return success();
  return emitError(op->getLoc(), Code::InvalidIr)
         << "an alignment is a power of two, up to 2^32, not " << int64_t(*bytes);
}

} // namespace

LogicalResult checkAccess(Operation *op) {
  return TypeSwitch<Operation *, LogicalResult>(op)
      .Case<gpu::SubgroupMmaLoadMatrixOp, nvgpu::LdMatrixOp>(
          [](auto load) { return checkIndexCount(load, load.getSrcMemref(), load.getIndices()); })
      .Case([](gpu::SubgroupMmaStoreMatrixOp store) {
        return checkIndexCount(store, store.getDstMemref(), store.getIndices());
      })
      .Case([](memref::GenericAtomicRMWOp update) {
        return checkIndexCount(update, update.getMemref(), update.getIndices());
      })
      .Case([](amdgpu::TransposeLoadOp load) {
        return checkIndexCount(load, load.getSrc(), load.getSrcIndices());
      })
      .Case([](amdgpu::GatherToLDSOp copy) {
        return success(succeeded(checkIndexCount(copy, copy.getSrc(), copy.getSrcIndices())) &&
                       succeeded(checkIndexCount(copy, copy.getDst(), copy.getDstIndices())));
      })
      .Case<LLVM::LoadOp, LLVM::StoreOp, LLVM::AtomicRMWOp, LLVM::AtomicCmpXchgOp, LLVM::AllocaOp,
            LLVM::GlobalOp>(
          [](auto access) { return checkAlignment(access, access.getAlignment()); })
      .Default(success());
}

const NamedPass kCheckAccesses("check-accesses",
                               "Refuse wrong numbers of indices, and bad alignments",
                               onEachOp<checkAccess>, NamedPass::kOnlyChecks);

} // namespace heddle
