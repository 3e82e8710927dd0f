#include "lowering/gpu/VendorOps.h"

#include "dialects/Diagnostics.h"
#include "hardware/Target.h"
#include "strings/Text.h"

#include "mlir/Dialect/AMDGPU/IR/AMDGPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/LLVMIR/ROCDLDialect.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace heddle {
namespace {

std::optional<TargetKind> vendorOf(Operation *op) {
  return llvm::StringSwitch<std::optional<TargetKind>>(op->getName().getDialectNamespace())
      .Cases({"nvgpu", "nvvm", "ptx"}, TargetKind::Nvidia)
      .Cases({"amdgpu", "rocdl"}, TargetKind::Amd)
      .Cases({"xegpu", "xevm"}, TargetKind::Xe)
      .Default(std::nullopt);
}

struct Feature {
  /// The start of an op's name. The first entry that matches counts.
  StringRef prefix;
  bool TargetFeatures::*isThere;
  StringRef what;
};

constexpr Feature kFeatures[] = {
    {"gpu.initialize_named_barrier", &TargetFeatures::namedBarriers, "named barriers"},
    {"nvgpu.device_async", &TargetFeatures::cpAsync, "cp.async"},
    {"nvgpu.mbarrier.arrive.expect_tx", &TargetFeatures::tma, "transaction counts"},
    {"nvgpu.mbarrier.try_wait", &TargetFeatures::tma, "mbarrier.try_wait"},
    {"nvgpu.mbarrier", &TargetFeatures::mbarrier, "mbarriers"},
    {"nvgpu.tma", &TargetFeatures::tma, "TMA"},
    {"nvgpu.warpgroup", &TargetFeatures::wgmma, "wgmma"},
    {"nvvm.cluster", &TargetFeatures::clusters, "clusters"},
    {"nvvm.cp.async.bulk", &TargetFeatures::tma, "TMA"},
    {"nvvm.cp.async", &TargetFeatures::cpAsync, "cp.async"},
    {"nvvm.elect", &TargetFeatures::clusters, "elect.sync"},
    {"nvvm.fence.mbarrier", &TargetFeatures::clusters, "clusters"},
    {"nvvm.mapa", &TargetFeatures::clusters, "clusters"},
    {"nvvm.mbarrier.arrive.expect_tx", &TargetFeatures::tma, "transaction counts"},
    {"nvvm.mbarrier.try_wait", &TargetFeatures::tma, "mbarrier.try_wait"},
    {"nvvm.mbarrier", &TargetFeatures::mbarrier, "mbarriers"},
    {"nvvm.read.ptx.sreg.cluster", &TargetFeatures::clusters, "clusters"},
    {"nvvm.setmaxregister", &TargetFeatures::setmaxnreg, "setmaxnreg"},
    {"nvvm.stmatrix", &TargetFeatures::stmatrix, "stmatrix"},
    {"nvvm.tcgen05", &TargetFeatures::tcgen05, "tcgen05"},
    {"nvvm.wgmma", &TargetFeatures::wgmma, "wgmma"},
    {"ptx.red", &TargetFeatures::tma, "vector atomics"},
};

/// Up to two ranges of generations.
struct Chips {
  int first = 0, last = INT_MAX, secondFirst = INT_MAX, secondLast = INT_MAX;
  /// Only their targets that end in `a`.
  bool areSpecific = false;

