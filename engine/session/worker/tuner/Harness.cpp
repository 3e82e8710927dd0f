#include "session/worker/tuner/Harness.h"

#include "dialects/Diagnostics.h"
#include "dialects/ElementTypes.h"
#include "dialects/iree/Config.h"
#include "lowering/tensor/Placement.h"
#include "strings/Text.h"

#include "mlir/AsmParser/AsmParser.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace heddle::tensors;

namespace heddle::tuner {
namespace {

/// Of one array, so that a mistyped extent is an error and not the end of the machine's memory.
constexpr double kMostElements = 1LL << 31;

class HarnessBuilder {
public:
  HarnessBuilder(Operation *original, ArrayRef<int64_t> extents)
      : original(original), b(original->getLoc(), original->getContext()) {
    for (int64_t extent : extents)
      lastPoint.push_back(extent - 1);
    harness.module = ModuleOp::create(b.getLoc());
    b.setInsertionPointToStart(harness.module->getBody());
    function = func::FuncOp::create(b, "trial", b.getFunctionType({}, {}));
    function->setAttr(kRunOn, b.getStringAttr("device"));
    b.setInsertionPointToStart(function.addEntryBlock());
    b.setInsertionPoint(func::ReturnOp::create(b));
  }

  Harness build(const Group &group, const std::string &candidate) {
    for (const Member &member : group.members)
      supplyOperands(group, member);
    for (linalg::FillOp fill : group.fills) {
      supplyScalar(fill.value());
      if (fill->getNumResults())
        values.map(fill.output(), values.lookup(fill->getResult(0)));
      copy(fill);
    }
    Operation *root = nullptr;
    for (const Member &member : group.members) {
      Operation *made = copy(member.op);
      root = root ? root : made;
    }
    return finish(root, candidate);
  }

  Harness build(ArrayRef<IndexedOperand> operands, size_t outputs, const std::string &candidate) {
    supplyCaptured(original);
    SmallVector<Value> supplied;
    for (auto [position, access] : llvm::enumerate(operands)) {
      if (!isa<ShapedType>(access.value.getType())) {
        supplyScalar(access.value);
        supplied.push_back(values.lookup(access.value));
        continue;
      }
      Value memory = addArray(access);
      supplied.push_back(asGiven(access.value, memory));
      if (position + outputs < operands.size())
        continue;
      harness.arrays.back().isWritten = true;
      if (original->getNumResults())
        results.emplace_back(original->getResult(results.size()), memory);
    }
    Operation *made = b.clone(*original, values);
    made->setOperands(supplied);
    for (auto [result, init] : llvm::zip(made->getResults(), ArrayRef(supplied).take_back(outputs)))
      result.setType(init.getType());
    for (StringRef key : {"lowering_config", "compilation_info"})
      made->removeDiscardableAttr(key);
    return finish(made, candidate);
  }

private:
  Harness finish(Operation *root, const std::string &candidate) {
    for (auto [result, memory] : results)
      bufferization::MaterializeInDestinationOp::create(b, Type(), values.lookup(result), memory,
                                                        /*restrict=*/true, /*writable=*/true);
    configure(root, candidate);
    return std::move(harness);
  }

  void supplyCaptured(Operation *op) {
    visitUsedValuesDefinedAbove(op->getRegions(),
                                [&](OpOperand *captured) { supplyScalar(captured->get()); });
  }

  void supplyOperands(const Group &group, const Member &member) {
    supplyCaptured(member.op);
    for (OpOperand &operand : member.op->getOpOperands()) {
      Value value = operand.get();
      bool isComputed = llvm::any_of(
          group.members, [&](const Member &each) { return each.op == value.getDefiningOp(); });
      if (!isa<ShapedType>(value.getType()))
        supplyScalar(value);
      else if (isComputed || values.contains(value))
        continue;
      else if (isScratch(group, value))
        values.map(value, allocate(member.read(operand)));
      else
        values.map(value, asGiven(value, addArray(member.read(operand))));
    }
    for (int output : llvm::seq<int>(linalg::LinalgOp(member.op).getNumDpsInits())) {
      IndexedOperand written = member.written(output);
      bool isTensor = isa<TensorType>(written.value.getType());
      if (isTensor ? !group.escapes(member, output) : isScratch(group, written.value))
        continue;
      Value memory = isTensor ? addArray(written) : values.lookup(written.value);
      harness.arrays[cast<BlockArgument>(memory).getArgNumber()].isWritten = true;
      if (isTensor)
        results.emplace_back(written.value, memory);
    }
  }

