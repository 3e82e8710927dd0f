// A pad or a concatenation becomes one buffer, into which a copy of each part is stored:
//
//     %whole = memref.alloc() : memref<18x18xf32>
//     gpu.memset %whole, %zero
//     %part = memref.subview %whole[1, 1] [16, 16] [1, 1]
//     bufferization.materialize_in_destination (linalg.copy %x) in %part
//
// If a kernel computes %x, the copy joins it and costs no launch.
#include "lowering/tensor/Sizes.h"
#include "lowering/tensor/Views.h"
#include "lowering/tensor/graph/Graph.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace heddle::tensors {
namespace {

using Sizes = SmallVector<OpFoldResult>;

bool suitsKernels(Type any) {
  auto type = dyn_cast<RankedTensorType>(any);
  return any.isIndex() ||
         (type && !type.getEncoding() && type.getElementType().isSignlessIntOrFloat() &&
          !llvm::is_contained(type.getShape(), 0));
}

bool movesElements(Operation *op) {
  return isReshape(op) ||
         isa<tensor::ExtractSliceOp, tensor::InsertSliceOp, tensor::PadOp, tensor::ConcatOp>(op);
}

bool isKernelToBe(Operation *op) {
  return op->getNumResults() && !isa<linalg::FillOp>(op) &&
         (isPlaced(op) || op->getName().getDialectNamespace() == "iree_linalg_ext");
}

/// The slices, pads and the like that only others of their kind keep from a kernel.
SetVector<Operation *> movesBesideKernels(func::FuncOp function) {
  SetVector<Operation *> reached;
  function.walk([&](Operation *op) {
    if (isKernelToBe(op))
      reached.insert(op);
  });
  for (size_t next = 0; next < reached.size(); ++next) {
    Operation *op = reached[next];
    SmallVector<Operation *> neighbours(op->getUsers());
    for (Value operand : op->getOperands())
      neighbours.push_back(operand.getDefiningOp());
    for (Operation *each : neighbours)
      if (each && each->getBlock() == op->getBlock() && movesElements(each))
        reached.insert(each);
  }
  return reached;
}

/// Whether linalg's kernels can read it in place, and nothing else needs it.
bool staysAView(Value view) {
  return isStridedView(view) && llvm::all_of(view.getUsers(), [](Operation *user) {
           return isReshape(user)
                      ? staysAView(user->getResult(0))
                      : (isPlaced(user) && !isa<linalg::FillOp>(user)) || isa<tensor::DimOp>(user);
         });
}

class Assembler {
public:
  explicit Assembler(Operation *op) : op(op), b(op->getLoc(), op) { b.setListener(&listener); }

  void run(tensor::ExtractSliceOp slice) {
    slice->setAttr(kViewAttr, b.getUnitAttr());
    if (staysAView(slice))
      return;
    b.setInsertionPointAfter(slice);
    Value dense = copy(slice);
    slice.getResult().replaceUsesWithIf(dense, [&](OpOperand &use) {
      return use.getOwner() != dense.getDefiningOp() && !isa<tensor::DimOp>(use.getOwner());
    });
  }

  void run(tensor::PadOp pad) {
    Value padding = pad.getConstantPaddingValue();
    if (!padding)
      return;
    if (Operation *constant = padding.getDefiningOp(); constant && pad->isAncestor(constant))
      constant->moveBefore(pad);
    Sizes inner = sizesOf(pad.getSource()), outer;
    for (auto [size, low, high] : llvm::zip(inner, pad.getMixedLowPad(), pad.getMixedHighPad()))
      outer.push_back(sum(size, sum(low, high)));
    allocate(outer);
    gpu::MemsetOp::create(b, Type(), ValueRange(), whole, padding)
        ->setAttr(kInPlaceAttr, b.getUnitAttr());
    store(pad.getSource(), pad.getMixedLowPad(), inner);
    finish();
  }

  void run(tensor::ConcatOp concat) {
    Sizes outer = sizesOf(concat.getInputs().front()), offsets(outer.size(), b.getIndexAttr(0));
    for (Value part : concat.getInputs().drop_front())
      outer[concat.getDim()] = sum(outer[concat.getDim()], sizesOf(part)[concat.getDim()]);
    allocate(outer);
    for (Value part : concat.getInputs()) {
      Sizes inner = sizesOf(part);
      store(part, offsets, inner);
      offsets[concat.getDim()] = sum(offsets[concat.getDim()], inner[concat.getDim()]);
    }
    finish();
  }

