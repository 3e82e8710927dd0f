// IREE packs 2-bit and 4-bit elements into bytes, the first in the lowest bits, where Heddle's
// arrays give each a byte. So such a binding is unpacked before the dispatch, and packed after it.
#include "lowering/KernelBuilder.h"
#include "lowering/iree/ops/Lowerings.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;

namespace heddle::iree {
namespace {

constexpr int64_t kByteBits = 8;

void computeEach(KernelBuilder &b, Value flat, function_ref<Value(Index, Value before)> element) {
  linalg::GenericOp::create(
      b, ValueRange(), flat, b.getMultiDimIdentityMap(1), utils::IteratorType::parallel,
      [&](OpBuilder &, Location, ValueRange each) {
        linalg::YieldOp::create(b, element(b.index(linalg::IndexOp::create(b, 0)), each[0]));
      });
}

} // namespace

int64_t elementsInAByte(Type element) {
  int64_t bits = element.isIntOrFloat() ? element.getIntOrFloatBitWidth() : kByteBits;
  return bits == 2 || bits == 4 ? kByteBits / bits : 1;
}

Value unpackBinding(SubspanOp subspan, MemRefType type, Value bytes, bool isWritten) {
  KernelBuilder b(subspan.getLoc(), subspan);
  Type element = type.getElementType(), byte = b.getI8Type();
  int64_t perByte = elementsInAByte(element), bits = kByteBits / perByte;
  Value unpacked = memref::AllocOp::create(b, type, subspan.getDynamicDims());
  Index count = 1;
  for (int axis : llvm::seq<int>(type.getRank()))
    count = count * b.index(b.createOrFold<memref::DimOp>(unpacked, axis));
  Value elements = memref::ReinterpretCastOp::create(b, unpacked, OpFoldResult(b.getIndexAttr(0)),
                                                     getAsOpFoldResult(b.value(count)),
                                                     OpFoldResult(b.getIndexAttr(1)));
  Value packed = memref::SubViewOp::create(
      b, bytes,
      subspan.getByteOffset() ? getAsOpFoldResult(subspan.getByteOffset()) : b.getIndexAttr(0),
      getAsOpFoldResult(b.value((count + (perByte - 1)) / perByte)),
      OpFoldResult(b.getIndexAttr(1)));
  auto asByte = [&](Index number) -> Value {
    return arith::IndexCastOp::create(b, byte, b.value(number));
  };
  computeEach(b, elements, [&](Index at, Value) {
    Value whole = memref::LoadOp::create(b, packed, b.value(at / perByte));
    Value own = arith::ShRUIOp::create(b, whole, asByte(at % perByte * bits));
    return b.fromBits(arith::TruncIOp::create(b, b.getIntegerType(bits), own), element);
  });
  if (!isWritten)
    return unpacked;

  b.setInsertionPoint(subspan->getBlock()->getTerminator());
  computeEach(b, packed, [&](Index at, Value whole) {
    for (int64_t part : llvm::seq(perByte)) {
      Index place = at * perByte + part;
      // The last byte may be filled only in part.
      whole = b.choose(
          b.less(place, count),
          [&]() -> Value {
            Value own = b.toBits(memref::LoadOp::create(b, elements, b.value(place)));
            own =
                arith::ShLIOp::create(b, arith::ExtUIOp::create(b, byte, own), asByte(part * bits));
            Value others =
                arith::AndIOp::create(b, whole, asByte(~(((1 << bits) - 1) << part * bits)));
            return arith::OrIOp::create(b, others, own);
          },
          [&] { return whole; });
    }
    return whole;
  });
  return unpacked;
}

} // namespace heddle::iree
