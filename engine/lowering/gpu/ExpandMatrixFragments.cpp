// A !gpu.mma_matrix is opaque, so its layout is ours to choose. A matrix that feeds one of the
// target's matrix instructions is tiled with that instruction's fragments. Any other is dealt out
// to the lanes in row-major order, and multiplied with plain arithmetic. So every shape and type
// runs on every target, and the CPU device holds each element where the GPU does. The exception is
// a function that suits NVIDIA's wmma, whose layouts nobody knows.
#include "dialects/Diagnostics.h"
#include "dialects/ElementTypes.h"
#include "lowering/gpu/Expansions.h"
#include "lowering/gpu/ThreadBuilder.h"
#include "lowering/gpu/WmmaPlan.h"
#include "lowering/matrix/EmitMatrixInstruction.h"
#include "lowering/matrix/EmitWmma.h"
#include "values/ValueAnalysis.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using gpu::MMAMatrixType;

namespace heddle {
namespace {

Type signless(Type type) {
  return type.isInteger() ? IntegerType::get(type.getContext(), type.getIntOrFloatBitWidth())
                          : type;
}

MMAMatrixType typeOf(Value matrix) { return cast<MMAMatrixType>(matrix.getType()); }

std::array<MMAMatrixType, 3> operandTypes(gpu::SubgroupMmaComputeOp op) {
  return {typeOf(op.getOpA()), typeOf(op.getOpB()), typeOf(op.getOpC())};
}

/// The layout of each kind of matrix in one module, or in one function that uses wmma.
class Tilings {
public:
  Tilings(const Target &target, std::optional<WmmaPlan> wmma) : wmma(wmma), target(target) {}

  const std::optional<WmmaPlan> wmma;

  /// Null for row-major order.
  const Layout *of(MMAMatrixType type) const { return chosen.lookup(key(type)); }

  /// Picks the deepest instruction that fits the MMA and the layouts picked so far.
  const Intrinsic *choose(gpu::SubgroupMmaComputeOp op) {
    std::array types = operandTypes(op);
    const Intrinsic *best = nullptr;
    for (const Intrinsic *mma : mmasFor(target, inputType(op, types[0]), inputType(op, types[1]),
                                        *toElementType(types[2].getElementType())))
      if (fits(*mma, types) && (!best || mma->k > best->k))
        best = mma;
    for (int operand = 0; best && operand < 3; ++operand)
      chosen[key(types[operand])] = &*best->operands[operand].layout;
    return best;
  }

  VectorType registersOf(MMAMatrixType type) const {
    if (wmma)
      return wmmaFragmentType(type.getElementType(), type.getOperand() == "COp");
    return VectorType::get(llvm::product_of(type.getShape()) / target.subgroupSize,
                           signless(type.getElementType()));
  }

private:
  /// Without the element type, so that extf moves nothing between lanes.
  using Key = std::tuple<StringRef, int64_t, int64_t>;
  static Key key(MMAMatrixType type) {
    return {type.getOperand(), type.getShape()[0], type.getShape()[1]};
  }

  /// NVIDIA's tensor cores take f32 inputs only as tf32, which an MMA has to allow.
  ElementType inputType(gpu::SubgroupMmaComputeOp op, MMAMatrixType type) const {
    ElementType element = *toElementType(type.getElementType());
    return element == ElementType::F32 && target.isNvidia() && op->hasAttr("heddle.tf32")
               ? ElementType::TF32
               : element;
  }

  bool fits(const Intrinsic &mma, const std::array<MMAMatrixType, 3> &types) const {
    if (mma.subgroups != 1 || mma.subgroupSize != target.subgroupSize || mma.base ||
        mma.hasScales())
      return false;
    for (auto [operand, type] : llvm::zip(mma.operands, types)) {
      const Layout &layout = *operand.layout;
      if (layout.copies() != 1 || type.getShape()[0] % layout.shape()[0] ||
          type.getShape()[1] % layout.shape()[1] || (of(type) && *of(type) != layout))
        return false;
    }
    return true;
  }

  const Target &target;
  DenseMap<Key, const Layout *> chosen;
};

class Expansion {
public:
  Expansion(Operation *op, const Target &target, const Tilings &tilings)
      : b(op, target), tilings(tilings) {}

