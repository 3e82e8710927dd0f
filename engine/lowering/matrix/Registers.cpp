#include "lowering/matrix/Registers.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace heddle {

SmallVector<Value> toRegisters(ImplicitLocOpBuilder &builder, Value fragment) {
  auto type = cast<VectorType>(fragment.getType());
  bool inPairs = type.getElementType().isF16();
  SmallVector<Value> registers;
  for (int64_t first = 0; first < type.getNumElements(); first += 1 + inPairs)
    registers.push_back(
        inPairs ? builder.createOrFold<vector::ExtractStridedSliceOp>(fragment, first, 2, 1)
                : builder.createOrFold<vector::ExtractOp>(fragment, first));
  return registers;
}

LLVM::LLVMStructType registersType(VectorType fragment) {
  Type element = fragment.getElementType();
  bool inPairs = element.isF16();
  return LLVM::LLVMStructType::getLiteral(
      fragment.getContext(), SmallVector<Type>(fragment.getNumElements() / (1 + inPairs),
                                               inPairs ? VectorType::get(2, element) : element));
}

Value fromRegisters(ImplicitLocOpBuilder &builder, Value registers, VectorType type) {
  SmallVector<Value> elements;
  for (int64_t number = 0; std::ssize(elements) < type.getNumElements(); ++number) {
    Value word = LLVM::ExtractValueOp::create(builder, registers, number);
    if (isa<VectorType>(word.getType()))
      for (int64_t half : {0, 1})
        elements.push_back(vector::ExtractOp::create(builder, word, half));
    else
      elements.push_back(word);
  }
  return vector::FromElementsOp::create(builder, type, elements);
}

} // namespace heddle
