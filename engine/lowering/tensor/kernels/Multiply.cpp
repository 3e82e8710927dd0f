#include "lowering/tensor/kernels/Multiply.h"

#include "dialects/ElementTypes.h"
#include "dialects/tile/Tile.h"
#include "lowering/iree/Instructions.h"

using namespace mlir;

namespace heddle::tensors {
namespace {

Value transposed(ImplicitLocOpBuilder &b, Value tile) {
  auto type = cast<RankedTensorType>(tile.getType());
  return tile::TransposeOp::create(
      b, RankedTensorType::get({type.getDimSize(1), type.getDimSize(0)}, type.getElementType()),
      tile);
}

tile::MmaOp mma(ImplicitLocOpBuilder &b, Operand lhs, Operand rhs, Value sums) {
  auto op = tile::MmaOp::create(b, TypeRange(sums.getType()), ValueRange{lhs.tile, rhs.tile, sums});
  op.setTransposeA(lhs.isTransposed);
  op.setTransposeB(rhs.isTransposed);
  return op;
}

} // namespace

Value multiplyTiles(ImplicitLocOpBuilder &b, const Schedule &schedule, Operand lhs, Operand rhs,
                    Value sums) {
  const Intrinsic *unit = schedule.intrinsic;
  if (schedule.isColumnMajor) {
    tile::MmaOp op =
        mma(b, {rhs.tile, !rhs.isTransposed}, {lhs.tile, !lhs.isTransposed}, transposed(b, sums));
    op.setIntrinsic(iree::exchangedForm(*unit)->name);
    op.setTf32(unit->a().type == ElementType::TF32);
    op.setWarps({{schedule.warpColumns, schedule.warpRows}});
    return transposed(b, op);
  }
  tile::MmaOp op = mma(b, lhs, rhs, sums);
  if (schedule.isBinding && !unit) {
    op->setAttr(tile::TileDialect::kVariant, b.getStringAttr("fma"));
  } else if (schedule.isBinding) {
    op.setIntrinsic(unit->name);
    op.setTf32(unit->a().type == ElementType::TF32);
    op.setWarps({{schedule.warpRows, schedule.warpColumns}});
    // IREE numbers subgroups row by row, but the warps of a warpgroup have to be neighbours.
    op.setMFirst(unit->subgroups == 1);
  }
  return op;
}

OpaqueSums::OpaqueSums(Kernel &kernel)
    : kernel(kernel), b(kernel.b), schedule(kernel.schedule), unit(*schedule.intrinsic),
      down(schedule.tile[schedule.row] / schedule.warpRows / unit.m),
      across(schedule.tile[schedule.column] / schedule.warpColumns / unit.n) {
  warp = arith::DivUIOp::create(b, kernel.thread(), kernel.index(unit.subgroupSize));
  auto start = [&](Value number, int64_t count, int64_t length) -> Value {
    return arith::MulIOp::create(b, arith::RemUIOp::create(b, number, kernel.index(count)),
                                 kernel.index(length));
  };
  top = start(arith::DivUIOp::create(b, warp, kernel.index(schedule.warpColumns)),
              schedule.warpRows, down * unit.m);
  left = start(warp, schedule.warpColumns, across * unit.n);
}

gpu::MMAMatrixType OpaqueSums::typeOf(const IntrinsicOperand &operand) const {
  return gpu::MMAMatrixType::get(
      {&operand == &unit.b() ? unit.k : unit.m, &operand == &unit.a() ? unit.k : unit.n},
      registerType(b.getContext(), operand.type), operand.name + "Op");
}

Steps::Values OpaqueSums::zeros() {
  gpu::MMAMatrixType type = typeOf(unit.c());
  Value zero = arith::ConstantOp::create(b, b.getZeroAttr(type.getElementType()));
  return Steps::Values(down * across, gpu::SubgroupMmaConstantMatrixOp::create(b, type, zero));
}

Value OpaqueSums::load(Operand from, const IntrinsicOperand &operand, Value row, Value column) {
  if (from.isTransposed)
    std::swap(row, column);
  return gpu::SubgroupMmaLoadMatrixOp::create(
      b, typeOf(operand), from.tile, ValueRange{row, column},
      b.getIndexAttr(cast<MemRefType>(from.tile.getType()).getDimSize(1)),
      from.isTransposed ? b.getUnitAttr() : nullptr);
}

Steps::Values OpaqueSums::multiply(Operand lhs, Operand rhs, ValueRange sums) {
  Steps::Values next(sums);
  for (int64_t depth = 0; depth < schedule.tile[schedule.depth]; depth += unit.k) {
    Steps::Values rows, columns;
    for (int64_t row : llvm::seq(down))
      rows.push_back(load(lhs, unit.a(), kernel.plus(top, row * unit.m), kernel.index(depth)));
    for (int64_t column : llvm::seq(across))
      columns.push_back(
          load(rhs, unit.b(), kernel.index(depth), kernel.plus(left, column * unit.n)));
    for (auto [index, sum] : llvm::enumerate(next))
      sum = gpu::SubgroupMmaComputeOp::create(b, sum.getType(), rows[index / across],
                                              columns[index % across], sum,
                                              lhs.isTransposed ? b.getUnitAttr() : nullptr,
                                              rhs.isTransposed ? b.getUnitAttr() : nullptr);
  }
  return next;
}

Value OpaqueSums::toTile(ValueRange sums) {
  auto type = RankedTensorType::get({schedule.tile[schedule.row], schedule.tile[schedule.column]},
                                    typeOf(unit.c()).getElementType());
  Value buffer = kernel.buffer(type.getShape(), type.getElementType());
  // Warps beyond the grid have repeated its work.
  auto inGrid = scf::IfOp::create(
      b,
      arith::CmpIOp::create(b, arith::CmpIPredicate::ult, warp,
                            kernel.index(schedule.warpRows * schedule.warpColumns)),
      /*withElseRegion=*/false);
  b.setInsertionPointToStart(inGrid.thenBlock());
  for (auto [index, sum] : llvm::enumerate(sums))
    gpu::SubgroupMmaStoreMatrixOp::create(b, sum, buffer,
                                          ValueRange{kernel.plus(top, index / across * unit.m),
                                                     kernel.plus(left, index % across * unit.n)},
                                          b.getIndexAttr(type.getDimSize(1)), nullptr);
  b.setInsertionPointAfter(inGrid);
  return tile::LoadOp::create(b, type, buffer, ValueRange(), /*padding=*/nullptr);
}

} // namespace heddle::tensors