  bool hold(const Target &target) const {
    int chip = target.generation;
    return ((first <= chip && chip <= last) || (secondFirst <= chip && chip <= secondLast)) &&
           (!areSpecific || target.isArchitectureSpecific());
  }
};

constexpr Chips all, kNone{INT_MAX};
constexpr Chips kBlackwell{.first = 100, .areSpecific = true},
    kWithTcgen05{.first = 100, .last = 109, .areSpecific = true};
constexpr Chips kGfx950{0x950, 0x950}, gfx1250{0x1250}, withFp8{0x940, 0x950, 0x1200};
constexpr Chips kWithPermlane16Swap{0x950, 0x950, 0x1250}, withF64Atomics{0x90a, 0x950, 0x1250};

/// The starts of ops' names. The first that matches counts.
constexpr std::pair<StringRef, Chips> kChipsByName[] = {
    {"amdgpu.scaled_ext_packed_matrix amdgpu.make_ amdgpu.tensor_ rocdl.cluster. rocdl.cvt.scale. "
     "rocdl.cvt.scalef32.pk8 rocdl.cvt.scalef32.pk16 rocdl.cvt.scalef32.sr.pk8 "
     "rocdl.cvt.scalef32.sr.pk16 rocdl.ds.atomic. rocdl.ds.load.tr rocdl.flat.prefetch "
     "rocdl.global.load.async rocdl.global.load.tr4 rocdl.global.load.tr6 rocdl.global.prefetch "
     "rocdl.s.barrier.init rocdl.s.barrier.join rocdl.s.barrier.leave rocdl.s.barrier.signal.var "
     "rocdl.s.get.named rocdl.s.wait.asynccnt rocdl.s.wait.tensorcnt rocdl.s.wakeup rocdl.tanh "
     "rocdl.tensor.",
     gfx1250},
    {"amdgpu.packed_scaled_trunc amdgpu.scaled_ext_packed amdgpu.transpose_load rocdl.cvt.scalef32 "
     "rocdl.ds.read.tr rocdl.permlane32 rocdl.smfmac.f32.16x16x64.bf16 "
     "rocdl.smfmac.f32.16x16x64.f16 rocdl.smfmac.f32.32x32x32.bf16 rocdl.smfmac.f32.32x32x32.f16 "
     "rocdl.smfmac.f32.16x16x128 rocdl.smfmac.i32.16x16x128 rocdl.smfmac.f32.32x32x64 "
     "rocdl.smfmac.i32.32x32x64",
     kGfx950},
    {"rocdl.cvt.pkrtz", all},
    {"amdgpu.ext_packed_fp8 amdgpu.packed_ rocdl.cvt.", withFp8},
    {"amdgpu.permlane_swap rocdl.permlane16", kWithPermlane16Swap},
    {"amdgpu.gather_to_lds rocdl.global.load.lds rocdl.load.to.lds rocdl.raw.ptr.buffer.load.lds",
     {0, 0x10ff}},
    {"rocdl.permlanex16", {0x1000}},
    {"rocdl.s.waitcnt", {0, 0x124f}},
    {"rocdl.s.wait.expcnt", {0x1200, 0x124f}},
    {"rocdl.global.load.tr. rocdl.s.barrier. rocdl.s.get.barrier rocdl.s.wait.", {0x1200}},
    {"rocdl.mfma.f64 rocdl.mfma.f32.4x4x4bf16.1k rocdl.mfma.f32.16x16x4bf16.1k "
     "rocdl.mfma.f32.32x32x4bf16.1k",
     {0x90a, 0x950}},
    {"rocdl.mfma.f32.4x4x2bf16 rocdl.mfma.f32.16x16x2bf16 rocdl.mfma.f32.32x32x2bf16", {0, 0x90c}},

    {"nvvm.convert.f32x4", kWithTcgen05},
    {"nvvm.convert.bf16x2.to. nvvm.convert.f32x2.to.f4 nvvm.convert.f32x2.to.f6 nvvm.convert.f4 "
     "nvvm.convert.f6 nvvm.convert.f8x2.to.bf16",
     kBlackwell},
    {"nvvm.convert.f16x2.to.f8 nvvm.convert.f32x2.to.f8 nvvm.convert.f8", {89}},
    {"nvvm.convert. nvvm.mbarrier.arrive_drop.nocomplete", {80}},
    {"nvvm.fence.proxy. nvvm.fence.sc.cluster nvvm.fence.sync_restrict nvvm.griddepcontrol "
     "nvvm.mbarrier.arrive_drop nvvm.mbarrier.complete_tx nvvm.mbarrier.expect_tx "
     "nvvm.prefetch nvvm.read.ptx.sreg.nclusterid",
     {90}},
    {"nvvm.st.bulk", {100}},
};

Chips chipsWithOp(StringRef name) {
  for (auto [prefixes, chips] : kChipsByName)
    for (StringRef prefix : llvm::split(prefixes, ' '))
      if (name.starts_with(prefix))
        return chips;
  return all;
}

/// By the dpp_ctrl field of the instruction.
Chips chipsWithDpp(int control) {
  bool crossesRows = (control >= 0x130 && control < 0x140) || control == 0x142 || control == 0x143;
  return crossesRows ? Chips{0, 0xfff}
                     : Chips{control >= 0x160   ? 0x1000
                             : control >= 0x150 ? 0x90a
                                                : 0};
}

Chips chipsWithCopyToLds(int64_t bytes) {
  return bytes == 12 || bytes == 16               ? kGfx950
         : bytes == 1 || bytes == 2 || bytes == 4 ? all
                                                  : kNone;
}

Chips chipsWithBufferAtomic(Operation *op) {
  Type type = op->getOperand(0).getType(), element = getElementTypeOrSelf(type);
  if (type.isF64())
    return withF64Atomics;
  if (op->getName().getStringRef().ends_with("fmax"))
    return type.isF32() ? Chips{0x1000} : kNone;
  if (type.isF32())
    return Chips{op->use_empty() ? 0x908 : 0x90a};
  return type == element    ? kNone
         : element.isBF16() ? Chips{0x950, 0x950, 0x1200}
                            : Chips{0x908, 0x950, 0x1200};
}

/// gfx942 has the FNUZ formats, and later chips the OCP's instead.
Chips chipsWithFp8(Type type) {
  return isa<Float8E4M3FNUZType, Float8E5M2FNUZType>(getElementTypeOrSelf(type))
             ? Chips{0x940, 0x942}
             : Chips{0x950, 0x950, 0x1200};
}

/// The index counts the pairs of a 32-bit register.
Chips ifHasPair(Type packed, unsigned index, Chips chips) {
  return 2 * index * getElementTypeOrSelf(packed).getIntOrFloatBitWidth() < 32 ? chips : kNone;
}

bool hasNarrowElements(Value memref) {
  Type element = getElementTypeOrSelf(memref);
  return element.isIntOrFloat() && element.getIntOrFloatBitWidth() < 8;
}

/// What an op's types and attributes ask for, beyond its name.
Chips chipsWithAmdForm(Operation *op) {
  using namespace amdgpu;
  StringRef name = op->getName().getStringRef();
  if (name.starts_with("amdgpu.raw_buffer_") && llvm::any_of(op->getOperands(), [](Value value) {
        return isa<MemRefType>(value.getType()) &&
               (isFatBuffer(value.getType()) || hasNarrowElements(value));
      }))
    return kNone;
  if (name.ends_with("fadd") || name.ends_with("fmax"))
    return chipsWithBufferAtomic(op);
  if (name.ends_with("cmpswap"))
    return llvm::is_contained({32, 64}, DataLayout().getTypeSizeInBits(op->getResultTypes()[0]))
               ? all
               : kNone;
  return TypeSwitch<Operation *, Chips>(op)
      .Case([](ExtPackedFp8Op widen) {
        Type packed = widen.getSource().getType();
        return ifHasPair(packed, widen.getType().isF32() ? 0 : widen.getIndex(),
                         chipsWithFp8(packed));
      })
      .Case<PackedTrunc2xFp8Op, PackedStochRoundFp8Op>(
          [](auto narrow) { return chipsWithFp8(narrow.getType()); })
      .Case([](ScaledExtPackedOp widen) {
        return ifHasPair(widen.getSource().getType(), widen.getIndex(), all);
      })
      .Case([](PackedScaledTruncOp narrow) {
        return ifHasPair(narrow.getType(), narrow.getIndex(), all);
      })
      .Case([](FatRawBufferCastOp cast) {
        return isFatBuffer(cast.getSource().getType()) ||
                       (hasNarrowElements(cast.getSource()) && !cast.getValidBytes())
                   ? kNone
                   : all;
      })
      .Case([](MFMAOp mma) {
        Type input = mma.getSourceA().getType();
        return input.isF64() || input == VectorType::get(4, BFloat16Type::get(input.getContext()))
                   ? Chips{0x90a}
                   : all;
      })
      .Case([](SparseMFMAOp mma) {
        auto dense = cast<VectorType>(mma.getSourceB().getType());
        Chips chips = dense.getElementType().isFloat(8) ? chipsWithFp8(dense) : all;
        if (dense.getNumElements() * dense.getElementTypeBitWidth() > 128)
          chips.first = 0x950;
        return chips;
      })
      .Case([](TransposeLoadOp load) { return hasNarrowElements(load.getSrc()) ? kNone : all; })
      .Case([](PermlaneSwapOp swap) { return swap.getRowLength() == 32 ? kGfx950 : all; })
      .Case([](DPPOp move) {
        using enum DPPPerm;
        return llvm::is_contained(
                   {wave_shl, wave_shr, wave_rol, wave_ror, row_bcast_15, row_bcast_31},
                   move.getKind())
                   ? chipsWithDpp(0x130)
                   : all;
      })
      .Case([](ROCDL::DPPUpdateOp move) { return chipsWithDpp(move.getDppCtrl()); })
      .Case([](GatherToLDSOp copy) {
        auto vector = dyn_cast<VectorType>(copy.getTransferType());
        return chipsWithCopyToLds(
            DataLayout().getTypeSizeInBits(getElementTypeOrSelf(copy.getTransferType())) *
            (vector ? vector.getNumElements() : 1) / 8);
      })
      .Case<ROCDL::LoadToLDSOp, ROCDL::GlobalLoadLDSOp>(
          [](auto copy) { return chipsWithCopyToLds(copy.getSize()); })
      .Case([](MemoryCounterWaitOp wait) { return wait.getTensor() ? gfx1250 : all; })
      .Case([](ROCDL::BallotOp ballot) {
        return ballot.getType().isInteger(32) ? Chips{0x1000} : all;
      })
      .Case([](ROCDL::FMed3Op median) {
        return median.getType().isF32() || median.getType().isF16() ? all : kNone;
      })
      .Default([&](Operation *) {
        bool takesDoubles = name == "rocdl.rcp" || name == "rocdl.sqrt";
        if (!takesDoubles &&
            !llvm::is_contained<StringRef>(
                {"rocdl.sin", "rocdl.cos", "rocdl.exp2", "rocdl.log", "rocdl.tanh"}, name))
          return all;
        Type type = op->getResultTypes()[0];
        return type.isBF16() ? gfx1250 : type.isF64() && !takesDoubles ? kNone : all;
      });
}

Chips chipsWithNvidiaForm(Operation *op) {
  using namespace NVVM;
  StringRef name = op->getName().getStringRef();
  auto scope = op->getAttrOfType<MemScopeKindAttr>("scope");
  auto relaxed = op->getAttrOfType<BoolAttr>("relaxed");
  if ((scope && scope.getValue() == MemScopeKind::CLUSTER) || (relaxed && relaxed.getValue()) ||
      llvm::any_of(op->getOperandTypes(), [](Type type) {
        auto pointer = dyn_cast<LLVM::LLVMPointerType>(type);
        return pointer && pointer.getAddressSpace() == unsigned(NVVMMemorySpace::SharedCluster);
      }))
    if (!name.starts_with("nvvm.cp.async.bulk"))
      return {90};
  if (auto mode = op->getAttrOfType<TMALoadModeAttr>("mode");
      mode && mode.getValue() > TMALoadMode::IM2COL)
    return kWithTcgen05;
  if (auto mode = op->getAttrOfType<TMAStoreModeAttr>("mode");
      mode && mode.getValue() > TMAStoreMode::IM2COL)
    return kWithTcgen05;
  // Saturation came with PTX 8.1, which the targets before sm_89 do not ask of their drivers.
  auto saturates = [](auto convert) { return convert.getSat() == SaturationMode::SATFINITE; };
  return TypeSwitch<Operation *, Chips>(op)
      .Case<ConvertF32x2ToF16x2Op, ConvertF32x2ToBF16x2Op>([&](auto convert) {
        return convert.getRnd() == FPRoundingMode::RS ? kWithTcgen05
               : saturates(convert)                   ? Chips{89}
                                                      : all;
      })
      .Case([&](ConvertFloatToTF32Op convert) {
        return convert.getRnd() == FPRoundingMode::RNA ? Chips{saturates(convert) ? 89 : 80}
                                                       : Chips{saturates(convert) ? 100 : 90};
      })
      .Case([](ConvertF32x2ToF8x2Op convert) {
        return isa<Float8E8M0FNUType>(convert.getDstTy()) ? kBlackwell : all;
      })
      .Case([](ReduxOp reduce) { return reduce.getType().isF32() ? kWithTcgen05 : all; })
      .Case(
          [](FenceProxyOp fence) { return fence.getKind() == ProxyKind::alias ? all : Chips{90}; })
      .Case([](MBarrierArriveOp arrive) { return arrive.getCount() ? Chips{90} : all; })
      .Case<WMMALoadOp, WMMAStoreOp, WMMAMmaOp>([](auto wmma) {
        // Ampere added tf32 and f64, whose shapes are the shallow ones.
        return wmma.getK() < 16 ? Chips{80} : all;
      })
      .Case([](MmaOp mma) {
        bool isAmperes = mma.getShape().getM() == 16 || mma.getB1Op() == MMAB1Op::and_popc;
        return mma.getB1Op() && isAmperes ? Chips{80} : all;
      })
      .Case([](CpAsyncBulkTensorGlobalToSharedClusterOp copy) {
        return copy.getGroup() ? kWithTcgen05 : all;
      })
      .Case([](ClusterLaunchControlTryCancelOp cancel) {
        return cancel.getMulticast() ? kBlackwell : all;
      })
      .Case([](MmaSpOp mma) {
        auto type = mma.getMultiplicandAPtxType();
        return mma.getKind() ? Chips{.first = 120, .areSpecific = true}
               : type == MMATypes::e4m3 || type == MMATypes::e5m2 ? Chips{89}
                                                                  : all;
      })
      .Default([](Operation *) { return all; });
}

} // namespace

