#include "backends/xe/Narrow.h"

#include "backends/llvm/Expansions.h"
#include "backends/scalars/Arithmetic.h"
#include "backends/scalars/VectorOps.h"
#include "dialects/Diagnostics.h"

#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Dialect/ControlFlow/Transforms/StructuralTypeConversions.h"
#include "mlir/Dialect/Func/Transforms/FuncConversions.h"
#include "mlir/Dialect/UB/IR/UBOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace heddle {
namespace {

Type elementOf(Type type) {
  auto vector = dyn_cast<VectorType>(type);
  return vector ? vector.getElementType() : type;
}

template <typename Access>
std::optional<Scalars> accessElements(ImplicitLocOpBuilder &b, Access op, const Scalars &stored) {
  if (isa<VectorType>(op.getMemRefType().getElementType()) || op.getVectorType().getRank() > 1)
    return std::nullopt;
  Scalars loaded;
  for (int64_t position = 0; position < op.getVectorType().getNumElements(); ++position) {
    SmallVector<Value> indices(op.getIndices());
    if (position > 0)
      indices.back() =
          arith::AddIOp::create(b, indices.back(), arith::ConstantIndexOp::create(b, position));
    if (op->getNumResults() > 0)
      loaded.push_back(memref::LoadOp::create(b, op.getBase(), indices));
    else
      memref::StoreOp::create(b, stored[position], op.getBase(), indices);
  }
  return loaded;
}

std::optional<Scalars> split(ImplicitLocOpBuilder &b, Operation *op, ArrayRef<Scalars> operands) {
  if (auto load = dyn_cast<vector::LoadOp>(op))
    return accessElements(b, load, {});
  if (auto store = dyn_cast<vector::StoreOp>(op))
    return accessElements(b, store, operands[0]);
  if (auto poison = dyn_cast<ub::PoisonOp>(op))
    return Scalars(cast<VectorType>(poison.getType()).getNumElements(),
                   ub::PoisonOp::create(b, elementOf(poison.getType())));
  if (DenseElementsAttr values; matchPattern(op, m_Constant(&values)))
    return llvm::map_to_vector(values.getValues<Attribute>(), [&](Attribute value) -> Value {
      return arith::ConstantOp::create(b, cast<TypedAttr>(value));
    });
  if (op->hasTrait<OpTrait::Elementwise>())
    return repeatForElements(b, op, operands, elementOf);
  return computeOnElements(b, op, operands, elementOf);
}

struct SplitOp : ConversionPattern {
  SplitOp(const TypeConverter &converter, MLIRContext *context)
      : ConversionPattern(converter, MatchAnyOpTypeTag(), 1, context) {}

  LogicalResult matchAndRewrite(Operation *op, ArrayRef<ValueRange> operands,
                                ConversionPatternRewriter &rewriter) const override {
    ImplicitLocOpBuilder b(op->getLoc(), rewriter);
    std::optional<Scalars> elements = split(b, op, llvm::to_vector_of<Scalars>(operands));
    if (!elements)
      return failure();
    SmallVector<ValueRange> results;
    for (size_t index = 0, count = op->getNumResults(); index < count; ++index)
      results.push_back(
          ArrayRef(*elements).slice(index * elements->size() / count, elements->size() / count));
    rewriter.replaceOpWithMultiple(op, results);
    return success();
  }
};

struct ElementConverter : TypeConverter {
  ElementConverter() {
    addConversion([](Type type) { return type; });
    addConversion([](VectorType type, SmallVectorImpl<Type> &elements) {
      elements.append(type.getNumElements(), type.getElementType());
      return success();
    });
    addSourceMaterialization([](OpBuilder &b, VectorType type, ValueRange parts, Location place) {
      return Value(vector::FromElementsOp::create(b, place, type, parts));
    });
    addTargetMaterialization([](OpBuilder &b, TypeRange, ValueRange whole, Location place) {
      return Scalars(vector::ToElementsOp::create(b, place, whole.front()).getElements());
    });
  }
};

/// Atomics on floats are extensions that not every card has.
LogicalResult swapFloatsInALoop(memref::AtomicRMWOp update, PatternRewriter &rewriter) {
  if (!isa<FloatType>(update.getType()))
    return failure();
  updateInALoop(update, rewriter);
  return success();
}

bool isOddWidth(unsigned bits) { return !llvm::is_contained({8U, 16U, 32U, 64U}, bits); }

bool canExpress(Operation *op, Type type) {
  if (isa<memref::AtomicRMWOp, memref::GenericAtomicRMWOp>(op) && widthOf(type) < 32)
    return false;
  auto vector = dyn_cast<VectorType>(type);
  if (vector &&
      (vector.getRank() != 1 || !llvm::is_contained({2, 3, 4, 8, 16}, vector.getNumElements())))
    return false;
  if (!elementOf(type).isIntOrFloat() || !isOddWidth(widthOf(type)))
    return true;
  if (vector || widthOf(type) > 64)
    return false;
  bool computes = op->hasTrait<OpTrait::Elementwise>() &&
                  !isa<arith::ExtSIOp, arith::ExtUIOp, arith::TruncIOp, arith::BitcastOp,
                       arith::IndexCastOp, arith::IndexCastUIOp, arith::SelectOp>(op);
  return !computes || type.isInteger(1);
}

} // namespace

