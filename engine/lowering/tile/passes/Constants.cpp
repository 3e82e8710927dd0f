#include "lowering/tile/passes/Constants.h"

#include "lowering/KernelBuilder.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;

namespace heddle::tile {
namespace {

/// Memory holds neither an index nor a part of a byte.
DenseElementsAttr asStored(DenseElementsAttr elements) {
  Type element = elements.getElementType();
  unsigned bits = element.isIndex() ? 64 : llvm::alignTo(element.getIntOrFloatBitWidth(), 8);
  auto plain = RankedTensorType::get(elements.getType().getShape(), element);
  elements = elements.reshape(plain);
  if (isa<FloatType>(element) || element.isInteger(bits))
    return elements;
  return elements.mapValues(IntegerType::get(element.getContext(), bits),
                            [&](const APInt &value) { return value.zext(bits); });
}

memref::GlobalOp globalOf(DenseElementsAttr elements, gpu::GPUFuncOp kernel) {
  auto module = kernel->getParentOfType<gpu::GPUModuleOp>();
  for (auto global : module.getOps<memref::GlobalOp>())
    if (global.getConstant() && global.getInitialValue() == elements &&
        !global.getType().getMemorySpace())
      return global;
  OpBuilder b(kernel.getContext());
  auto global = memref::GlobalOp::create(
      b, kernel.getLoc(), "tile", b.getStringAttr("private"),
      MemRefType::get(elements.getType().getShape(), elements.getElementType()), elements,
      /*constant=*/true, b.getI64IntegerAttr(16));
  SymbolTable(module).insert(global, module.begin());
  return global;
}

} // namespace

void loadConstantTiles(gpu::GPUFuncOp kernel, function_ref<Scope(Value)> teamOf) {
  kernel.walk([&](arith::ConstantOp constant) {
    auto type = dyn_cast<RankedTensorType>(constant.getType());
    if (!type || isa<SplatElementsAttr>(constant.getValue()))
      return;
    KernelBuilder b(constant.getLoc(), constant);
    memref::GlobalOp global =
        globalOf(asStored(cast<DenseElementsAttr>(constant.getValue())), kernel);
    auto stored = RankedTensorType::get(type.getShape(), global.getType().getElementType(),
                                        type.getEncoding());
    Value tile = LoadOp::create(b, stored,
                                memref::GetGlobalOp::create(b, global.getType(), global.getName()),
                                ValueRange(), /*padding=*/nullptr, teamOf(constant));
    if (type.getElementType().isIndex())
      tile = arith::IndexCastOp::create(b, type, tile);
    else if (stored != type)
      tile = arith::TruncIOp::create(b, type, tile);
    constant.replaceAllUsesWith(tile);
    constant.erase();
  });
}

} // namespace heddle::tile