  Value expand(gpu::SubgroupMmaLoadMatrixOp op) {
    MMAMatrixType type = typeOf(op);
    if (tilings.wmma)
      return matrix(type, loadWmma(b, wmmaMatrix(op, op.getSrcMemref()),
                                   type.getOperand().front() - 'A', type.getElementType()));
    SmallVector<Value> elements;
    forEachAddress(op, op.getSrcMemref(), type, [&](Value memory, ValueRange indices, int64_t) {
      elements.push_back(memref::LoadOp::create(b, memory, indices));
    });
    return matrix(type, vector::FromElementsOp::create(b, tilings.registersOf(type), elements));
  }

  Value expand(gpu::SubgroupMmaStoreMatrixOp op) {
    if (tilings.wmma) {
      storeWmma(b, wmmaMatrix(op, op.getDstMemref()), registers(op.getSrc()));
      return {};
    }
    // The subgroup stores as one, though other lanes may load these elements before or after.
    // Vulkan may have to play that barrier with the whole block's.
    bool meets =
        b.target.kind != TargetKind::Vulkan || convergenceAt(op, b.target) == tile::Scope::Cta;
    if (meets)
      b.subgroupBarrier();
    forEachAddress(op, op.getDstMemref(), typeOf(op.getSrc()),
                   [&](Value memory, ValueRange indices, int64_t reg) {
                     memref::StoreOp::create(b, element(op.getSrc(), reg), memory, indices);
                   });
    if (meets)
      b.subgroupBarrier();
    return {};
  }

  Value expand(gpu::SubgroupMmaConstantMatrixOp op) {
    VectorType type = tilings.registersOf(typeOf(op));
    return matrix(typeOf(op), vector::BroadcastOp::create(
                                  b, type, b.reinterpret(op.getValue(), type.getElementType())));
  }

  Value expand(gpu::SubgroupMmaExtractThreadLocalOp op) {
    Value scalar = vector::ExtractOp::create(b, registers(op.getMatrix()),
                                             position(op.getMatrix(), op.getIndices()));
    return b.reinterpret(scalar, op.getType());
  }

  Value expand(gpu::SubgroupMmaInsertThreadLocalOp op) {
    Value scalar = b.reinterpret(op.getValue(), signless(op.getValue().getType()));
    return matrix(typeOf(op), vector::InsertOp::create(b, scalar, registers(op.getMatrix()),
                                                       position(op.getMatrix(), op.getIndices())));
  }

  Value expand(gpu::SubgroupMmaElementwiseOp op) {
    using enum gpu::MMAElementwiseOp;
    static const std::map<gpu::MMAElementwiseOp, StringRef> names = {
        {ADDF, "arith.addf"},     {MULF, "arith.mulf"},     {SUBF, "arith.subf"},
        {MAXF, "arith.maximumf"}, {MINF, "arith.minimumf"}, {DIVF, "arith.divf"},
        {ADDI, "arith.addi"},     {MULI, "arith.muli"},     {SUBI, "arith.subi"},
        {DIVS, "arith.divsi"},    {DIVU, "arith.divui"},    {NEGATEF, "arith.negf"},
        {NEGATES, "arith.subi"},  {EXTF, "arith.extf"}};
    Type type = tilings.registersOf(typeOf(op));
    SmallVector<Value> operands;
    if (op.getOpType() == NEGATES)
      operands.push_back(arith::ConstantOp::create(b, b.getZeroAttr(type)));
    for (Value argument : op.getArgs())
      operands.push_back(registers(argument));
    OperationState state(b.getLoc(), names.at(op.getOpType()), operands, type);
    return matrix(typeOf(op), static_cast<OpBuilder &>(b).create(state)->getResult(0));
  }

