// Triton's inline assembly and map_elementwise work on a few elements at a time, whichever those
// are. So they stay as they are until each thread has its own vector, and then go through that.
#include "dialects/triton/Triton.h"
#include "lowering/KernelBuilder.h"
#include "lowering/Passes.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;

namespace heddle::tt {
namespace {

using Values = SmallVector<Value>;

Values applyRegion(MapOp op, KernelBuilder &b, ArrayRef<Value> elements) {
  IRMapping mapping;
  Block &body = op.getBody().front();
  mapping.map(body.getArguments(), elements);
  for (Operation &each : body.without_terminator())
    b.clone(each, mapping);
  return llvm::map_to_vector(body.back().getOperands(),
                             [&](Value v) { return mapping.lookupOrDefault(v); });
}

/// Elements narrower than a register go into one together, as an integer.
Values applyAssembly(AssemblyOp op, KernelBuilder &b, ArrayRef<Value> elements) {
  int64_t pack = op.getPackedElement();
  auto perRegister = [&](Type element) {
    return std::clamp<int64_t>(32 / element.getIntOrFloatBitWidth(), 1, pack);
  };
  auto registerType = [&](Type element) -> Type {
    int64_t count = perRegister(element);
    return count == 1 && !element.isFloat(8)
               ? element
               : b.getIntegerType(count * element.getIntOrFloatBitWidth());
  };
  auto recast = [&](ArrayRef<Value> from, int64_t count, Type element) {
    return b.unpack(b.make<vector::BitCastOp>(VectorType::get(count, element), b.pack(from)));
  };
  Values inputs, results;
  for (int64_t count = 0; !elements.empty(); elements = elements.drop_front(count)) {
    Type element = elements.front().getType();
    count = perRegister(element);
    inputs.append(recast(elements.take_front(count), 1, registerType(element)));
  }
  SmallVector<Type> outputs, kinds;
  for (Value result : op.getResults()) {
    Type element = getElementTypeOrSelf(result);
    outputs.append(pack / perRegister(element), registerType(element));
    kinds.resize(outputs.size(), element);
  }
  Type type =
      outputs.size() == 1 ? outputs[0] : LLVM::LLVMStructType::getLiteral(b.getContext(), outputs);
  auto statement = LLVM::InlineAsmOp::create(
      b, type, inputs, op.getAsmString(), op.getConstraints(), !op.getPure(),
      /*is_align_stack=*/false, LLVM::TailCallKind::None, nullptr, nullptr);
  for (auto [position, element] : llvm::enumerate(kinds)) {
    Value output = statement.getRes();
    if (outputs.size() > 1)
      output = LLVM::ExtractValueOp::create(b, output, int64_t(position));
    results.append(recast(output, perRegister(element), element));
  }
  return results;
}

/// A last group that is short repeats an element.
void expand(auto op, size_t pack, auto apply) {
  KernelBuilder b(op.getLoc(), op);
  auto elementsOf = [&](Value value) {
    return isa<VectorType>(value.getType()) ? b.unpack(value) : Values{value};
  };
  auto operands = llvm::map_to_vector(op->getOperands(), elementsOf);
  size_t count = operands.empty() ? 1 : operands[0].size();
  SmallVector<Values> results(op->getNumResults());
  for (size_t first = 0; first < count; first += pack) {
    Values group;
    for (const Values &elements : operands)
      for (size_t each = first; each < first + pack; ++each)
        group.push_back(elements[std::min(each, count - 1)]);
    for (auto [position, value] : llvm::enumerate(apply(op, b, group)))
      results[position / pack].push_back(value);
  }
  for (auto [result, elements] : llvm::zip(op->getResults(), results))
    result.replaceAllUsesWith(isa<VectorType>(result.getType())
                                  ? b.pack(ArrayRef(elements).take_front(count))
                                  : elements[0]);
  op.erase();
}

LogicalResult run(ModuleOp program) {
  program.walk([](AssemblyOp op) { expand(op, op.getPackedElement(), applyAssembly); });
  program.walk([](MapOp op) { expand(op, op.getPack(), applyRegion); });
  return success();
}

} // namespace

const NamedPass
    kExpandPerThread("triton-expand-per-thread",
                     "Apply Triton's inline assembly and maps to each thread's elements", run);

} // namespace heddle::tt
