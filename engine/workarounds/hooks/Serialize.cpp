// gpu-module-to-binary. Upstream's serializers still make the code. They are given what a vendor's
// libraries would define, and Heddle takes the last step where they would look for a tool.
#include "backends/amd/Amd.h"
#include "backends/amd/DeviceLibrary.h"
#include "backends/llvm/Expansions.h"
#include "backends/nvidia/Nvidia.h"
#include "backends/xe/Xe.h"
#include "dialects/Diagnostics.h"
#include "lowering/gpu/VendorOps.h"
#include "lowering/matrix/CheckIntrinsics.h"
#include "strings/Text.h"
#include "workarounds/AmdCodegen.h"
#include "workarounds/PtxasFaults.h"
#include "workarounds/hooks/Steps.h"

#include "mlir/Dialect/LLVMIR/XeVMDialect.h"
#include "mlir/Dialect/SPIRV/IR/SPIRVOps.h"
#include "mlir/Dialect/SPIRV/IR/TargetAndABI.h"
#include "mlir/Dialect/SPIRV/Transforms/Passes.h"
#include "mlir/Target/LLVM/NVVM/Utils.h"
#include "mlir/Target/LLVM/ROCDL/Utils.h"

#include "llvm/ADT/StringSwitch.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/Program.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/TargetParser/TargetParser.h"

using namespace mlir;
using Format = gpu::CompilationTarget;

namespace heddle {
namespace {

struct Options : PassPipelineOptions<Options> {
  Option<std::string> toolkit{*this, "toolkit"}, tools{*this, "opts"}, format{*this, "format"},
      section{*this, "section"};
  ListOption<std::string> libraries{*this, "l"};
};

Format formatNamed(StringRef name) {
  auto format = llvm::StringSwitch<std::optional<Format>>(name)
                    .Cases({"offloading", "llvm"}, Format::Offload)
                    .Cases({"assembly", "isa"}, Format::Assembly)
                    .Cases({"binary", "bin"}, Format::Binary)
                    .Cases({"fatbinary", "fatbin"}, Format::Fatbin)
                    .Default(std::nullopt);
  if (!format)
    throw Error(Code::Pass, concat("there is no format '", name.str(),
                                   "'; the formats are llvm, isa, bin and fatbin"));
  return *format;
}

/// LLVM ends the process if the PTX version is older than the chip, as upstream's default often is.
NVVM::NVVMTargetAttr withUsablePtxVersion(NVVM::NVVMTargetAttr target, gpu::GPUModuleOp kernels) {
  constexpr int kUpstreamsDefault = 60;
  constexpr std::pair<int, int> kOldestForChip[] = {{72, 61},  {75, 63},  {80, 70},  {86, 71},
                                                    {87, 74},  {88, 90},  {89, 78},  {100, 86},
                                                    {103, 88}, {110, 90}, {120, 87}, {121, 88}};
  int generation = 0, given = 0, needed = 0;
  StringRef suffix = target.getChip().substr(3);
  suffix.consumeInteger(10, generation);
  for (auto [chip, version] : kOldestForChip)
    needed = chip <= generation ? version : needed;
  needed = std::max(needed, suffix == "f" ? 88 : suffix == "a" ? 80 : 0);
  kernels.walk([&](LLVM::CallIntrinsicOp call) {
    if (call.getIntrin() == "llvm.nvvm.activemask")
      needed = std::max(needed, 62);
  });
  std::vector<std::string> features;
  for (StringRef feature : llvm::split(target.getFeatures(), ','))
    if (feature.consume_front("+ptx"))
      feature.consumeInteger(10, given);
    else if (!feature.empty())
      features.push_back(feature.str());
  if (given >= needed)
    return target;
  // Where nobody chose one, take one that has all the chip's instructions.
  if (given <= kUpstreamsDefault)
    needed = std::max(needed, targetOfChip(target.getChip()).ptxVersion);
  features.push_back(concat("+ptx", needed));
  return NVVM::NVVMTargetAttr::get(target.getContext(), target.getO(), target.getTriple(),
                                   target.getChip(), heddle::join(features, ","), target.getFlags(),
                                   target.getLink(), target.getVerifyTarget());
}

/// Upstream runs NVIDIA's tools, with the user's options, only on what it makes of an LLVM module.
/// This makes the module one that compiles to `ptx`.
void holdOnly(StringRef ptx, llvm::Module &module) {
  module.dropAllReferences();
  for (llvm::GlobalValue &global : llvm::make_early_inc_range(module.global_values())) {
    global.removeDeadConstantUsers();
    global.eraseFromParent();
  }
  for (llvm::NamedMDNode &metadata : llvm::make_early_inc_range(module.named_metadata()))
    if (&metadata != module.getModuleFlagsMetadata())
      metadata.eraseFromParent();
  // LLVM writes the header again.
  module.setModuleInlineAsm(ptx.split(".address_size").second.split('\n').second);
}

class RocdlSerializer : public ROCDL::SerializeGPUModuleBase {
public:
  RocdlSerializer(gpu::GPUModuleOp kernels, ROCDL::ROCDLTargetAttr target,
                  const gpu::TargetOptions &options)
      : SerializeGPUModuleBase(*kernels, target, options), options(options) {}

private:
  void handleModulePreLink(llvm::Module &module) override {
    linkPortableMath(module);
    if (getTarget().getAbi() >= "500")
      defineAmdDeviceLibrary(module);
    SerializeGPUModuleBase::handleModulePreLink(module);
  }