bool isFatBuffer(Type type) {
  auto memref = dyn_cast<BaseMemRefType>(type);
  return memref && isa_and_nonnull<amdgpu::AddressSpaceAttr>(memref.getMemorySpace());
}

std::string vendorObstacle(Operation *op, const Target &target) {
  StringRef dialect = op->getName().getDialectNamespace(), name = op->getName().getStringRef();
  std::optional<TargetKind> vendor = vendorOf(op);
  if (vendor && vendor != target.kind)
    return concat("the op is ", vendorName(*vendor), "'s");
  if (!vendor && dialect != "gpu")
    return "";
  for (const Feature &feature : kFeatures)
    if (name.starts_with(feature.prefix)) {
      if (!(target.features.*feature.isThere))
        return ("it has no " + feature.what).str();
      break;
    }
  // Upstream's lists for tcgen05 lack sm_103a.
  if (auto versioned = dyn_cast<NVVM::RequiresSMInterface>(op);
      versioned && !name.starts_with("nvvm.tcgen05"))
    if (!versioned.getRequiredMinSMVersion().isCompatibleWith(
            NVVM::NVVMCheckSMVersion(target.isArchitectureSpecific(), target.generation)))
      return "the op is for another generation";
  if (!vendor || vendor == TargetKind::Xe)
    return "";

  Chips named = chipsWithOp(name),
        form = target.isAmd() ? chipsWithAmdForm(op) : chipsWithNvidiaForm(op);
  if (named.hold(target) && form.hold(target))
    return "";
  std::vector<std::string> others;
  for (const Target &other : allTargets())
    if (other.kind == target.kind && named.hold(other) && form.hold(other))
      others.push_back(other.name);
  const char *what = named.hold(target) ? "the op with these types and attributes" : "the op";
  return others.empty() ? concat("no target has ", what)
                        : concat(what, " is only on ", heddle::join(others, ", "));
}

LogicalResult checkVendorOp(Operation *op, const Target &target) {
  std::string reason = vendorObstacle(op, target);
  if (reason.empty())
    return success();
  return emitError(op->getLoc(), Code::Unsupported)
         << "target " << target.name << " cannot express '" << op->getName() << "': " << reason;
}

LogicalResult checkVendorOps(Operation *root, const Target &target) {
  auto check = [&](Operation *op) {
    return vendorOf(op) == target.kind ? WalkResult(checkVendorOp(op, target))
                                       : WalkResult::advance();
  };
  return failure(root->walk(check).wasInterrupted());
}

} // namespace heddle
