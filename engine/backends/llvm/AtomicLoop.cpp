// Upstream's loop swaps floats, where LLVM takes only their bits, and copies just the first block
// of the body, whose result has to be computed there.
#include "backends/llvm/Expansions.h"

#include "mlir/Conversion/LLVMCommon/Pattern.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;

namespace heddle {
namespace {

struct SwapInALoop : ConvertOpToLLVMPattern<memref::GenericAtomicRMWOp> {
  using ConvertOpToLLVMPattern::ConvertOpToLLVMPattern;

  LogicalResult matchAndRewrite(memref::GenericAtomicRMWOp op, OpAdaptor operands,
                                ConversionPatternRewriter &rewriter) const override {
    Location place = op.getLoc();
    Region &body = op.getAtomicBody();
    auto yield = cast<memref::AtomicYieldOp>(body.back().getTerminator());
    FailureOr<Block *> entry = rewriter.convertRegionTypes(&body, *getTypeConverter());
    if (failed(entry))
      return failure();
    Type type = (*entry)->getArgument(0).getType();
    Type bits = rewriter.getIntegerType(type.getIntOrFloatBitWidth());
    auto as = [&](Type wanted, Value value) -> Value {
      return type == bits ? value : LLVM::BitcastOp::create(rewriter, place, wanted, value);
    };

    Value address = getStridedElementPtr(rewriter, place, op.getMemref().getType(),
                                         operands.getMemref(), operands.getIndices());
    Block *before = op->getBlock();
    Block *after = rewriter.splitBlock(before, op->getIterator());
    Block *head = rewriter.createBlock(after, bits, place);
    Value expected = head->getArgument(0), current = as(type, expected);
    LLVM::BrOp::create(rewriter, place, current, *entry);
    rewriter.inlineRegionBefore(body, after);
    rewriter.setInsertionPointToEnd(before);
    LLVM::BrOp::create(rewriter, place, Value(LLVM::LoadOp::create(rewriter, place, bits, address)),
                       head);

    rewriter.setInsertionPoint(yield);
    Value wanted = as(bits, rewriter.getRemappedValue(yield.getResult()));
    Value outcome = LLVM::AtomicCmpXchgOp::create(rewriter, place, address, expected, wanted,
                                                  LLVM::AtomicOrdering::acq_rel,
                                                  LLVM::AtomicOrdering::monotonic);
    Value found = LLVM::ExtractValueOp::create(rewriter, place, outcome, 0);
    Value swapped = LLVM::ExtractValueOp::create(rewriter, place, outcome, 1);
    rewriter.replaceOpWithNewOp<LLVM::CondBrOp>(yield, swapped, after, ValueRange(), head, found);
    rewriter.replaceOp(op, current);
    return success();
  }
};

} // namespace

void updateInALoop(memref::AtomicRMWOp update, RewriterBase &rewriter) {
  Location place = update.getLoc();
  auto loop =
      memref::GenericAtomicRMWOp::create(rewriter, place, update.getMemref(), update.getIndices());
  rewriter.setInsertionPointToEnd(loop.getBody());
  Value next = update.getValue();
  if (update.getKind() != arith::AtomicRMWKind::assign)
    next = arith::getReductionOp(update.getKind(), rewriter, place, loop.getCurrentValue(), next);
  memref::AtomicYieldOp::create(rewriter, place, next);
  rewriter.replaceOp(update, loop);
}

void populateAtomicLoopPatterns(const LLVMTypeConverter &converter, RewritePatternSet &patterns) {
  patterns.add<SwapInALoop>(converter, /*benefit=*/2);
}

} // namespace heddle