  LogicalResult optimizeModule(llvm::Module &module, int level) override {
    auto machine = getOrCreateTargetMachine();
    if (failed(machine))
      return failure();
    (*machine)->setOptLevel(*llvm::CodeGenOpt::getLevel(level));
    llvm::PassInstrumentationCallbacks callbacks;
    postponeAllocaPromotion(callbacks);
    optimize(module, **machine, level, &callbacks);
    shieldFromAmdCodegen(module);
    return success();
  }

  FailureOr<SmallVector<char, 0>> moduleToObject(llvm::Module &module) override {
    return moduleToObjectImpl(options, module);
  }

  FailureOr<SmallVector<char, 0>> compileToBinary(StringRef isa) override {
    auto object =
        ROCDL::assembleIsa(isa, triple, chip, features, [&] { return getOperation().emitError(); });
    if (failed(object))
      return failure();
    try {
      std::string linked = linkHsaco({object->begin(), object->end()});
      return SmallVector<char, 0>(linked.begin(), linked.end());
    } catch (const Error &error) {
      return report(error, getOperation().getLoc());
    }
  }

  const gpu::TargetOptions &options;
};

class Serializer {
public:
  Serializer(gpu::GPUModuleOp source, const Options &options)
      : source(source), holder(cloneKernels(source)),
        kernels(cast<gpu::GPUModuleOp>(holder->getBody()->front())), options(options),
        format(formatNamed(options.format)) {}

  Attribute objectFor(NVVM::NVVMTargetAttr target) {
    // Volta has wmma, and forms of mma.sync that the catalogue leaves out.
    if (Target chip = targetOfChip(target.getChip()); chip.generation / 5 != 70 / 5)
      diagnostics.require(checkIntrinsics(kernels, chip));
    if (const Target *chip = lookUpTarget(target.getChip()))
      diagnostics.require(checkVendorOps(kernels, *chip));
    target = withUsablePtxVersion(target, kernels);
    supplyMath(kernels, {.vendorFunctions = linksNothing(target.getLink())});
    if (format == Format::Offload)
      return wrap(target, serialize(target, format, linkPortableMath), format);
    std::string ptx = avoidPtxasFaults(serialize(target, Format::Assembly, linkPortableMath));
    if (format == Format::Assembly)
      return wrap(target, ptx, format);
    if (hasTool("ptxas") || !NVVM::getCUDAToolkitPath().empty())
      return wrap(target,
                  serialize(target, format, [&](llvm::Module &module) { holdOnly(ptx, module); }),
                  format);
    if (format == Format::Binary)
      return wrap(target, assembleCubin(ptx, target.getChip()), format);
    warning = "ptxas is not on the PATH, so the binary holds only PTX, which the driver compiles";
    return wrap(target, ptx, Format::Assembly);
  }

  Attribute objectFor(ROCDL::ROCDLTargetAttr target) {
    if (llvm::AMDGPU::parseArchAMDGCN(target.getChip()) == llvm::AMDGPU::GK_NONE)
      throw Error(Code::Pass, concat("LLVM knows no AMD chip '", target.getChip().str(), "'"));
    if (const Target *chip = lookUpTarget(target.getChip()))
      diagnostics.require(checkIntrinsics(kernels, *chip));
    diagnostics.require(checkVendorOps(kernels, targetOfChip(target.getChip())));
    supplyMath(kernels,
               {.vendorFunctions = linksNothing(target.getLink()), .narrowExpAndLog = false});
    RocdlSerializer::init();
    gpu::TargetOptions chosen = targetOptions(format);
    return wrap(target, require(RocdlSerializer(kernels, target, chosen).run()), format);
  }

