// A dumped dispatch, as a function that can be called with arrays.
#include "dialects/iree/Config.h"
#include "lowering/iree/ops/Lowerings.h"

#include "mlir/Dialect/AMDGPU/IR/AMDGPUDialect.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace heddle::iree {
namespace {

MemRefType plainBufferOf(SubspanOp subspan) {
  auto binding = dyn_cast<DispatchTensorType>(subspan.getType());
  ShapedType type = binding ? binding.getTensorType() : dyn_cast<ShapedType>(subspan.getType());
  if (!type || !type.hasRank() || !MemRefType::isValidElementType(type.getElementType()))
    return nullptr;
  return MemRefType::get(type.getShape(), type.getElementType());
}

bool startsAtZero(SubspanOp subspan) {
  return !subspan.getByteOffset() || matchPattern(subspan.getByteOffset(), m_Zero());
}

struct Slice {
  template <typename Op>
  explicit Slice(Op op)
      : offsets(getMixedValues(op.getStaticOffsets(), op.getOffsets(), op.getContext())),
        sizes(getMixedValues(op.getStaticSizes(), op.getSizes(), op.getContext())),
        strides(getMixedValues(op.getStaticStrides(), op.getStrides(), op.getContext())) {
    ArrayRef<int64_t> shape = op.getBinding().getType().getTensorType().getShape();
    isWhole = llvm::all_of(offsets, isZeroInteger) && llvm::all_of(strides, isOneInteger) &&
              sizes == getMixedValues(shape, op.getDynamicDims(), op.getContext()) &&
              shape == op.getTensor().getType().getShape();
  }

  SmallVector<OpFoldResult> offsets, sizes, strides;
  bool isWhole;
};

Value readBuffer(ImplicitLocOpBuilder &builder, Value buffer, Type wanted = nullptr) {
  Value tensor = bufferization::ToTensorOp::create(
      builder, memref::getTensorTypeFromMemRefType(buffer.getType()), buffer, /*restrict=*/true);
  return wanted ? builder.createOrFold<tensor::CastOp>(wanted, tensor) : tensor;
}

/// A kernel may write its result straight into a buffer that `isUnread`.
void writeBuffer(ImplicitLocOpBuilder &builder, Value tensor, Value buffer, bool isUnread) {
  Type fitting = memref::getTensorTypeFromMemRefType(buffer.getType());
  bufferization::MaterializeInDestinationOp::create(
      builder, Type(), builder.createOrFold<tensor::CastOp>(fitting, tensor), buffer,
      /*restrict=*/isUnread, /*writable=*/true);
}

/// Replaces an op that reads or writes a binding by one on `buffer`. False if it is no such op.
bool redirect(Operation *user, Value buffer, bool isOnlyUser) {
  ImplicitLocOpBuilder builder(user->getLoc(), user);
  if (auto load = dyn_cast<TensorLoadOp>(user)) {
    Value tensor = readBuffer(builder, buffer);
    if (Slice slice(load); !slice.isWhole)
      tensor = tensor::ExtractSliceOp::create(builder, load.getType(), tensor, slice.offsets,
                                              slice.sizes, slice.strides);
    load.replaceAllUsesWith(tensor);
  } else if (auto store = dyn_cast<TensorStoreOp>(user)) {
    if (Slice slice(store); !slice.isWhole)
      buffer = memref::SubViewOp::create(
          builder,
          memref::SubViewOp::inferRankReducedResultType(store.getTensor().getType().getShape(),
                                                        cast<MemRefType>(buffer.getType()),
                                                        slice.offsets, slice.sizes, slice.strides),
          buffer, slice.offsets, slice.sizes, slice.strides);
    writeBuffer(builder, store.getTensor(), buffer, isOnlyUser);
  } else if (auto read = dyn_cast<LoadFromBufferOp>(user)) {
    read.replaceAllUsesWith(readBuffer(builder, buffer, read.getType()));
  } else if (auto write = dyn_cast<StoreToBufferOp>(user)) {
    writeBuffer(builder, write.getTensor(), buffer, isOnlyUser);
  } else {
    return false;
  }
  user->erase();
  return true;
}

/// Puts `buffer` in the place of the result of a subspan, or of a cast of one, and erases that.
LogicalResult replaceBinding(Operation *binding, Value buffer, bool isOnlyUser) {
  isOnlyUser &= binding->hasOneUse();
  for (Operation *user : llvm::SetVector<Operation *>(binding->user_begin(), binding->user_end())) {
    if (isa<amdgpu::FatRawBufferCastOp, memref::AssumeAlignmentOp>(user)) {
      if (failed(replaceBinding(user, buffer, isOnlyUser)))
        return failure();
    } else {
      redirect(user, buffer, isOnlyUser);
    }
  }
  if (!binding->use_empty()) {
    Type wanted = binding->getResult(0).getType();
    if (!memref::CastOp::areCastCompatible(buffer.getType(), wanted))
      return cannotRun(*binding->user_begin()) << "on a binding of type " << wanted;
    binding->getResult(0).replaceAllUsesWith(
        OpBuilder(binding).createOrFold<memref::CastOp>(binding->getLoc(), wanted, buffer));
  }
  binding->erase();
  return success();
}

/// To a caller, a binding is ordinary memory.
void dropBindingSpaces(func::FuncOp function) {
  AttrTypeReplacer replacer;
  replacer.addReplacement([](MemRefType type) -> Type {
    Attribute space = type.getMemorySpace();
    if (Record::from(space, "hal.descriptor_type") ||
        isa_and_present<amdgpu::AddressSpaceAttr>(space))
      return MemRefType::Builder(type).setMemorySpace(nullptr);
    return type;
  });
  replacer.recursivelyReplaceElementsIn(function, /*replaceAttrs=*/true, /*replaceLocs=*/false,
                                        /*replaceTypes=*/true);
}

LogicalResult bindSubspan(SubspanOp subspan, Value buffer, bool isOnlyUser) {
  ImplicitLocOpBuilder builder(subspan.getLoc(), subspan);
  MemRefType type = plainBufferOf(subspan);
  if (!type)
    return cannotRun(subspan) << "of type " << subspan.getType();
  if (elementsInAByte(type.getElementType()) > 1) {
    bool isWritten =
        !llvm::all_of(subspan->getUsers(), llvm::IsaPred<TensorLoadOp, LoadFromBufferOp>);
    buffer = unpackBinding(subspan, type, buffer, isWritten);
  } else if (buffer.getType() != type || !startsAtZero(subspan)) {
    Value offset = subspan.getByteOffset();
    if (!offset)
      offset = arith::ConstantIndexOp::create(builder, 0);
    buffer = memref::ViewOp::create(builder, type, buffer, offset, subspan.getDynamicDims());
  }
  return replaceBinding(subspan, buffer, isOnlyUser);
}

LogicalResult bindConstant(ConstantLoadOp load, Value word) {
  ImplicitLocOpBuilder builder(load.getLoc(), load);
  if (load.getType().isIndex())
    word = arith::IndexCastUIOp::create(builder, load.getType(), word);
  else if (load.getType().isF32())
    word = arith::BitcastOp::create(builder, load.getType(), word);
  else if (load.getType() != word.getType())
    return cannotRun(load) << "of type " << load.getType();
  load.replaceAllUsesWith(word);
  load.erase();
  return success();
}

} // namespace

