#include "lowering/Passes.h"

#include "dialects/Diagnostics.h"
#include "dialects/observe/Observe.h"
#include "dialects/ptx/PtxDialect.h"
#include "dialects/tile/Tile.h"
#include "hardware/Target.h"

#include "mlir/Dialect/AMDGPU/IR/AMDGPUDialect.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/LLVMIR/ROCDLDialect.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace heddle {
namespace {

std::string defaultTarget;

class FunctionPass : public PassWrapper<FunctionPass, OperationPass<ModuleOp>> {
public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(FunctionPass)

  explicit FunctionPass(const NamedPass &pass) : pass(pass) {
    if (pass.runFor)
      targetName.emplace(*this, "target", llvm::cl::desc("As for --target"),
                         llvm::cl::init(defaultTarget.empty() ? "sm_90a" : defaultTarget));
  }
  FunctionPass(const FunctionPass &other) : FunctionPass(other.pass) {}

  StringRef getName() const override { return pass.name; }
  StringRef getArgument() const override { return pass.name; }
  StringRef getDescription() const override { return pass.summary; }
  void getDependentDialects(DialectRegistry &registry) const override {
    if (pass.effect == NamedPass::kChanges)
      insertLoweringDialects(registry);
  }

  void runOnOperation() override {
    if (failed(runOn(getOperation())))
      signalPassFailure();
    if (pass.effect == NamedPass::kOnlyChecks)
      markAllAnalysesPreserved();
  }

  std::optional<Option<std::string>> targetName;

private:
  LogicalResult runOn(ModuleOp program) {
    if (!targetName)
      return pass.run(program);
    if (const Target *target = lookUpTarget(targetName->getValue()))
      return pass.runFor(program, *target);
    return emitError(program.getLoc(), Code::UnknownName)
           << "there is no target '" << targetName->getValue() << "'";
  }

  const NamedPass &pass;
};

} // namespace

std::unique_ptr<Pass> NamedPass::create(const Target *target) const {
  auto pass = std::make_unique<FunctionPass>(*this);
  if (target && pass->targetName)
    *pass->targetName = target->name;
  return pass;
}

void NamedPass::setDefaultTarget(StringRef name) { defaultTarget = name; }

std::vector<const NamedPass *> &NamedPass::all() {
  static std::vector<const NamedPass *> passes;
  return passes;
}

void loadLoweringDialects(MLIRContext &context) {
  DialectRegistry registry;
  insertLoweringDialects(registry);
  for (StringRef dialect : registry.getDialectNames())
    context.getOrLoadDialect(dialect);
}

void insertLoweringDialects(DialectRegistry &registry) {
  registry.insert<affine::AffineDialect, amdgpu::AMDGPUDialect, arith::ArithDialect,
                  bufferization::BufferizationDialect, cf::ControlFlowDialect, gpu::GPUDialect,
                  linalg::LinalgDialect, LLVM::LLVMDialect, math::MathDialect,
                  memref::MemRefDialect, nvgpu::NVGPUDialect, NVVM::NVVMDialect, ptx::PtxDialect,
                  ROCDL::ROCDLDialect, scf::SCFDialect, observe::ObserveDialect,
                  tensor::TensorDialect, tile::TileDialect, ub::UBDialect, vector::VectorDialect>();
}

} // namespace heddle
