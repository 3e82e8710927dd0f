// AMD's ways to move values between lanes. They act on whichever lanes are active.
#include "devices/cpu/compile/Emitter.h"
#include "hardware/Target.h"

#include "mlir/Dialect/AMDGPU/IR/AMDGPUDialect.h"
#include "mlir/Dialect/LLVMIR/ROCDLDialect.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace heddle::cpu {
namespace {

/// Which lane a lane reads. `control` is its i32 operand, if the op has one.
using FindSource = std::function<int(const CollectiveLanes &lanes, int lane, int32_t control)>;

size_t bytesOf(Value value) {
  Type element = getElementTypeOrSelf(value);
  auto vector = dyn_cast<VectorType>(value.getType());
  return llvm::divideCeil((element.isIntOrFloat() ? element.getIntOrFloatBitWidth() : 64) *
                              (vector ? vector.getNumElements() : 1),
                          8);
}

/// An inactive lane reads as zero.
void emitPermutation(Emitter &emit, Value value, Value control, FindSource findSource) {
  auto run = [findSource = std::move(findSource), bytes = bytesOf(value)](CollectiveLanes &lanes) {
    for (int lane : lanes) {
      int source = findSource(lanes, lane, loadAs<int32_t>(lanes.input(lane)));
      if (lanes.has(source))
        std::memcpy(lanes.output(lane), lanes.input(source) + sizeof(int32_t), bytes);
      else
        std::memset(lanes.output(lane), 0, bytes);
    }
  };
  emit.replace(emit.collective({.run = std::move(run)},
                               {control ? control : emit.constant(0), value}, value.getType(),
                               {.required = emit.constant(0)}));
}

/// Within each half of a wave of 64.
int swizzleBits(int lane, int andMask, int orMask, int xorMask) {
  return (lane & 32) | ((((lane & andMask) | orMask) ^ xorMask) & 31);
}

int permuteQuad(int lane, int selectors) { return (lane & ~3) | (selectors >> 2 * (lane & 3) & 3); }

void emulate(ROCDL::DsSwizzleOp op, Emitter &emit) {
  APInt offset;
  if (!matchPattern(op.getOffset(), m_ConstantInt(&offset)) || offset.uge(0xC000))
    emit.unsupported("in other modes than a constant quad permutation or bit mask");
  emitPermutation(emit, op.getSrc(), op.getOffset(), [](auto &, int lane, int32_t offset) {
    return offset & 0x8000 ? permuteQuad(lane, offset)
                           : swizzleBits(lane, offset & 31, offset >> 5 & 31, offset >> 10 & 31);
  });
}

void emulate(amdgpu::SwizzleBitModeOp op, Emitter &emit) {
  emitPermutation(
      emit, op.getSrc(), {},
      [masks = std::array{op.getAndMask(), op.getOrMask(), op.getXorMask()}](
          auto &, int lane, int32_t) { return swizzleBits(lane, masks[0], masks[1], masks[2]); });
}

/// The dpp_ctrl field of the instruction.
enum DppControl : uint16_t {
  rowShiftLeft = 0x100,
  rowShiftRight = 0x110,
  rowRotateRight = 0x120,
  waveShiftLeft = 0x130,
  waveRotateLeft = 0x134,
  waveShiftRight = 0x138,
  waveRotateRight = 0x13C,
  rowMirror = 0x140,
  rowHalfMirror = 0x141,
  rowBroadcast15 = 0x142,
  rowBroadcast31 = 0x143,
  rowShare = 0x150,
  rowXor = 0x160,
};

/// -1 where there is no lane to read; nothing for a control that does not exist.
std::optional<int> dppSource(int control, int lane, int size) {
  int row = lane & ~15, column = lane & 15, amount = control & 15;
  if (control < rowShiftLeft)
    return permuteQuad(lane, control);
  switch (control < waveShiftLeft || control >= rowShare ? control & ~15 : control) {
  case rowShiftLeft:
    return column + amount < 16 ? lane + amount : -1;
  case rowShiftRight:
    return column >= amount ? lane - amount : -1;
  case rowRotateRight:
    return row | ((column - amount) & 15);
  case waveShiftLeft:
    return lane + 1 < size ? lane + 1 : -1;
  case waveRotateLeft:
    return (lane + 1) % size;
  case waveShiftRight:
    return lane - 1;
  case waveRotateRight:
    return (lane + size - 1) % size;
  case rowMirror:
    return lane ^ 15;
  case rowHalfMirror:
    return lane ^ 7;
  case rowBroadcast15:
    return row - 1;
  case rowBroadcast31:
    return lane >= 32 ? 31 : -1;
  case rowShare:
    return row | amount;
  case rowXor:
    return lane ^ amount;
  default:
    return std::nullopt;
  }
}

struct Dpp {
  int control, rowMask, bankMask;
  /// Whether a lane with nothing to read gets zero, rather than the old value.
  bool zeroes;
};

void emitDpp(Emitter &emit, Value old, Value value, Dpp dpp) {
  int size = emit.target.subgroupSize;
  if (!dppSource(dpp.control, 0, size))
    emit.unsupported("with this control");
  auto run = [=, bytes = bytesOf(value)](CollectiveLanes &lanes) {
    for (int lane : lanes) {
      int source = *dppSource(dpp.control, lane, size);
      bool isEnabled = (dpp.rowMask >> lane / 16 & 1) && (dpp.bankMask >> lane / 4 % 4 & 1);
      if (isEnabled && lanes.has(source))
        std::memcpy(lanes.output(lane), lanes.input(source) + bytes, bytes);
      else if (isEnabled && dpp.zeroes)
        std::memset(lanes.output(lane), 0, bytes);
      else
        std::memcpy(lanes.output(lane), lanes.input(lane), bytes);
    }
  };
  emit.replace(
      emit.collective({.run = run}, {old, value}, value.getType(), {.required = emit.constant(0)}));
}

void emulate(amdgpu::DPPOp op, Emitter &emit) {
  constexpr std::array<int, 12> kByKind{0,
                                        rowShiftLeft,
                                        rowShiftRight,
                                        rowRotateRight,
                                        waveShiftLeft,
                                        waveShiftRight,
                                        waveRotateRight,
                                        waveRotateLeft,
                                        rowMirror,
                                        rowHalfMirror,
                                        rowBroadcast15,
                                        rowBroadcast31};
  int control = kByKind.at(size_t(op.getKind()));
  if (auto amount = dyn_cast_if_present<IntegerAttr>(op.getPermArgumentAttr()))
    control += amount.getInt() & 15;
  if (auto quad = dyn_cast_if_present<ArrayAttr>(op.getPermArgumentAttr()))
    for (auto [position, source] : llvm::enumerate(quad.getAsRange<IntegerAttr>()))
      control |= source.getInt() << 2 * position;
  emitDpp(emit, op.getOld(), op.getSrc(),
          {control, int(op.getRowMask()), int(op.getBankMask()), op.getBoundCtrl()});
}

void emulate(ROCDL::DPPUpdateOp op, Emitter &emit) {
  emitDpp(emit, op.getOld(), op.getSrc(),
          {int(op.getDppCtrl()), int(op.getRowMask()), int(op.getBankMask()), op.getBoundCtrl()});
}

template <int firstLane>
void emulateMbcnt(Operation *op, Emitter &emit) {
  emit.replace(emit.call(
      [](Thread &thread, uint32_t mask, int32_t base) {
        return base + std::popcount(mask & firstLanes(thread.lane() - firstLane));
      },
      op->getOperand(0), op->getOperand(1)));
}

const EmulationRegistration registration([](Emulations &table) {
  table.add("rocdl.mbcnt.lo", emulateMbcnt<0>);
  table.add("rocdl.mbcnt.hi", emulateMbcnt<32>);
  table.add("rocdl.ds_bpermute", [](Operation *op, Emitter &emit) {
    emitPermutation(
        emit, op->getOperand(1), op->getOperand(0),
        [size = emit.target.subgroupSize](auto &, int, uint32_t byte) { return byte / 4 % size; });
  });
  table.add("rocdl.readlane", [](Operation *op, Emitter &emit) {
    emitPermutation(
        emit, op->getOperand(0), op->getOperand(1),
        [size = emit.target.subgroupSize](auto &, int, uint32_t lane) { return lane % size; });
  });
  table.add("rocdl.readfirstlane", [](Operation *op, Emitter &emit) {
    emitPermutation(emit, op->getOperand(0), {}, [](const CollectiveLanes &lanes, int, int32_t) {
      return lanes.first().lane();
    });
  });
  table.add<amdgpu::PermlaneSwapOp>([](amdgpu::PermlaneSwapOp op, Emitter &emit) {
    emitPermutation(emit, op.getSrc(), {},
                    [row = op.getRowLength()](auto &, int lane, int32_t) { return lane ^ row; });
  });
  table.add<ROCDL::DsSwizzleOp>(emulate);
  table.add<amdgpu::SwizzleBitModeOp>(emulate);
  table.add<amdgpu::DPPOp>(emulate);
  table.add<ROCDL::DPPUpdateOp>(emulate);

  table.ignore({"amdgpu.sched_barrier", "rocdl.sched.barrier", "rocdl.sched.group.barrier",
                "rocdl.iglp.opt", "rocdl.s.setprio", "rocdl.s.sleep", "rocdl.s.nop",
                "rocdl.global.prefetch", "rocdl.flat.prefetch"});
});

} // namespace
} // namespace heddle::cpu
