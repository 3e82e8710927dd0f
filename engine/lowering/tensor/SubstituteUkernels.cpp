// A ukernel is a function of the program that takes the op's operands, inputs first. A tensor one
// returns the op's results, and a memref one writes its outputs.
#include "dialects/Diagnostics.h"
#include "dialects/iree/Config.h"
#include "lowering/Passes.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace heddle::tensors {
namespace {

class Substitution {
public:
  Substitution(DestinationStyleOpInterface op, func::FuncOp callee, bool takesMemrefs)
      : op(op), callee(callee), takesMemrefs(takesMemrefs), b(op.getLoc(), op) {}

  LogicalResult run() {
    TypeRange results = takesMemrefs ? TypeRange() : TypeRange(op->getResults());
    auto passed = llvm::map_to_vector(op->getOperandTypes(), [&](Type type) {
      return takesMemrefs && isa<RankedTensorType>(type) ? memoryType(type) : type;
    });
    if (!llvm::equal(passed, callee.getArgumentTypes(), isCastable) ||
        !llvm::equal(callee.getResultTypes(), results, isCastable)) {
      InFlightDiagnostic error = emitError(op.getLoc(), Code::LoweringConfig);
      error << "the ukernel has to fit " << b.getFunctionType(passed, results) << ", but is "
            << callee.getFunctionType();
      error.attachNote(callee.getLoc()) << "it is defined here";
      return error;
    }

    SmallVector<Value> arguments, outputs;
    for (auto [operand, type] : llvm::zip(op->getOpOperands(), callee.getArgumentTypes())) {
      Value value = operand.get();
      if (takesMemrefs && isa<TensorType>(value.getType()))
        value = op.isDpsInit(&operand) ? outputs.emplace_back(copyOf(value)) : memoryOf(value);
      arguments.push_back(castTo(type, value));
    }
    auto call = func::CallOp::create(b, callee, arguments);
    for (auto [index, result] : llvm::enumerate(op->getResults()))
      result.replaceAllUsesWith(
          takesMemrefs ? bufferization::ToTensorOp::create(b, result.getType(), outputs[index],
                                                           /*restrict=*/true, /*writable=*/true)
                       : castTo(result.getType(), call.getResult(index)));
    op.erase();
    return success();
  }

private:
  static Type memoryType(Type tensor) {
    return MemRefType::get(cast<ShapedType>(tensor).getShape(), getElementTypeOrSelf(tensor));
  }

  static bool isCastable(Type from, Type to) {
    return from == to || tensor::CastOp::areCastCompatible(from, to) ||
           memref::CastOp::areCastCompatible(from, to);
  }

  Value castTo(Type type, Value value) {
    if (type == value.getType())
      return value;
    return isa<TensorType>(type) ? Value(tensor::CastOp::create(b, type, value))
                                 : memref::CastOp::create(b, type, value);
  }

  Value memoryOf(Value tensor) {
    return bufferization::ToBufferOp::create(b, memoryType(tensor.getType()), tensor,
                                             /*read_only=*/true);
  }

  Value copyOf(Value tensor) {
    Value copy = memref::AllocOp::create(b, tensor::getMixedSizes(b, b.getLoc(), tensor),
                                         getElementTypeOrSelf(tensor));
    memref::CopyOp::create(b, memoryOf(tensor), copy);
    return copy;
  }

  DestinationStyleOpInterface op;
  func::FuncOp callee;
  bool takesMemrefs;
  ImplicitLocOpBuilder b;
};

LogicalResult substitute(Operation *op, const iree::Ukernel &ukernel) {
  auto structured = dyn_cast<DestinationStyleOpInterface>(op);
  if (ukernel.kind == "bitcode" || !structured)
    return emitError(op->getLoc(), Code::Unsupported)
           << "Heddle substitutes only tensor and memref ukernels, and only for an op with "
              "`ins` and `outs`";
  auto callee = SymbolTable::lookupNearestSymbolFrom<func::FuncOp>(
      op, StringAttr::get(op->getContext(), ukernel.name));
  if (!callee || callee.isExternal())
    return emitError(op->getLoc(), Code::UnknownName)
           << "the ukernel is to be a func.func @" << ukernel.name
           << " with a body, but the file has none";
  if (callee->isAncestor(op))
    return emitError(op->getLoc(), Code::LoweringConfig)
           << "the ukernel @" << ukernel.name << " cannot stand in for one of its own ops";
  return Substitution(structured, callee, ukernel.kind == "memref").run();
}

LogicalResult run(ModuleOp program) {
  auto done = program.walk([](Operation *op) -> WalkResult {
    std::optional<iree::Ukernel> ukernel = iree::ukernelOf(op);
    return ukernel ? substitute(op, *ukernel) : success();
  });
  return failure(done.wasInterrupted());
}

} // namespace

const NamedPass kSubstituteUkernels("tensor-substitute-ukernels",
                                    "Replace each op that names a ukernel with a call to it", run);

} // namespace heddle::tensors
