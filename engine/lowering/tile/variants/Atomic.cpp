// Of the threads that hold an element, only the first updates it, and then tells the others.
#include "lowering/tile/dispatch/Exchange.h"
#include "lowering/tile/dispatch/LayoutRules.h"
#include "lowering/tile/dispatch/Places.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;

namespace heddle::tile {
namespace {

Value update(AtomicOp op, KernelBuilder &b, const Window::Address &place, ArrayRef<Value> given) {
  arith::AtomicRMWKind kind = *arith::symbolizeAtomicRMWKind(stringifyUpdate(op.getKind()));
  return memref::AtomicRMWOp::create(b, kind, given[0], place.memref, place.indices);
}

Value update(AtomicCasOp, KernelBuilder &b, const Window::Address &place, ArrayRef<Value> given) {
  auto swap = memref::GenericAtomicRMWOp::create(b, place.memref, place.indices);
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(swap.getBody());
  Value old = swap.getCurrentValue(), bits = b.toBits(old);
  Value matches = arith::CmpIOp::create(b, arith::CmpIPredicate::eq, bits, b.toBits(given[0]));
  memref::AtomicYieldOp::create(b, b.select(matches, given[1], old));
  return swap;
}

void fence(DispatchContext &context, LLVM::AtomicOrdering ordering, StringRef among) {
  bool isAmd = context.target().isAmd();
  StringRef scope = among == "block"    ? (isAmd ? "workgroup" : "block")
                    : among == "device" ? (isAmd ? "agent" : "device")
                                        : "";
  LLVM::FenceOp::create(context.builder, ordering, scope);
}

template <typename Op>
struct Atomic : RelatedVariant<Op> {
  Atomic() : RelatedVariant<Op>("scalar", 0, Reach::Cluster) {}

  static bool sharesResult(Op op) {
    return !op->use_empty() && layoutOf(op.getType())->copies() > 1;
  }

  void check(Op op, const DispatchContext &context, Predicates &require) const override {
    RelatedVariant<Op>::check(op, context, require);
    require("it is relaxed, or the target is NVIDIA's or AMD's",
            op.getOrder().value_or("relaxed") == "relaxed" || context.target().isNvidia() ||
                context.target().isAmd());
  }

  int64_t scratchBytes(Op op, const DispatchContext &context) const override {
    return sharesResult(op) ? exchangeBytes(context, shapeOf(op), getElementTypeOrSelf(op)) : 0;
  }

  Value generate(Op op, DispatchContext &context) const override {
    KernelBuilder &b = context.builder;
    Layout layout = *layoutOf(op.getType());
    Places places(context, op, shapeOf(op), layout);
    SmallVector<Registers, 2> operands;
    for (Value tile : op->getOperands().take_front(isa<AtomicOp>(*op) ? 1 : 2))
      operands.emplace_back(b, context.registers(tile));
    StringRef order = op.getOrder().value_or("relaxed"), among = op.getAmong().value_or("device");

    if (order == "release" || order == "acq_rel") {
      context.barrier();
      fence(context, LLVM::AtomicOrdering::release, among);
    }
    Condition isFirst = holdsFirstCopy(context, layout);
    auto type = VectorType::get(layout.size(Axis::Register), getElementTypeOrSelf(op));
    Value old = tabulate(b, type, [&](Index reg) {
      auto given = llvm::map_to_vector(operands, [&](const Registers &each) { return each[reg]; });
      return b.choose(
          b.both(isFirst, places.isActive(reg)),
          [&] { return update(op, b, places.window.at(places[reg]), given); },
          [&] { return b.zero(type.getElementType()); });
    });
    if (order == "acquire" || order == "acq_rel") {
      fence(context, LLVM::AtomicOrdering::acquire, among);
      context.barrier();
    }
    return sharesResult(op) ? exchange(context, old, shapeOf(op), layout, layout) : old;
  }
};

const Register<Atomic<AtomicOp>> atomic;
const Register<Atomic<AtomicCasOp>> atomicCas;

} // namespace
} // namespace heddle::tile