void splitVectorsIntoScalars(gpu::GPUModuleOp kernels) {
  MLIRContext *context = kernels.getContext();
  RewritePatternSet expansions(context);
  populateSpirvExpansionPatterns(expansions);
  expansions.add(swapFloatsInALoop);
  applyExpansions(kernels, std::move(expansions));
  runPass(kernels, createSCFToControlFlowPass());

  ElementConverter converter;
  ConversionTarget target(*context);
  // What no pattern takes is neither legal nor illegal, and stays.
  target.markUnknownOpDynamicallyLegal([&](Operation *op) {
    auto function = dyn_cast<func::FuncOp>(op);
    bool isDone =
        function ? converter.isSignatureLegal(function.getFunctionType()) : converter.isLegal(op);
    return isDone ? std::optional(true) : std::nullopt;
  });
  RewritePatternSet patterns(context);
  patterns.add<SplitOp>(converter, context);
  cf::populateCFStructuralTypeConversions(converter, patterns);
  populateFunctionOpInterfaceTypeConversionPattern<func::FuncOp>(patterns, converter);
  populateCallOpTypeConversionPattern(patterns, converter);
  populateReturnOpTypeConversionPattern(patterns, converter);
  DiagnosticCollector diagnostics(context, Code::Unsupported);
  diagnostics.require(applyPartialConversion(kernels, target, std::move(patterns)));
}

void refuseOddSizes(gpu::GPUModuleOp kernels) {
  kernels.walk([](Operation *op) {
    for (TypeRange types : {TypeRange(op->getResultTypes()), TypeRange(op->getOperandTypes())})
      for (Type type : types)
        if (!canExpress(op, type))
          throw Error(Code::Unsupported,
                      llvm::formatv("target xe cannot express '{0}' on {1}", op->getName(), type),
                      sourceRange(op->getLoc()));
  });
}

void carryBfloatAsBits(TypeConverter &converter) {
  converter.addConversion(
      [](BFloat16Type type) { return IntegerType::get(type.getContext(), 16); });
  // For the ops of XeVM, which keep their types.
  auto cast = [](OpBuilder &b, Type type, ValueRange values, Location place) -> Value {
    bool isBfloat = values.size() == 1 &&
                    (elementOf(type).isBF16() || elementOf(values.front().getType()).isBF16());
    return isBfloat ? LLVM::BitcastOp::create(b, place, type, values.front()) : Value();
  };
  converter.addSourceMaterialization(cast);
  converter.addTargetMaterialization(cast);
}

void accessWholeBytes(llvm::Module &module) {
  for (llvm::Function &function : module)
    for (llvm::Instruction &access : llvm::make_early_inc_range(llvm::instructions(function))) {
      if (!isa<llvm::LoadInst, llvm::StoreInst>(access))
        continue;
      auto *type = dyn_cast<llvm::IntegerType>(llvm::getLoadStoreType(&access));
      if (!type || !isOddWidth(type->getBitWidth()))
        continue;
      llvm::IRBuilder<> builder(&access);
      llvm::Type *whole = builder.getIntNTy(module.getDataLayout().getTypeAllocSizeInBits(type));
      if (auto *store = dyn_cast<llvm::StoreInst>(&access)) {
        store->setOperand(0, builder.CreateZExt(store->getValueOperand(), whole));
      } else {
        llvm::Value *bytes = builder.CreateLoad(whole, llvm::getLoadStorePointerOperand(&access));
        access.replaceAllUsesWith(builder.CreateTrunc(bytes, type));
        access.eraseFromParent();
      }
    }
}

} // namespace heddle
