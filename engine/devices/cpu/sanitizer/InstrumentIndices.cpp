#include "devices/cpu/sanitizer/Hooks.h"
#include "devices/cpu/sanitizer/Instrument.h"
#include "lowering/gpu/KernelFacts.h"
#include "lowering/gpu/VendorOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "mlir/Support/DebugStringHelper.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace heddle::cpu {
namespace {

struct ElementAccess {
  Value memref;
  SmallVector<Value> indices;
  bool writes = false;
  /// How far it reaches along the last axes; 1 along all others.
  SmallVector<int64_t> shape;
  /// In place of the last of those: a number, or a vector of i1.
  Value count;
};

std::string withoutLayout(MemRefType type) {
  return debugString(MemRefType::get(type.getShape(), type.getElementType()));
}

/// Empty unless the memref is a pointer that the source gives a name.
std::string nameOfPointer(Value memory) {
  auto view = memory.getDefiningOp<memref::ViewOp>();
  auto argument = dyn_cast<BlockArgument>(view ? view.getSource() : memory);
  auto name = argument ? dyn_cast<NameLoc>(argument.getLoc()) : nullptr;
  return name ? "'" + name.getName().str() + "'" : "";
}

class IndexChecks {
public:
  explicit IndexChecks(Emitter &emit) : emit(emit), builder(emit.builder) {}

  void check(const ElementAccess &access, bool isSource = false) {
    auto type = dyn_cast<MemRefType>(access.memref.getType());
    // Hardware checks an access to a buffer, which may leave it by design.
    if (!type || isFatBuffer(type) || type.getRank() > kMaxCheckedRank ||
        type.getRank() < int64_t(access.shape.size()))
      return;
    SmallVector<Value> extents;
    for (int64_t axis = 0; axis < type.getRank(); ++axis)
      extents.push_back(builder.createOrFold<memref::DimOp>(access.memref, axis));
    std::string name = nameOfPointer(access.memref);
    ElementSite site{.type = name.empty() ? withoutLayout(type) : name,
                     .isSource = isSource,
                     .isContiguous = type.getLayout().isIdentity()};
    emitCheck(std::move(site), access, access.indices, extents);

    Value memref = access.memref;
    while (isa_and_present<memref::CastOp, memref::MemorySpaceCastOp, memref::AssumeAlignmentOp>(
        memref.getDefiningOp()))
      memref = memref.getDefiningOp()->getOperand(0);
    if (auto view = memref.getDefiningOp<memref::SubViewOp>())
      checkSource(access, view);
    else if (auto cast = memref.getDefiningOp<memref::ReinterpretCastOp>())
      checkSource(access, cast);
  }

private:
  Value index(OpFoldResult value) {
    return getValueOrCreateConstantIndexOp(builder, builder.getLoc(), value);
  }
  Value addProduct(Value sum, Value factor, Value other) {
    return builder.createOrFold<arith::AddIOp>(sum,
                                               builder.createOrFold<arith::MulIOp>(factor, other));
  }

  void emitCheck(ElementSite site, const ElementAccess &access, SmallVector<Value> indices,
                 SmallVector<Value> extents) {
    site.site = emit.compilation.siteOf(builder.getLoc());
    site.rank = indices.size();
    site.writes = access.writes;
    site.spans.fill(1);
    llvm::copy(access.shape, site.spans.end() - access.shape.size());
    site.isMasked = access.count && isa<VectorType>(access.count.getType());
    while (indices.size() < 2) {
      indices.insert(indices.begin(), emit.constant(0, 64));
      extents.insert(extents.begin(), emit.constant(1, 64));
    }
    size_t row = indices.size() - 2;
    for (size_t axis = 0; axis < row; ++axis)
      emit.call(noteAxis, int64_t(kMaxCheckedRank - indices.size() + axis), indices[axis],
                extents[axis]);
    if (row == 0 && !site.isSource && !access.count && access.shape.empty()) {
      emit.call(checkScalar, emit.compilation.keep(std::move(site)), indices[0], extents[0],
                indices[1], extents[1]);
      return;
    }
    Value count = access.count ? access.count : emit.constant(site.spans.back(), 64);
    emit.call(checkElement, emit.compilation.keep(std::move(site)), indices[row], extents[row],
              indices[row + 1], extents[row + 1], count);
  }

  void checkSource(const ElementAccess &access, memref::SubViewOp view) {
    llvm::SmallBitVector dropped = view.getDroppedDims();
    SmallVector<OpFoldResult> strides = view.getMixedStrides();
    ElementAccess outer{view.getSource(), {}, access.writes};
    const Value *inner = access.indices.begin();
    for (auto [axis, offset] : llvm::enumerate(view.getMixedOffsets()))
      outer.indices.push_back(dropped[axis]
                                  ? index(offset)
                                  : addProduct(index(offset), *inner++, index(strides[axis])));
    if (!strides.empty() && !dropped[strides.size() - 1] && isOneInteger(strides.back())) {
      outer.shape.assign(access.shape.end() - !access.shape.empty(), access.shape.end());
      outer.count = access.count;
    } else if (access.count) {
      return;
    }
    check(outer, /*isSource=*/true);
  }

