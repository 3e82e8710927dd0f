#include "lowering/tensor/kernels/Multiply.h"

#include "dialects/ElementTypes.h"
#include "dialects/tile/Tile.h"
#include "lowering/iree/Instructions.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace heddle::tensors {
namespace {

Value transposed(KernelBuilder &b, Value tile) {
  auto type = cast<RankedTensorType>(tile.getType());
  return tile::TransposeOp::create(
      b, RankedTensorType::get({type.getDimSize(1), type.getDimSize(0)}, type.getElementType()),
      tile);
}

tile::MmaOp mma(KernelBuilder &b, Operand lhs, Operand rhs, Value acc) {
  auto op = tile::MmaOp::create(b, TypeRange(acc.getType()), ValueRange{lhs.tile, rhs.tile, acc});
  op.setTransposeA(lhs.isTransposed);
  op.setTransposeB(rhs.isTransposed);
  return op;
}

} // namespace

Value multiplyTiles(KernelBuilder &b, const Schedule &schedule, Operand lhs, Operand rhs,
                    Value acc) {
  const Intrinsic *instruction = schedule.intrinsic;
  if (schedule.isColumnMajor) {
    tile::MmaOp op =
        mma(b, {rhs.tile, !rhs.isTransposed}, {lhs.tile, !lhs.isTransposed}, transposed(b, acc));
    op.setIntrinsic(iree::exchangedForm(*instruction)->name);
    op.setTf32(instruction->a().type == ElementType::TF32);
    op.setWarps({{schedule.warpColumns, schedule.warpRows}});
    return transposed(b, op);
  }
  tile::MmaOp op = mma(b, lhs, rhs, acc);
  if (schedule.isBinding && !instruction) {
    op->setAttr(tile::TileDialect::kVariant, b.getStringAttr("fma"));
  } else if (schedule.isBinding) {
    op.setIntrinsic(instruction->name);
    op.setTf32(instruction->a().type == ElementType::TF32);
    op.setWarps({{schedule.warpRows, schedule.warpColumns}});
    // IREE numbers subgroups row by row, but the warps of a warpgroup have to be neighbours.
    op.setMFirst(instruction->subgroups == 1);
  }
  return op;
}

OpaqueAccumulator::OpaqueAccumulator(Kernel &kernel)
    : kernel(kernel), b(kernel.b), schedule(kernel.schedule), instruction(*schedule.intrinsic),
      down(schedule.tile[schedule.row] / schedule.warpRows / instruction.m),
      across(schedule.tile[schedule.column] / schedule.warpColumns / instruction.n) {
  Index own = kernel.thread() / instruction.subgroupSize;
  warp = b.value(own);
  left = b.value(own.takeDigit(schedule.warpColumns) * (across * instruction.n));
  top = b.value(own % schedule.warpRows * (down * instruction.m));
}

gpu::MMAMatrixType OpaqueAccumulator::typeOf(const IntrinsicOperand &operand) const {
  return gpu::MMAMatrixType::get({&operand == &instruction.b() ? instruction.k : instruction.m,
                                  &operand == &instruction.a() ? instruction.k : instruction.n},
                                 registerType(b.getContext(), operand.type), operand.name + "Op");
}

Steps::Values OpaqueAccumulator::zeros() {
  gpu::MMAMatrixType type = typeOf(instruction.c());
  Value zero = arith::ConstantOp::create(b, b.getZeroAttr(type.getElementType()));
  return Steps::Values(down * across, gpu::SubgroupMmaConstantMatrixOp::create(b, type, zero));
}

Value OpaqueAccumulator::load(Operand from, const IntrinsicOperand &operand, Value row,
                              Value column) {
  if (from.isTransposed)
    std::swap(row, column);
  return gpu::SubgroupMmaLoadMatrixOp::create(
      b, typeOf(operand), from.tile, ValueRange{row, column},
      b.getIndexAttr(cast<MemRefType>(from.tile.getType()).getDimSize(1)),
      from.isTransposed ? b.getUnitAttr() : nullptr);
}

Steps::Values OpaqueAccumulator::multiply(Operand lhs, Operand rhs, ValueRange acc) {
  Steps::Values next(acc);
  for (int64_t depth = 0; depth < schedule.tile[schedule.depth]; depth += instruction.k) {
    Steps::Values rows, columns;
    for (int64_t row : llvm::seq(down))
      rows.push_back(
          load(lhs, instruction.a(), b.value(b.index(top) + row * instruction.m), b.value(depth)));
    for (int64_t column : llvm::seq(across))
      columns.push_back(load(rhs, instruction.b(), b.value(depth),
                             b.value(b.index(left) + column * instruction.n)));
    for (auto [index, sum] : llvm::enumerate(next))
      sum = gpu::SubgroupMmaComputeOp::create(b, sum.getType(), rows[index / across],
                                              columns[index % across], sum,
                                              lhs.isTransposed ? b.getUnitAttr() : nullptr,
                                              rhs.isTransposed ? b.getUnitAttr() : nullptr);
  }
  return next;
}

Value OpaqueAccumulator::toTile(ValueRange acc) {
  auto type = RankedTensorType::get({schedule.tile[schedule.row], schedule.tile[schedule.column]},
                                    typeOf(instruction.c()).getElementType());
  Value buffer = kernel.buffer(type.getShape(), type.getElementType());
  // Warps beyond the grid have repeated its work.
  auto inGrid =
      scf::IfOp::create(b,
                        arith::CmpIOp::create(b, arith::CmpIPredicate::ult, warp,
                                              b.value(schedule.warpRows * schedule.warpColumns)),
                        /*withElseRegion=*/false);
  b.setInsertionPointToStart(inGrid.thenBlock());
  for (auto [index, sum] : llvm::enumerate(acc))
    gpu::SubgroupMmaStoreMatrixOp::create(
        b, sum, buffer,
        ValueRange{b.value(b.index(top) + index / across * instruction.m),
                   b.value(b.index(left) + index % across * instruction.n)},
        b.getIndexAttr(type.getDimSize(1)), nullptr);
  b.setInsertionPointAfter(inGrid);
  return tile::LoadOp::create(b, type, buffer, ValueRange(), /*padding=*/nullptr);
}

} // namespace heddle::tensors