  Attribute objectFor(xevm::XeVMTargetAttr target) {
    if (format < Format::Binary || hasTool("ocloc"))
      return wrap(target, serialize(target, format), format);
    warning = "ocloc is not on the PATH, so the binary holds SPIR-V, which the driver compiles";
    return wrap(target, translateForXe(kernels).object(), Format::Assembly);
  }

  /// convert-gpu-to-spirv may have left its module beside the gpu.module, and unfinished.
  Attribute objectFor(spirv::TargetEnvAttr target) {
    if (kernels.getOps<spirv::ModuleOp>().empty())
      if (auto beside = SymbolTable::lookupNearestSymbolFrom<spirv::ModuleOp>(
              source->getParentOp(),
              StringAttr::get(source.getContext(), "__spv__" + source.getName()))) {
        beside->moveBefore(source.getBody(), source.getBody()->end());
        kernels.push_back(beside->clone());
      }
    for (auto module : kernels.getOps<spirv::ModuleOp>()) {
      if (module.getVceTriple())
        continue;
      module->setAttr(spirv::getTargetEnvAttrName(), target);
      runPass(module, spirv::createSPIRVLowerABIAttributesPass());
      runPass(module, spirv::createSPIRVUpdateVCEPass());
    }
    return wrap(target, serialize(target, format), format);
  }

  Attribute objectFor(Attribute target) { return wrap(target, serialize(target, format), format); }

  std::string warning;

private:
  bool hasTool(StringRef name) const {
    return !options.toolkit.empty() || bool(llvm::sys::findProgramByName(name));
  }

  /// A library that the user names may be the vendor's.
  bool linksNothing(ArrayAttr linked) const {
    return options.toolkit.empty() && options.libraries.empty() && (!linked || linked.empty());
  }

  gpu::TargetOptions targetOptions(Format as, function_ref<void(llvm::Module &)> complete = {}) {
    SmallVector<Attribute> libraries;
    for (const std::string &path : options.libraries)
      libraries.push_back(StringAttr::get(kernels.getContext(), path));
    return {options.toolkit, libraries, options.tools, options.section, as, {}, complete};
  }

  std::string serialize(Attribute target, Format as,
                        function_ref<void(llvm::Module &)> complete = {}) {
    return require(cast<gpu::TargetAttrInterface>(target).serializeToObject(
        kernels, targetOptions(as, complete)));
  }

  std::string require(const std::optional<SmallVector<char, 0>> &bytes) {
    diagnostics.require(success(bytes.has_value()));
    return {bytes->begin(), bytes->end()};
  }

  Attribute wrap(Attribute target, StringRef bytes, Format as) {
    Attribute object = cast<gpu::TargetAttrInterface>(target).createObject(
        kernels, {bytes.begin(), bytes.end()}, targetOptions(as));
    diagnostics.require(success(bool(object)));
    return object;
  }

  gpu::GPUModuleOp source;
  OwningOpRef<ModuleOp> holder;
  gpu::GPUModuleOp kernels;
  const Options &options;
  Format format;
  DiagnosticCollector diagnostics{kernels.getContext(), Code::Pass};
};

} // namespace

void serializeModules(const UpstreamPass &pass) {
  Options options;
  if (failed(options.parseFromString(pass.options)))
    throw Error(Code::Pass, "gpu-module-to-binary cannot read its options");
  SmallVector<gpu::GPUModuleOp> modules;
  for (Region &region : pass.op->getRegions())
    llvm::append_range(modules, region.getOps<gpu::GPUModuleOp>());
  std::string warning;
  for (gpu::GPUModuleOp module : modules) {
    if (!module.getTargetsAttr() || module.getTargetsAttr().empty())
      throw Error(Code::Pass,
                  "the gpu.module has no target; a pass such as nvvm-attach-target adds one",
                  sourceRange(module.getLoc()));
    SmallVector<Attribute> objects;
    for (Attribute target : module.getTargetsAttr()) {
      Serializer serializer(module, options);
      objects.push_back(
          TypeSwitch<Attribute, Attribute>(target)
              .Case<NVVM::NVVMTargetAttr, ROCDL::ROCDLTargetAttr, xevm::XeVMTargetAttr,
                    spirv::TargetEnvAttr>([&](auto typed) { return serializer.objectFor(typed); })
              .Default([&](Attribute other) { return serializer.objectFor(other); }));
      warning = serializer.warning.empty() ? warning : serializer.warning;
    }
    OpBuilder builder(module);
    gpu::BinaryOp::create(builder, module.getLoc(), module.getName(),
                          module.getOffloadingHandlerAttr(), builder.getArrayAttr(objects));
    module.erase();
  }
  if (!warning.empty())
    emitWarning(pass.op->getLoc(), Code::Pass) << warning;
}

} // namespace heddle
