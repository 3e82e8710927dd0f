// The rules of the emitter and of its ops.
#include "dialects/tile/WarpOps.h"

#include "dialects/Search.h"
#include "strings/Text.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

using namespace mlir;

#define GET_OP_CLASSES
#include "dialects/tile/WarpOps.cpp.inc"

namespace heddle::tile {
namespace {

constexpr int kLargestExtent = 4096;

LogicalResult verifyPlace(Operation *op) {
  if (isDeviceCode(op))
    return success();
  return op->emitOpError("belongs in a kernel: put it inside a gpu.launch or a gpu.func");
}

/// A null `element` stands for any.
LogicalResult verifyTile(Operation *op, const char *role, Value tile, const Shape &shape,
                         Type element = nullptr) {
  auto type = cast<RankedTensorType>(tile.getType());
  auto expected = RankedTensorType::get(shape, element ? element : type.getElementType());
  if (type == expected)
    return verifyPlace(op);
  return op->emitOpError() << "with this emitter, " << role << " is a " << expected << ", not a "
                           << type;
}

/// Memory that is not masked has to have room for the block's tile.
LogicalResult verifyRoom(Operation *op, MemRefType memory, const Shape &shape) {
  auto isEnough = [](auto pair) { return std::get<0>(pair) >= std::get<1>(pair); };
  if (memory.getRank() == shape.size() &&
      llvm::all_of(llvm::zip(memory.getShape(), shape), isEnough))
    return success();
  return op->emitOpError() << "needs " << memory << " to hold the block's tile of "
                           << heddle::join(shape, "x") << ", or else indices into it";
}

template <typename Op>
LogicalResult verifyLoad(Op op, bool isB) {
  EmitterAttr emitter = op.getEmitter();
  EmitterOperand operand(emitter, isB);
  MemRefType memory = op.getSource().getType();
  Type stored = operand.valuesPerByte > 1 ? IntegerType::get(op.getContext(), 8) : operand.element;
  if (memory.getElementType() != stored || !memory.isStrided() || memory.getRank() < 2)
    return op.emitOpError() << "reads a strided matrix of " << stored << ", not " << memory;

  int64_t outer = operand.warps * operand.extent, depth = emitter.getChunk() * emitter.getReduceK();
  Shape block = operand.storedShape(outer, depth);
  if (operand.transformKind) {
    Shape micro = microTileShape(emitter, operand, memory);
    block = {outer / 16, depth / emitter.getMicroK()};
    llvm::append_range(block, micro);
    if (memory.getRank() < block.size() ||
        memory.getShape().take_back(micro.size()) != ArrayRef(micro))
      return op.emitOpError() << "reads a Ladder order, whose shape is like "
                              << heddle::join(block, "x") << ", not " << memory;
  }
  if (op.getIndices().empty() && failed(verifyRoom(op, memory, block)))
    return failure();
  if (!op.getIndices().empty() && op.getIndices().size() != memory.getRank())
    return op.emitOpError() << "has " << op.getIndices().size() << " indices, but " << memory
                            << " takes " << memory.getRank();
  return verifyTile(op, "the result", op.getResult(),
                    operand.logicalShape(operand.extent, emitter.getMicroK()), operand.element);
}

Shape warpSum(EmitterAttr emitter) {
  return {emitter.getWarpRowTiles(), emitter.getWarpColTiles()};
}

Shape blockSum(EmitterAttr emitter) {
  return {emitter.getBlockRowWarps() * emitter.getWarpRowTiles(),
          emitter.getBlockColWarps() * emitter.getWarpColTiles()};
}

} // namespace

void TileDialect::registerWarpOps() {
  addOperations<
#define GET_OP_LIST
#include "dialects/tile/WarpOps.cpp.inc"
      >();
}

EmitterOperand::EmitterOperand(EmitterAttr emitter, bool isB)
    : isB(isB), element(isB ? emitter.getBDtype() : emitter.getADtype()),
      isDepthLast(isB ? emitter.getBTransposed() : !emitter.getATransposed()),
      warps(isB ? emitter.getBlockColWarps() : emitter.getBlockRowWarps()),
      extent(isB ? emitter.getWarpColTiles() : emitter.getWarpRowTiles()),
      transformKind(isB ? emitter.getTransformKindB() : emitter.getTransformKindA()),
      valuesPerByte(isB ? emitter.getNumElemsPerByte() : 1) {}

Shape EmitterOperand::logicalShape(int64_t outer, int64_t depth) const {
  return isB ? Shape{depth, outer} : Shape{outer, depth};
}

Shape EmitterOperand::storedShape(int64_t outer, int64_t depth) const {
  return isDepthLast ? Shape{outer, depth} : Shape{depth, outer};
}

Shape microTileShape(EmitterAttr emitter, const EmitterOperand &operand, MemRefType memory) {
  int64_t row = emitter.getMicroK() / operand.valuesPerByte;
  return memory.getShape().back() == 16 * row ? Shape{16 * row} : Shape{16, row};
}

LogicalResult EmitterAttr::verify(function_ref<InFlightDiagnostic()> error, Type a, Type b,
                                  Type sum, bool aTransposed, bool bTransposed, int rowWarps,
                                  int columnWarps, int rows, int columns, int chunk, int groups,
                                  int valuesPerByte, bool, int kindA, int kindB, bool int4) {
  if (!a.isIntOrFloat() || !b.isIntOrFloat() || !sum.isSignlessIntOrFloat())
    return error() << "a_dtype, b_dtype and accum_dtype are floats or integers";
  unsigned bits = a.getIntOrFloatBitWidth();
  if (!llvm::is_contained({8u, 16u, 32u, 64u}, bits) || b.getIntOrFloatBitWidth() != bits)
    return error() << "a_dtype and b_dtype have the same width, of 8, 16, 32 or 64 bits";
  if (int4 && (!a.isSignlessInteger(8) || a != b || !sum.isSignlessInteger(32)))
    return error() << "int4 operands are declared i8, and summed in i32";
  for (int count : {rowWarps, columnWarps, groups})
    if (count < 1 || count > 32)
      return error() << "block_row_warps, block_col_warps and reduce_k are from 1 to 32";

  const std::tuple<const char *, int, int> extents[] = {
      {"warp_row_tiles", rows, a.isF64() ? 8 : 16},
      {"warp_col_tiles", columns, kindB ? 16 : 8},
      {"chunk", chunk, 256 / bits}};
  for (auto [name, extent, unit] : extents)
    if (extent < 1 || extent > kLargestExtent || extent % unit)
      return error() << name << " counts elements, and must be a multiple of " << unit << " up to "
                     << kLargestExtent << ", not " << extent;

  if (kindA < 0 || kindA > 3 || kindB < 0 || kindB > 3)
    return error() << "a transform kind is 0, 1, 2 or 3";
  if ((kindA && aTransposed) || (kindB && !bTransposed) || ((kindA || kindB) && bits == 64))
    return error()
           << "a Ladder order is of an A that is M by K or a transposed B, of up to 32 bits";
  if (!llvm::is_contained({1, 2, 4, 8}, valuesPerByte))
    return error() << "num_elems_per_byte is 1, 2, 4 or 8";
  if (valuesPerByte > 1 && (kindB != 3 || int4 || 128 / bits < valuesPerByte))
    return error() << "num_elems_per_byte needs transform_kind_b = 3, no int4, and a whole byte "
                      "for each lane";
  return success();
}

LogicalResult WarpBindingOp::verify() { return verifyPlace(*this); }

LogicalResult WarpLoadAOp::verify() { return verifyLoad(*this, /*isB=*/false); }

LogicalResult WarpLoadBOp::verify() {
  EmitterAttr emitter = getEmitter();
  int64_t packed = emitter.getNumElemsPerByte();
  if ((getZeroExtend() || getInterleaved()) && packed == 1)
    return emitOpError("takes zero_extend and interleaved only with num_elems_per_byte");
  if (getInterleaved() && emitter.getMicroK() / 2 < 4 * packed)
    return emitOpError("can be interleaved only if each lane has a whole 32-bit word");
  if (packed > 1 && !isUnpackedType(emitter.getBDtype()))
    return emitOpError() << "cannot widen packed values to " << emitter.getBDtype();
  return verifyLoad(*this, /*isB=*/true);
}

LogicalResult WarpMmaOp::verify() {
  EmitterAttr emitter = getEmitter();
  for (bool isB : {false, true}) {
    EmitterOperand operand(emitter, isB);
    auto tile = isB ? getB() : getA();
    bool holdsChunk = tile.getType().getShape() ==
                      ArrayRef(operand.logicalShape(operand.extent, emitter.getChunk()));
    int64_t depth = holdsChunk && getStep() ? emitter.getChunk() : emitter.getMicroK();
    if (failed(verifyTile(*this, isB ? "one step of B" : "one step of A", tile,
                          operand.logicalShape(operand.extent, depth), operand.element)))
      return failure();
  }
  return verifyTile(*this, "the sum", getResult(), warpSum(emitter), emitter.getAccumDtype());
}

LogicalResult WarpStoreOp::verify() {
  EmitterAttr emitter = getEmitter();
  MemRefType memory = getTarget().getType();
  if (failed(verifyTile(*this, "the value", getValue(), warpSum(emitter), memory.getElementType())))
    return failure();
  if (!memory.isStrided())
    return emitOpError() << "needs strided memory, not " << memory;
  if (!getBlockIds().empty()) {
    if (getBlockIds().size() != 2 || memory.getRank() != 2)
      return emitOpError("takes two block ids, and then a target with two axes");
    return success();
  }
  Shape block = blockSum(emitter);
  if (int64_t m = emitter.getMicroM(), n = emitter.getMicroN(); memory.getRank() == 4)
    block = {block[0] / m, block[1] / n, m, n};
  return verifyRoom(*this, memory, block);
}

LogicalResult WarpStoreIndexOp::verify() { return verifyPlace(*this); }

LogicalResult WarpSplitOp::verify() {
  EmitterAttr emitter = getEmitter();
  Shape block = blockSum(emitter), part = warpSum(emitter);
  if (getMatrix() == "A" || getMatrix() == "B") {
    EmitterOperand operand(emitter, getMatrix() == "B");
    block = operand.storedShape(operand.warps * operand.extent, emitter.getChunk());
    part = operand.logicalShape(operand.extent, emitter.getChunk());
  } else if (getMatrix() != "C") {
    return emitOpError(R"(takes the matrix "A", "B" or "C")");
  }
  return success(succeeded(verifyTile(*this, "the block's tile", getSource(), block)) &&
                 succeeded(verifyTile(*this, "a warp's part", getResult(), part,
                                      getSource().getType().getElementType())));
}

LogicalResult WarpJoinOp::verify() {
  EmitterAttr emitter = getEmitter();
  Shape block = blockSum(emitter);
  if (emitter.getReduceK() > 1)
    block.insert(block.begin(), emitter.getReduceK());
  return success(succeeded(verifyTile(*this, "a warp's part", getSource(), warpSum(emitter))) &&
                 succeeded(verifyTile(*this, "the block's tile", getResult(), block,
                                      getSource().getType().getElementType())));
}

} // namespace heddle::tile
