// gpu-lower-to-rocdl-pipeline, which upstream added after MLIR 22. Its kernels go through Heddle's
// own back end, so it needs no ROCm; its host code calls upstream's run-time wrappers.
#include "backends/amd/Amd.h"
#include "lowering/Pipeline.h"
#include "lowering/gpu/NamedPass.h"

#include "mlir/Pass/PassRegistry.h"

using namespace mlir;

namespace heddle {
namespace {

struct CompileToBinary : TargetedPass<CompileToBinary> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(CompileToBinary)
  static constexpr StringLiteral argument = "gpu-compile-for-amd";
  static constexpr StringLiteral summary = "Replace each thread-level gpu.module by a gpu.binary";

  CompileToBinary() = default;
  CompileToBinary(const CompileToBinary &other) : TargetedPass(other) {}

  void getDependentDialects(DialectRegistry &registry) const override {
    registry.insert<affine::AffineDialect, cf::ControlFlowDialect, math::MathDialect,
                    memref::MemRefDialect, ROCDL::ROCDLDialect, scf::SCFDialect,
                    vector::VectorDialect>();
  }

  LogicalResult runFor(ModuleOp program, const Target &target) {
    if (!target.isAmd() || !llvm::is_contained({"isa", "bin", "fatbin"}, format.getValue()))
      return emitError(program.getLoc(), Code::Pass)
             << "the chip has to be one of AMD's, and the format isa, bin or fatbin";
    for (auto kernels : llvm::make_early_inc_range(program.getOps<gpu::GPUModuleOp>())) {
      try {
        replace(kernels, target);
      } catch (const Error &error) {
        return emitError(kernels.getLoc(), error.diagnostics().front().code) << error.what();
      }
    }
    return success();
  }

  void replace(gpu::GPUModuleOp kernels, const Target &target) {
    AmdCode compiled = compileForAmd(kernels, target);
    if (!compiled.messages.empty())
      throw Error(Code::Unsupported, "a gpu.binary for AMD cannot print or assert");
    bool isText = format == "isa";
    OpBuilder builder(kernels);
    auto object = builder.getAttr<gpu::ObjectAttr>(
        ROCDL::ROCDLTargetAttr::get(&getContext(), 3, "amdgcn-amd-amdhsa", target.name),
        isText ? gpu::CompilationTarget::Assembly : gpu::CompilationTarget::Binary,
        builder.getStringAttr(isText ? compiled.code.assembly()
                                     : linkHsaco(compiled.code.object())),
        DictionaryAttr(), gpu::KernelTableAttr());
    gpu::BinaryOp::create(builder, kernels.getLoc(), kernels.getName(), Attribute(),
                          builder.getArrayAttr(object));
    kernels.erase();
  }

  Option<std::string> format{*this, "format", llvm::cl::desc("isa, or bin for an HSACO"),
                             llvm::cl::init("bin")};
};

struct Options : PassPipelineOptions<Options> {
  Option<std::string> chip{*this, "chip", llvm::cl::desc("The AMD target"),
                           llvm::cl::init("gfx942")};
  Option<std::string> format{*this, "binary-format", llvm::cl::desc("isa, bin or fatbin"),
                             llvm::cl::init("fatbin")};
};

LogicalResult buildRocdlPipeline(OpPassManager &passes, StringRef text,
                                 function_ref<LogicalResult(const Twine &)> refuse) {
  std::unique_ptr<Options> options = Options::createFromString(text);
  if (!options)
    return failure();
  const Target *target = lookUpTarget(options->chip.getValue());
  if (!target || !target->isAmd())
    return refuse("'" + options->chip.getValue() + "' is not one of Heddle's AMD targets");
  buildPipeline(passes, *target, Level::Threads);
  return parsePassPipeline(
      llvm::formatv("gpu-compile-for-amd{{target={0} format={1}}, func.func(gpu-async-region),"
                    "convert-linalg-to-loops, convert-vector-to-scf, expand-strided-metadata,"
                    "lower-affine, convert-scf-to-cf, gpu-to-llvm, convert-to-llvm,"
                    "reconcile-unrealized-casts",
                    target->name, options->format.getValue())
          .str(),
      passes);
}

const bool isRegistered = [] {
  PassRegistration<CompileToBinary>();
  registerPassPipeline(
      "gpu-lower-to-rocdl-pipeline",
      "Compile kernels for an AMD chip, and lower host code to the LLVM dialect",
      buildRocdlPipeline,
      [](function_ref<void(const detail::PassOptions &)> show) { show(Options()); });
  return true;
}();

} // namespace
} // namespace heddle