  /// Only for memory whose size the sanitizer cannot tell from its address.
  void checkSource(const ElementAccess &access, memref::ReinterpretCastOp cast) {
    Value source = cast.getSource();
    auto type = dyn_cast<MemRefType>(source.getType());
    auto argument = dyn_cast<BlockArgument>(source);
    std::string name = nameOfPointer(source);
    bool isWhole = source.getDefiningOp<memref::AllocaOp>() || !name.empty() ||
                   (argument && argument.getOwner()->isEntryBlock() &&
                    isa<FunctionOpInterface>(argument.getOwner()->getParentOp()) &&
                    SymbolTable::getSymbolName(argument.getOwner()->getParentOp()) ==
                        emit.compilation.program.kernel);
    if (!type || !isWhole || !type.getLayout().isIdentity() || type.getRank() == 0)
      return;
    Value position = index(cast.getMixedOffsets().front());
    for (auto [at, stride] : llvm::zip_equal(access.indices, cast.getMixedStrides()))
      position = addProduct(position, at, index(stride));
    Value size = index(builder.getIndexAttr(1));
    for (int64_t axis = 0; axis < type.getRank(); ++axis)
      size = builder.createOrFold<arith::MulIOp>(size,
                                                 builder.createOrFold<memref::DimOp>(source, axis));
    ElementAccess flat = access;
    flat.shape.erase(flat.shape.begin(), flat.shape.end() - !flat.shape.empty());
    emitCheck(
        {.type = name.empty() ? "the flattened " + withoutLayout(type) : name, .isSource = true},
        flat, {position}, {size});
  }

  Emitter &emit;
  ImplicitLocOpBuilder &builder;
};

template <typename Op>
SmallVector<ElementAccess> vectorAccess(Op op, bool writes, Value mask = {}) {
  ElementAccess access{op.getBase(), op.getIndices(), writes};
  VectorType type = op.getVectorType();
  if (!isa<VectorType>(getElementTypeOrSelf(op.getBase())))
    access.shape.assign(type.getShape().begin(), type.getShape().end());
  access.count = mask;
  if (mask && (type.getRank() != 1 || type.getNumElements() > 64))
    return {};
  return {access};
}

/// Where a transfer may leave its memref, it does so by design.
template <typename Op>
SmallVector<ElementAccess> transferAccess(Op op, bool writes) {
  if (op.hasOutOfBoundsDim() || !op.getPermutationMap().isMinorIdentity() ||
      isa<vector::MaskOp>(op->getParentOp()))
    return {};
  return vectorAccess(op, writes, op.getMask());
}

SmallVector<ElementAccess> accessesOf(Operation *op) {
  using Accesses = SmallVector<ElementAccess>;
  return llvm::TypeSwitch<Operation *, Accesses>(op)
      .Case([](memref::LoadOp load) { return Accesses{{load.getMemref(), load.getIndices()}}; })
      .Case<memref::StoreOp, memref::AtomicRMWOp, memref::GenericAtomicRMWOp>(
          [](auto store) { return Accesses{{store.getMemref(), store.getIndices(), true}}; })
      .Case([](vector::LoadOp load) { return vectorAccess(load, false); })
      .Case([](vector::StoreOp store) { return vectorAccess(store, true); })
      .Case([](vector::MaskedLoadOp load) { return vectorAccess(load, false, load.getMask()); })
      .Case([](vector::MaskedStoreOp store) { return vectorAccess(store, true, store.getMask()); })
      .Case([](vector::TransferReadOp read) { return transferAccess(read, false); })
      .Case([](vector::TransferWriteOp write) { return transferAccess(write, true); })
      .Case([](nvgpu::LdMatrixOp load) {
        // With fewer than four matrices, the later lanes' addresses are not used.
        return load.getNumTiles() == 4 ? Accesses{{load.getSrcMemref(), load.getIndices()}}
                                       : Accesses{};
      })
      .Case([](nvgpu::DeviceAsyncCopyOp copy) {
        int64_t elements = copy.getDstElements().getSExtValue();
        return Accesses{
            {copy.getSrc(), copy.getSrcIndices(), false, {elements}, copy.getSrcElements()},
            {copy.getDst(), copy.getDstIndices(), true, {elements}}};
      })
      .Default(Accesses{});
}

/// An id stays below its upper_bound; a size may reach it.
std::optional<int64_t> largestPromised(Operation *op) {
  if (auto limit = op->getAttrOfType<IntegerAttr>(kPromisedBelowAttr))
    return limit.getInt() - 1;
  auto bound = op->getAttrOfType<IntegerAttr>("upper_bound");
  if (!bound || !isa<gpu::GPUDialect>(op->getDialect()))
    return std::nullopt;
  return bound.getInt() - op->getName().getStringRef().ends_with("_id");
}

} // namespace

void checkIndices(ModuleOp module, Compilation &compilation, const LLVMTypeConverter &converter) {
  module.walk([&](Operation *op) {
    for (const ElementAccess &access : accessesOf(op)) {
      Emitter emit(compilation, converter, op);
      IndexChecks(emit).check(access);
    }
    if (std::optional<int64_t> largest = largestPromised(op)) {
      Emitter emit(compilation, converter, op);
      emit.builder.setInsertionPointAfter(op);
      emit.call(checkPromise, Value(op->getResult(0)), *largest);
    }
  });
}

} // namespace heddle::cpu
