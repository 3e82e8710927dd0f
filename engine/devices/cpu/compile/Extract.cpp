#include "devices/cpu/compile/Extract.h"

#include "dialects/Diagnostics.h"
#include "dialects/Search.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

#include "llvm/ADT/SetVector.h"

using namespace mlir;

namespace heddle::cpu {
namespace {

void turnIntoFunction(gpu::GPUFuncOp kernel, SymbolTable &symbols) {
  OpBuilder builder(kernel);
  auto function =
      func::FuncOp::create(builder, kernel.getLoc(), kernel.getName(), kernel.getFunctionType());
  function.setArgAttrsAttr(kernel.getArgAttrsAttr());
  builder.setInsertionPointToStart(&kernel.front());
  for (auto [position, buffer] : llvm::enumerate(kernel.getWorkgroupAttributions())) {
    auto type = cast<MemRefType>(buffer.getType());
    if (!type.hasStaticShape())
      throw Error(Code::Unsupported, "a workgroup buffer needs a static shape",
                  sourceRange(buffer.getLoc()));
    OpBuilder detached(kernel.getContext());
    auto global = memref::GlobalOp::create(
        detached, buffer.getLoc(), "workgroup", builder.getStringAttr("private"), type, Attribute(),
        /*constant=*/false,
        dyn_cast_if_present<IntegerAttr>(
            kernel.getWorkgroupAttributionAttr(position, "llvm.align")));
    Value(buffer).replaceAllUsesWith(
        memref::GetGlobalOp::create(builder, buffer.getLoc(), type, symbols.insert(global)));
  }
  for (BlockArgument buffer : kernel.getPrivateAttributions())
    buffer.replaceAllUsesWith(memref::AllocaOp::create(builder, buffer.getLoc(),
                                                       cast<MemRefType>(buffer.getType()),
                                                       builder.getI64IntegerAttr(16)));
  kernel.front().eraseArguments(kernel.getFunctionType().getNumInputs(),
                                kernel.getNumWorkgroupAttributions() +
                                    kernel.getNumPrivateAttributions());
  kernel.walk([&](gpu::ReturnOp end) {
    builder.setInsertionPoint(end);
    func::ReturnOp::create(builder, end.getLoc(), end.getOperands());
    end.erase();
  });
  function.getBody().takeBody(kernel.getBody());
  symbols.erase(kernel);
}

} // namespace

OwningOpRef<ModuleOp> extractKernel(FunctionOpInterface kernel) {
  OwningOpRef<ModuleOp> module = ModuleOp::create(kernel.getLoc());
  for (Operation *needed : reachableFrom(kernel.getOperation(), kernel->getParentOp()))
    module->push_back(needed->clone());

  SymbolTable symbols(*module);
  for (auto function : llvm::to_vector(module->getOps<gpu::GPUFuncOp>()))
    turnIntoFunction(function, symbols);
  // These say how a GPU should call the function.
  for (auto function : module->getOps<FunctionOpInterface>())
    function->setDiscardableAttrs(ArrayRef<NamedAttribute>{});
  return module;
}

} // namespace heddle::cpu
