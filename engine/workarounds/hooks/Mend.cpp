#include "workarounds/hooks/Mend.h"

#include "dialects/Diagnostics.h"
#include "dialects/gpu/NewerOps.h"
#include "lowering/gpu/Expansions.h"
#include "lowering/gpu/MapParallel.h"
#include "workarounds/Protected.h"
#include "workarounds/hooks/Steps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Pass/PassManager.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace heddle {
namespace {

void mapReductions(const UpstreamPass &pass) {
  MLIRContext *context = pass.op->getContext();
  context->loadDialect<arith::ArithDialect, gpu::GPUDialect, memref::MemRefDialect>();
  DiagnosticCollector(context, Code::Unsupported).require(mapParallelReductions(pass.op));
}

struct Mending {
  StringRef pass;
  void (*step)(const UpstreamPass &) = nullptr;
  /// It runs on a gpu.module.
  bool takesKernels = false;
  bool replacesPass = false;
};

/// Those with no step only have to be spared constant memory, like the others.
constexpr Mending kMendings[] = {
    {"convert-amdgpu-to-rocdl", checkChipset},
    {"convert-func-to-llvm"},
    {"convert-gpu-to-llvm-spv"},
    {"convert-gpu-to-nvvm", prepareForNvvm, /*takesKernels=*/true},
    {"convert-gpu-to-rocdl", prepareForRocdl, /*takesKernels=*/true},
    {"convert-gpu-to-spirv", prepareForSpirv},
    {"convert-nvgpu-to-nvvm", unstructureMatrixLoops},
    {"convert-parallel-loops-to-gpu", mapReductions},
    {"convert-to-llvm"},
    {"finalize-memref-to-llvm"},
    {"gpu-module-to-binary", serializeModules, /*takesKernels=*/false, /*replacesPass=*/true},
    {"gpu-to-llvm", prepareHostOps},
};

std::string optionsOf(Pass &pass) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  pass.printAsTextualPipeline(stream);
  StringRef options = StringRef(text).split('{').second;
  options.consume_back("}");
  return options.str();
}

/// The pass manager asks whether a pass has failed only after running it, so it runs on nothing.
void runAsFailed(Pass &pass, Operation *op, function_ref<void()> run) {
  (pass.*&OpenPass::signalPassFailure)();
  if (isa<ModuleOp, gpu::GPUModuleOp>(op))
    op->getRegion(0).front().clear();
  run();
}

/// These passes can crash on kernels that are already in the LLVM dialect.
bool hasNothingToDo(const Pass &pass, Operation *op) {
  auto kernels = dyn_cast<gpu::GPUModuleOp>(op);
  return kernels && pass.getArgument().starts_with("xegpu-") &&
         llvm::all_of(kernels.getOps(), [](Operation &symbol) {
           return isa_and_nonnull<LLVM::LLVMDialect>(symbol.getDialect());
         });
}

bool usesConstantSpace(Operation *op) {
  bool isUsed = false;
  AttrTypeReplacer looker;
  looker.addReplacement([&](ConstantSpaceAttr space) -> Attribute {
    isUsed = true;
    return space;
  });
  looker.recursivelyReplaceElementsIn(op, true, false, true);
  return isUsed;
}

struct MendPass : PassWrapper<MendPass, OperationPass<>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(MendPass)
  explicit MendPass(const Mending &mending) : mending(mending) {}
  MendPass(const MendPass &other) : PassWrapper(other), mending(other.mending) {}

  StringRef getArgument() const override { return argument; }
  StringRef getDescription() const override {
    return "Rewrite what upstream's pass of that name gets wrong; it runs by itself before that";
  }

  void runOnOperation() override try {
    Operation *op = getOperation(), *program = op;
    while (program->getParentOp())
      program = program->getParentOp();
    if (usesConstantSpace(op) && failed(removeConstantSpace(program)))
      return signalPassFailure();
    if (mending.step)
      mending.step({op, options});
  } catch (const Error &error) {
    (void)report(error, getOperation()->getLoc());
    signalPassFailure();
  }

  bool canScheduleOn(RegisteredOperationName name) const override {
    return !mending.takesKernels || name.getTypeID() == TypeID::get<gpu::GPUModuleOp>();
  }

  const Mending &mending;
  std::string argument = "mend-" + mending.pass.str();
  Option<std::string> options{*this, "options", llvm::cl::desc("Those of upstream's pass")};
};

const bool isRegistered = [] {
  for (const Mending &mending : kMendings)
    registerPass([&mending] { return std::make_unique<MendPass>(mending); });
  return true;
}();

} // namespace

LogicalResult report(const Error &error, Location fallback) {
  for (const Diagnostic &diagnostic : error.diagnostics()) {
    const auto &[file, begin, end] = diagnostic.range;
    Location place = begin.line == 0
                         ? fallback
                         : FileLineColRange::get(fallback.getContext(), file, begin.line,
                                                 begin.column, end.line, end.column);
    if (diagnostic.severity == Severity::Error)
      emitError(place, diagnostic.code) << diagnostic.message;
  }
  return failure();
}

StringRef UpstreamPass::option(StringRef name) const {
  for (StringRef setting : llvm::split(options, ' '))
    if (auto [key, value] = setting.split('='); key == name)
      return value;
  return {};
}

Target targetOfChip(StringRef chip) {
  if (const Target *known = lookUpTarget(chip))
    return *known;
  bool isNvidia = chip.starts_with("sm_");
  int generation = 0;
  chip.drop_front(std::min<size_t>(3, chip.size())).consumeInteger(isNvidia ? 10 : 16, generation);
  if (const Target *older = targetOfComputeCapability(generation / 10, generation % 10);
      isNvidia && older)
    return *older;
  Target target = findTarget(isNvidia              ? "sm_75"
                             : generation < 0x1000 ? "gfx908"
                             : generation < 0x1200 ? "gfx1100"
                             : generation < 0x1250 ? "gfx1201"
                                                   : "gfx1250");
  target.name = chip;
  target.generation = generation;
  return target;
}

void runMended(const Pass &constantPass, Operation *op, function_ref<void()> run) {
  // An action shows its pass as a constant, but this runs in that pass's place.
  auto &pass = const_cast<Pass &>(constantPass);
  if (hasNothingToDo(pass, op))
    return;
  const Mending *mending = std::ranges::find(kMendings, pass.getArgument(), &Mending::pass);
  if (mending == std::end(kMendings))
    return run();
  auto mend = std::make_unique<MendPass>(*mending);
  mend->options = optionsOf(pass);
  PassManager before(op->getName());
  before.enableVerifier(false);
  before.addPass(std::move(mend));
  if (failed(before.run(op)))
    runAsFailed(pass, op, run);
  else if (!mending->replacesPass)
    run();
}

} // namespace heddle