  /// `mma` is null where no instruction with known layouts fits.
  Value multiply(gpu::SubgroupMmaComputeOp op, const Intrinsic *mma) {
    if (!tilings.wmma)
      return mma ? multiplyWith(*mma, op) : multiplyPlainly(op);
    std::array operands{registers(op.getOpA()), registers(op.getOpB()), registers(op.getOpC())};
    return matrix(typeOf(op), multiplyWmma(b, operands[0], operands[1], operands[2],
                                           tilings.wmma->isColumnMajor));
  }

private:
  Value multiplyWith(const Intrinsic &mma, gpu::SubgroupMmaComputeOp op) {
    auto [a, right, c] = operandTypes(op);
    int64_t rows = c.getShape()[0] / mma.m, columns = c.getShape()[1] / mma.n;
    int64_t depth = a.getShape()[1] / mma.k;
    auto tile = [&](Value whole, const IntrinsicOperand &operand, int64_t number) -> Value {
      return vector::ExtractStridedSliceOp::create(b, registers(whole), number * operand.length(),
                                                   operand.length(), 1);
    };
    Value result = registers(op.getOpC());
    for (int64_t number = 0; number < rows * columns; ++number) {
      Value sum = tile(op.getOpC(), mma.c(), number);
      for (int64_t step = 0; step < depth; ++step)
        sum = emitMatrixInstruction(b, b.getLoc(), mma,
                                    {tile(op.getOpA(), mma.a(), number / columns * depth + step),
                                     tile(op.getOpB(), mma.b(), step * columns + number % columns),
                                     sum});
      result = vector::InsertStridedSliceOp::create(b, sum, result, number * mma.c().length(), 1);
    }
    return matrix(c, result);
  }

  /// For each k the lanes pool a column of A and a row of B in workgroup memory, and each adds to
  /// its own elements of C.
  Value multiplyPlainly(gpu::SubgroupMmaComputeOp op) {
    auto [aType, bType, cType] = operandTypes(op);
    Type result = cType.getElementType();
    Type wide = result.isF16() ? b.getF32Type() : result;
    SmallVector<Value> acc;
    int64_t count = tilings.registersOf(cType).getNumElements();
    for (int64_t reg = 0; reg < count; ++reg)
      acc.push_back(convert(element(op.getOpC(), reg), result, wide));
    auto loop = scf::ForOp::create(b, b.value(0), b.value(aType.getShape()[1]), b.value(1), acc);
    b.setInsertionPointToStart(loop.getBody());
    Value left = pool(op.getOpA(), 1, loop.getInductionVar(), wide);
    Value right = pool(op.getOpB(), 0, loop.getInductionVar(), wide);
    b.subgroupBarrier();
    for (auto [reg, sum] : llvm::enumerate(loop.getRegionIterArgs())) {
      auto [row, column] = coordinates(cType, reg);
      Value x = memref::LoadOp::create(b, left, row);
      Value y = memref::LoadOp::create(b, right, column);
      acc[reg] = wide.isInteger() ? b.make<arith::AddIOp>(b.make<arith::MulIOp>(x, y), sum)
                                  : b.make<math::FmaOp>(x, y, sum);
    }
    b.subgroupBarrier();
    scf::YieldOp::create(b, acc);
    b.setInsertionPointAfter(loop);
    for (auto [sum, total] : llvm::zip(acc, loop.getResults()))
      sum = convert(total, wide, result);
    return matrix(cType, vector::FromElementsOp::create(b, tilings.registersOf(cType), acc));
  }

  Value registers(Value whole) { return b.reinterpret(whole, tilings.registersOf(typeOf(whole))); }
  Value matrix(MMAMatrixType type, Value values) { return b.reinterpret(values, type); }
  Value element(Value whole, int64_t reg) {
    return vector::ExtractOp::create(b, registers(whole), reg);
  }

  OpFoldResult position(Value whole, ValueRange indices) {
    Index linear;
    for (Value index : indices)
      linear = linear * typeOf(whole).getShape()[1] + b.index(index);
    return b.value(linear);
  }

  Value convert(Value value, Type from, Type to) {
    if (from == to)
      return value;
    if (from.isInteger())
      return from.isUnsignedInteger() ? b.make<arith::ExtUIOp>(to, value)
                                      : b.make<arith::ExtSIOp>(to, value);
    return from.getIntOrFloatBitWidth() < to.getIntOrFloatBitWidth()
               ? b.make<arith::ExtFOp>(to, value)
               : b.make<arith::TruncFOp>(to, value);
  }

