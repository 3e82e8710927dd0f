#include "lowering/triton/ToTiles.h"

#include "dialects/Diagnostics.h"
#include "hardware/Target.h"
#include "lowering/Passes.h"
#include "lowering/tile/windows/FindWindows.h"
#include "lowering/triton/Translator.h"
#include "values/Arguments.h"

#include "mlir/Conversion/ControlFlowToSCF/ControlFlowToSCF.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/IR/Dominance.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;

namespace heddle::tt {
namespace {

constexpr int64_t kDefaultWarps = 4;

/// An early return is a branch to a block of its own. Tiles need scf.
LogicalResult structure(FuncOp function) {
  IRRewriter rewriter(function.getContext());
  (void)eraseUnreachableBlocks(rewriter, function->getRegions());
  ControlFlowToSCFTransformation toScf;
  auto lift = [&](Region *region) {
    DominanceInfo dominance;
    return WalkResult(success(region->empty() || region->hasOneBlock() ||
                              succeeded(transformCFGToSCF(*region, toScf, dominance))));
  };
  return failure(function->walk(lift).wasInterrupted());
}

DictionaryAttr promisesOf(BlockArgument argument, Translator &t) {
  NamedAttrList promises;
  Type type = argument.getType();
  if (auto pointer = dyn_cast<PointerType>(type); pointer && pointer.getPointee().isIntOrFloat())
    promises.set(kPointerAttr, TypeAttr::get(pointer.getPointee()));
  if (auto descriptor = dyn_cast<DescriptorType>(type)) {
    promises.set(kPointerAttr, TypeAttr::get(descriptor.getBlock().getElementType()));
    promises.set(kMultipleAttr, t.b.getI32IntegerAttr(16));
  }
  if (Attribute multiple = attributeOfArgument(argument, "tt.divisibility"))
    promises.set(kMultipleAttr, multiple);
  if (type.isInteger() && !type.isInteger(1) && t.kernel->getParentOp()->hasAttr(kNonNegativeAttr))
    promises.set(kNonNegativeAttr, t.b.getUnitAttr());
  return promises.getDictionary(type.getContext());
}

/// A descriptor's sizes and strides are the arguments that follow it.
Parts partsOfArgument(BlockArgument original, gpu::GPUFuncOp kernel, Translator &t) {
  unsigned position = original.getArgNumber();
  Parts parts{kernel.getArgument(position)};
  auto descriptor = dyn_cast<DescriptorType>(original.getType());
  if (isa<ShapedType>(original.getType()) || isBlockPointer(original.getType()))
    return t.refuse("a kernel's arguments are numbers, pointers and descriptors");
  if (descriptor || isElementPointer(original.getType()))
    parts.push_back(t.b.zero(t.b.getI64Type()));
  if (!descriptor)
    return parts;
  size_t count = 2 * descriptor.getBlock().getRank();
  auto numbers = kernel.getArguments().drop_front(position + 1).take_front(count);
  if (numbers.size() < count ||
      !llvm::all_of(numbers, [](Value v) { return v.getType().isInteger(); }))
    return t.refuse("a descriptor among the arguments needs its sizes and strides after it");
  for (Value number : numbers)
    parts.push_back(castIntegers(t.b, number, t.b.getI64Type()));
  parts.push_back(t.b.zero(t.b.getI1Type()));
  return parts;
}

LogicalResult translateKernel(FuncOp function, gpu::GPUModuleOp home, const Target &target,
                              TranslationOptions options) {
  Translator t(function, target, options);
  KernelBuilder &b = t.b;
  b.setInsertionPointToEnd(home.getBody());
  auto types =
      llvm::map_to_vector(function.getArguments(), [&](Value each) { return t.typeOf(each); });
  auto kernel = gpu::GPUFuncOp::create(b, function.getName(), b.getFunctionType(types, {}));
  kernel->setAttr(gpu::GPUDialect::getKernelFuncAttrName(), b.getUnitAttr());
  if (options.sanitize)
    kernel->setAttr(tile::kSanitizedAttr, b.getUnitAttr());
  auto warps = function->getParentOp()->getAttrOfType<IntegerAttr>("ttg.num-warps");
  if (warps || !options.waitsForLaunch) {
    int64_t count = warps ? warps.getValue().getLimitedValue(1024) : kDefaultWarps;
    kernel.setKnownBlockSize(ArrayRef<int32_t>{int32_t(count * target.subgroupSize), 1, 1});
  }

  b.setInsertionPointToStart(&kernel.front());
  Parts arguments;
  for (auto [original, argument] : llvm::zip(function.getArguments(), kernel.getArguments())) {
    argument.setLoc(original.getLoc());
    kernel.setArgAttrs(argument.getArgNumber(), promisesOf(original, t));
    arguments.append(partsOfArgument(original, kernel, t));
  }
  if (!t.hasFailed())
    t.translateBody(function.front(), arguments);
  gpu::ReturnOp::create(b);
  return success(!t.hasFailed() && succeeded(verify(kernel)));
}

} // namespace

LogicalResult translateToTiles(ModuleOp program, const Target &target, TranslationOptions options) {
  auto functions = llvm::to_vector(program.getOps<FuncOp>());
  if (functions.empty())
    return success();
  DialectRegistry registry;
  insertLoweringDialects(registry);
  for (StringRef dialect : registry.getDialectNames())
    program.getContext()->getOrLoadDialect(dialect);
  if (!llvm::all_of(functions, [](FuncOp each) { return succeeded(structure(each)); }))
    return failure();

  OpBuilder builder(program.getContext());
  auto home = gpu::GPUModuleOp::create(builder, program.getLoc(), "triton");
  SymbolTable(program).insert(home);
  for (FuncOp function : functions)
    if (function.isPublic() && !function.isExternal() &&
        failed(translateKernel(function, home, target, options)))
      return failure();
  for (FuncOp function : functions)
    function.erase();
  return success();
}

const NamedPass kToTiles("triton-to-tiles", "Turn Triton's kernels into tile kernels",
                         [](ModuleOp program, const Target &target) {
                           return translateToTiles(program, target);
                         });

} // namespace heddle::tt