  /// It holds a value for each row between passes, and the passes are fused only if it is one.
  static bool isScratch(const Group &group, Value memory) {
    return group.revisitsRows() && memory.getDefiningOp<memref::AllocOp>() &&
           memory != group.members.back().written(0).value &&
           llvm::any_of(group.fills, [&](linalg::FillOp fill) { return fill.output() == memory; });
  }

  Value allocate(const IndexedOperand &access) {
    SmallVector<int64_t> shape;
    for (int64_t last : access.map.compose(lastPoint))
      shape.push_back(last + 1);
    return memref::AllocOp::create(b, MemRefType::get(shape, getElementTypeOrSelf(access.value)));
  }

  void supplyScalar(Value value) {
    TypedAttr constant;
    if (!matchPattern(value, m_Constant(&constant)))
      constant = b.getOneAttr(value.getType());
    values.map(value, arith::ConstantOp::create(b, constant));
  }

  Value asGiven(Value original, Value memory) {
    if (isa<MemRefType>(original.getType()))
      return memory;
    return bufferization::ToTensorOp::create(
        b, memref::getTensorTypeFromMemRefType(memory.getType()), memory, /*restrict=*/true);
  }

  /// What is dynamic stays so, and strides stay as they are, since both shape the kernel.
  Value addArray(const IndexedOperand &access) {
    MemRefType original = access.memoryType();
    ArraySpec array{*toElementType(original.getElementType())};
    SmallVector<int64_t> declared(original.getShape());
    double elements = 1;
    for (auto [last, size] : llvm::zip(access.map.compose(lastPoint), declared)) {
      elements *= array.shape.emplace_back(last + 1);
      size = ShapedType::isDynamic(size) ? size : last + 1;
    }
    if (elements > kMostElements)
      throw Error(Code::InputLimit,
                  concat("an operand of ", join(array.shape, "x"), " is too large to tune with"),
                  sourceRange(b.getLoc()));
    auto type = MemRefType::get(declared, original.getElementType(), original.getLayout());
    auto strides = type.getStridesAndOffset().first;
    int64_t reach = 1;
    for (auto [stride, size] : llvm::reverse(llvm::zip(strides, array.shape))) {
      stride = ShapedType::isDynamic(stride) ? reach : stride;
      reach = std::max(reach, stride * size);
    }
    array.strides.assign(strides.begin(), strides.end());
    harness.arrays.push_back(array);
    (void)function.insertArgument(function.getNumArguments(), type, {}, b.getLoc());
    return function.getArguments().back();
  }

  Operation *copy(Operation *op) {
    auto made = cast<linalg::LinalgOp>(b.clone(*op, values));
    for (auto [result, init] : llvm::zip(made->getResults(), made.getDpsInits()))
      result.setType(init.getType());
    for (StringRef key : {"lowering_config", "compilation_info"})
      made->removeDiscardableAttr(key);
    return made;
  }

  void configure(Operation *root, const std::string &candidate) {
    if (candidate.empty()) {
      root->setDiscardableAttrs(original->getDiscardableAttrDictionary());
      if (Attribute translation =
              original->getParentOfType<func::FuncOp>()->getAttr("translation_info"))
        function->setAttr("translation_info", translation);
      return;
    }
    root->setDiscardableAttr("compilation_info", parseCandidate(candidate, b.getContext()));
  }

  Operation *original;
  ImplicitLocOpBuilder b;
  SmallVector<int64_t> lastPoint;
  Harness harness;
  func::FuncOp function;
  IRMapping values;
  /// Tensors that are compared, and the arrays that they go to.
  SmallVector<std::pair<Value, Value>> results;
};

} // namespace

int64_t ArraySpec::length() const {
  int64_t last = 0;
  for (auto [size, stride] : llvm::zip(shape, strides))
    last += (size - 1) * stride;
  return last + 1;
}

Attribute parseCandidate(const std::string &candidate, MLIRContext *context) {
  DiagnosticCollector diagnostics(context, Code::Argument);
  Attribute info = parseAttribute(candidate, context);
  if (!iree::Record::from(info, "iree_codegen.compilation_info"))
    throw Error(Code::Argument, "a candidate is the text of an #iree_codegen.compilation_info");
  return info;
}

Harness makeHarness(const Group &group, ArrayRef<int64_t> extents, const std::string &candidate) {
  return HarnessBuilder(group.root(), extents).build(group, candidate);
}

Harness makeHarness(Operation *op, ArrayRef<IndexedOperand> operands, size_t outputs,
                    ArrayRef<int64_t> extents, const std::string &candidate) {
  return HarnessBuilder(op, extents).build(operands, outputs, candidate);
}

} // namespace heddle::tuner