  /// A buffer with the elements whose coordinate along `axis` is `k`.
  Value pool(Value whole, int axis, Value k, Type wide) {
    MMAMatrixType type = typeOf(whole);
    Value buffer = b.bufferPerGroup(type.getShape()[!axis], wide, b.target.subgroupSize);
    for (int64_t reg = 0; reg < tilings.registersOf(type).getNumElements(); ++reg) {
      std::array at = coordinates(type, reg);
      auto holder = scf::IfOp::create(b, b.isEqual(at[axis], k));
      b.setInsertionPointToStart(holder.thenBlock());
      memref::StoreOp::create(b, convert(element(whole, reg), type.getElementType(), wide), buffer,
                              at[!axis]);
      b.setInsertionPointAfter(holder);
    }
    return buffer;
  }

  /// The row and column of the element that this lane holds in register `reg`.
  std::array<Value, 2> coordinates(MMAMatrixType type, int64_t reg) {
    Index lane = b.index(gpu::LaneIdOp::create(b, IntegerAttr()));
    const Layout *tile = tilings.of(type);
    if (!tile) {
      Index number = lane + reg * b.target.subgroupSize;
      return {b.value(number / type.getShape()[1]), b.value(number % type.getShape()[1])};
    }
    int64_t length = tile->size(Axis::Register);
    int64_t tilesAcross = type.getShape()[1] / tile->shape()[1];
    Coordinates first = tile->apply({.reg = reg % length});
    Index at[] = {first[0] + reg / length / tilesAcross * tile->shape()[0],
                  first[1] + reg / length % tilesAcross * tile->shape()[1]};
    for (const Digit &digit : tile->digits(Axis::Lane))
      at[digit.dim] += lane.takeDigit(digit.extent) * digit.stride;
    return {b.value(at[0]), b.value(at[1])};
  }

  template <typename Op>
  WmmaMatrix wmmaMatrix(Op op, Value memory) {
    return {pointerTo(b, memory, op.getIndices()), op.getLeadDimension().getSExtValue(),
            op.getTranspose().value_or(false)};
  }

  template <typename Op>
  void forEachAddress(Op op, TypedValue<MemRefType> memory, MMAMatrixType type,
                      function_ref<void(Value, ValueRange, int64_t)> access) {
    bool isTransposed = op.getTranspose().value_or(false);
    int64_t pitch = op.getLeadDimension().getSExtValue();
    SmallVector<int64_t> strides = memory.getType().getStridesAndOffset().first;
    // The memref's own indices are better where they will do, since their bounds can be checked.
    bool hasOwnRows = strides.size() >= 2 && strides.end()[-2] == pitch;
    int64_t span = (type.getShape()[isTransposed] - 1) * pitch + type.getShape()[!isTransposed];
    Value source = hasOwnRows ? memory : flatView(memory, op.getIndices(), span);
    for (int64_t reg = 0; reg < tilings.registersOf(type).getNumElements(); ++reg) {
      std::array at = coordinates(type, reg);
      Value row = at[isTransposed], column = at[!isTransposed];
      SmallVector<Value> indices(op.getIndices());
      if (hasOwnRows) {
        indices.end()[-2] = b.make<arith::AddIOp>(row, indices.end()[-2]);
        indices.back() = b.make<arith::AddIOp>(column, indices.back());
      } else {
        indices = {b.value(b.index(row) * pitch + b.index(column))};
      }
      access(source, indices, reg);
    }
  }

  /// The `size` elements from `memory[indices]` on.
  Value flatView(TypedValue<MemRefType> memory, ValueRange indices, int64_t size) {
    auto parts = memref::ExtractStridedMetadataOp::create(b, memory);
    Value offset = parts.getOffset();
    for (auto [index, stride] : llvm::zip(indices, parts.getStrides()))
      offset = b.make<arith::AddIOp>(offset, b.make<arith::MulIOp>(index, stride));
    auto layout = StridedLayoutAttr::get(b.getContext(), ShapedType::kDynamic, {1});
    MemRefType type = MemRefType::Builder(memory.getType()).setShape(size).setLayout(layout);
    return memref::ReinterpretCastOp::create(b, type, parts.getBaseBuffer(), OpFoldResult(offset),
                                             ArrayRef<OpFoldResult>(b.getIndexAttr(size)),
                                             ArrayRef<OpFoldResult>(b.getIndexAttr(1)));
  }