  void run(tensor::InsertSliceOp insert) {
    Value before = insert.getDest();
    auto earlier = before.getDefiningOp<bufferization::ToTensorOp>();
    if (earlier && earlier->hasAttr(kInPlaceAttr) && before.hasOneUse() &&
        earlier->getBlock() == op->getBlock()) {
      whole = earlier.getBuffer();
    } else {
      allocate(sizesOf(before));
      if (!before.getDefiningOp<tensor::EmptyOp>())
        gpu::MemcpyOp::create(
            b, Type(), ValueRange(), whole,
            bufferization::ToBufferOp::create(b, whole.getType(), before, /*read_only=*/true));
    }
    store(insert.getSource(), insert.getMixedOffsets(), insert.getMixedSizes(),
          insert.getMixedStrides());
    finish();
    if (earlier && earlier->use_empty())
      earlier.erase();
  }

private:
  OpFoldResult sum(OpFoldResult x, OpFoldResult y) {
    auto index = [&](OpFoldResult z) {
      return b.index(getValueOrCreateConstantIndexOp(b, b.getLoc(), z));
    };
    return getAsOpFoldResult(b.value(index(x) + index(y)));
  }

  Sizes sizesOf(Value array) {
    return llvm::map_to_vector(llvm::seq<int>(cast<ShapedType>(array.getType()).getRank()),
                               [&](int axis) { return getAsOpFoldResult(sizeOf(b, array, axis)); });
  }

  SmallVector<Value> dynamicSizes(Type type, const Sizes &sizes) {
    SmallVector<Value> dynamic;
    for (auto [extent, size] : llvm::zip(cast<ShapedType>(type).getShape(), sizes))
      if (ShapedType::isDynamic(extent))
        dynamic.push_back(getValueOrCreateConstantIndexOp(b, b.getLoc(), size));
    return dynamic;
  }

  Value copy(Value source) {
    Value empty = tensor::EmptyOp::create(b, source.getType(),
                                          dynamicSizes(source.getType(), sizesOf(source)));
    return linalg::CopyOp::create(b, source, empty).getResult(0);
  }

  void allocate(const Sizes &sizes) {
    auto type = cast<ShapedType>(op->getResult(0).getType());
    whole = memref::AllocOp::create(b, MemRefType::get(type.getShape(), type.getElementType()),
                                    dynamicSizes(type, sizes));
  }

  void store(Value part, const Sizes &offsets, Sizes sizes, Sizes strides = {}) {
    strides.resize(offsets.size(), b.getIndexAttr(1));
    ArrayRef<int64_t> shape = cast<ShapedType>(part.getType()).getShape();
    if (shape.size() == sizes.size())
      for (auto [extent, size] : llvm::zip(shape, sizes))
        if (ShapedType::isDynamic(extent))
          size = getValueOrCreateConstantIndexOp(b, b.getLoc(), size);
    MemRefType type = memref::SubViewOp::inferRankReducedResultType(
        shape, cast<MemRefType>(whole.getType()), offsets, sizes, strides);
    Value window = memref::SubViewOp::create(b, type, whole, offsets, sizes, strides);
    bufferization::MaterializeInDestinationOp::create(b, Type(), copy(part), window,
                                                      /*restrict=*/true, /*writable=*/true)
        ->setAttr(kInPlaceAttr, b.getUnitAttr());
  }

  void finish() {
    auto result = bufferization::ToTensorOp::create(b, op->getResult(0).getType(), whole,
                                                    /*restrict=*/true, /*writable=*/true);
    result->setAttr(kInPlaceAttr, b.getUnitAttr());
    op->replaceAllUsesWith(result);
    op->erase();
  }

  Operation *op;
  PlaceNewOps listener;
  KernelBuilder b;
  Value whole;
};

} // namespace

void viewSlices(func::FuncOp function) {
  SetVector<Operation *> moves = movesBesideKernels(function);
  SmallVector<Operation *> ops;
  function.walk([&](Operation *op) {
    if (moves.contains(op) && llvm::all_of(op->getOperandTypes(), suitsKernels) &&
        llvm::all_of(op->getResultTypes(), suitsKernels))
      ops.push_back(op);
  });
  // Slices come last, once it is known who reads them.
  auto slices = llvm::filter_to_vector(ops, llvm::IsaPred<tensor::ExtractSliceOp>);
  llvm::erase_if(ops, llvm::IsaPred<tensor::ExtractSliceOp>);
  for (Operation *op : llvm::concat<Operation *>(ops, slices))
    TypeSwitch<Operation *>(op)
        .Case<tensor::ExtractSliceOp, tensor::PadOp, tensor::ConcatOp, tensor::InsertSliceOp>(
            [](auto move) { Assembler(move).run(move); });
}

} // namespace heddle::tensors