void unwrapExecutable(ExecutableOp executable, const Target &target) {
  VariantOp chosen;
  for (VariantOp variant : executable.getOps<VariantOp>())
    if (!chosen || lookUpTarget(gpuTargetIn(variant.getTarget()).text("arch")) == &target)
      chosen = variant;
  SmallVector<Operation *> contents;
  if (chosen)
    for (ModuleOp inner : chosen.getOps<ModuleOp>())
      for (Operation &op : inner.getOps())
        if (!isa<DispatchConfigOp>(op))
          contents.push_back(&op);
  for (Operation *op : contents)
    op->moveBefore(executable);
  executable.erase();
}

LogicalResult bindArguments(func::FuncOp function) {
  SmallVector<SubspanOp> subspans;
  SmallVector<ConstantLoadOp> constants;
  function.walk([&](SubspanOp op) { subspans.push_back(op); });
  function.walk([&](ConstantLoadOp op) { constants.push_back(op); });
  if (!subspans.empty() || !constants.empty())
    dropBindingSpaces(function);

  Builder builder(function);
  auto bytes = MemRefType::get({ShapedType::kDynamic}, builder.getI8Type());
  SmallVector<Type> types;
  for (SubspanOp subspan : subspans) {
    types.resize(
        std::max(types.size(), Record::from(subspan.getLayout()).records("bindings").size()));
    Type &type = types[subspan.getBinding().getZExtValue()];
    MemRefType own = plainBufferOf(subspan);
    if (int64_t perByte = own ? elementsInAByte(own.getElementType()) : 1; perByte > 1)
      own = own.hasStaticShape()
                ? bytes.clone({llvm::divideCeilSigned(own.getNumElements(), perByte)})
                : bytes;
    type = startsAtZero(subspan) && (!type || type == own) ? own : bytes;
  }
  llvm::replace(types, Type(), Type(bytes));
  size_t first = function.getNumArguments(), firstConstant = first + types.size(), words = 0;
  for (ConstantLoadOp load : constants)
    words = std::max<size_t>(words, *Record::from(load.getLayout()).integer("constants"));
  types.append(words, builder.getI32Type());
  for (Type type : types)
    if (failed(
            function.insertArgument(function.getNumArguments(), type, nullptr, function.getLoc())))
      return failure();

  auto numbers =
      llvm::map_to_vector(subspans, [](SubspanOp op) { return op.getBinding().getZExtValue(); });
  for (auto [subspan, number] : llvm::zip(subspans, numbers))
    if (failed(bindSubspan(subspan, function.getArgument(first + number),
                           llvm::count(numbers, number) == 1)))
      return failure();
  for (ConstantLoadOp load : constants)
    if (failed(bindConstant(
            load, function.getArgument(firstConstant + load.getOrdinal().getZExtValue()))))
      return failure();
  // Loads from and stores to buffers occur outside dispatches too.
  function.walk([](Operation *op) {
    if (isa<LoadFromBufferOp, StoreToBufferOp>(op))
      redirect(op, op->getOperands().back(), /*isOnlyUser=*/false);
  });
  return success();
}

} // namespace heddle::iree