  ThreadBuilder b;
  const Tilings &tilings;
};

LogicalResult check(Operation *op, const Target &target) {
  SmallVector<Type> types(op->getOperandTypes());
  llvm::append_range(types, op->getResultTypes());
  auto matrix = cast<MMAMatrixType>(*llvm::find_if(types, llvm::IsaPred<MMAMatrixType>));
  for (Type type : types) {
    if (auto each = dyn_cast<MMAMatrixType>(type);
        each && llvm::product_of(each.getShape()) % target.subgroupSize != 0)
      return emitError(op->getLoc(), Code::Unsupported)
             << "the " << target.subgroupSize << " lanes of target " << target.name
             << " cannot share out a " << type;
    if (auto memory = dyn_cast<MemRefType>(type);
        memory &&
        (memory.getElementType() != signless(matrix.getElementType()) || !memory.isStrided()))
      return emitError(op->getLoc(), Code::Unsupported)
             << "a " << matrix << " needs a strided memref of its own element type, not a " << type;
  }
  return success();
}

LogicalResult expandIn(Operation *scope, const Target &target, std::optional<WmmaPlan> wmma) {
  Tilings tilings(target, wmma);
  SmallVector<std::pair<Operation *, const Intrinsic *>> ops;
  scope->walk([&](Operation *op) {
    auto mma = dyn_cast<gpu::SubgroupMmaComputeOp>(op);
    if (op->getName().getStringRef().starts_with("gpu.subgroup_mma_"))
      ops.emplace_back(op, mma ? tilings.choose(mma) : nullptr);
  });
  if (ops.empty())
    return success();

  for (auto [op, intrinsic] : ops) {
    if (failed(check(op, target)))
      return failure();
    Expansion expansion(op, target, tilings);
    Value result =
        TypeSwitch<Operation *, Value>(op)
            .Case([&](gpu::SubgroupMmaComputeOp mma) { return expansion.multiply(mma, intrinsic); })
            .Case<gpu::SubgroupMmaLoadMatrixOp, gpu::SubgroupMmaStoreMatrixOp,
                  gpu::SubgroupMmaConstantMatrixOp, gpu::SubgroupMmaElementwiseOp,
                  gpu::SubgroupMmaExtractThreadLocalOp, gpu::SubgroupMmaInsertThreadLocalOp>(
                [&](auto typed) { return expansion.expand(typed); });
    if (result)
      op->getResult(0).replaceAllUsesWith(result);
    op->erase();
  }

  // Loops, branches and calls carry matrices too. Then the casts have nothing left to do.
  AttrTypeReplacer replacer;
  replacer.addReplacement([&](MMAMatrixType type) -> Type { return tilings.registersOf(type); });
  replacer.recursivelyReplaceElementsIn(scope, true, false, true);
  scope->walk([](UnrealizedConversionCastOp cast) {
    if (cast.getOperandTypes() == cast.getResultTypes()) {
      cast->replaceAllUsesWith(cast.getOperands());
      cast.erase();
    }
  });
  return success();
}

} // namespace

LogicalResult expandMatricesToWmma(gpu::GPUModuleOp kernels, const Target &target) {
  for (auto function : kernels.getOps<FunctionOpInterface>()) {
    std::optional<WmmaPlan> plan = planWmma(function, target);
    if (!plan)
      continue;
    // So that two versions of the body have the same buffers.
    if (failed(makeSharedBuffersStatic(kernels, target)))
      return failure();
    Operation *version =
        plan->alignedArguments.empty() ? function : OpBuilder(function).clone(*function);
    if (failed(expandIn(version, target, plan)))
      return failure();
    if (version != function)
      branchOnAlignment(function, cast<FunctionOpInterface>(version), *plan);
  }
  return success();
}

LogicalResult expandMatrixFragments(gpu::GPUModuleOp kernels, const Target &target) {
  return expandIn(kernels, target, std::nullopt);
}

} // namespace heddle
