#include "backends/Messages.h"

#include "dialects/Diagnostics.h"
#include "lowering/gpu/PrintfFormat.h"
#include "strings/Text.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

#include <bit>

using namespace mlir;

namespace heddle {
namespace {

SmallVector<Value> splitIntoWords(ImplicitLocOpBuilder &b, ValueRange values) {
  SmallVector<Value> words;
  for (Value value : values) {
    if (value.getType().isF64())
      value = arith::BitcastOp::create(b, b.getI64Type(), value);
    if (value.getType().isInteger(32)) {
      words.push_back(value);
      continue;
    }
    Value high = arith::ShRUIOp::create(b, value, arith::ConstantIntOp::create(b, 32, 64));
    for (Value half : {value, high})
      words.push_back(arith::TruncIOp::create(b, b.getI32Type(), half));
  }
  return words;
}

void append(ImplicitLocOpBuilder &b, memref::GlobalOp array, int site, ValueRange arguments) {
  auto index = [&](int64_t value) -> Value { return arith::ConstantIndexOp::create(b, value); };
  SmallVector<Value> words = splitIntoWords(b, arguments);
  // Sites count from 1, so that a record which found no room reads as the end.
  words.insert(words.begin(), arith::ConstantIntOp::create(b, site + 1, 32));
  Value buffer = memref::GetGlobalOp::create(b, array.getType(), array.getSymName());
  Value claimed = memref::AtomicRMWOp::create(b, arith::AtomicRMWKind::addi,
                                              arith::ConstantIntOp::create(b, words.size(), 32),
                                              buffer, index(0));
  Value start = arith::IndexCastUIOp::create(b, b.getIndexType(), claimed);
  Value fits = arith::CmpIOp::create(b, arith::CmpIPredicate::ult, start,
                                     index(kMessageWords - words.size()));
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(scf::IfOp::create(b, fits).thenBlock());
  for (auto [position, word] : llvm::enumerate(words))
    memref::StoreOp::create(b, word, buffer,
                            Value(arith::AddIOp::create(b, start, index(position + 1))));
}

/// The line that CUDA prints, with conversions for the block's and the thread's ids.
std::string assertionFormat(cf::AssertOp assertion) {
  SourceRange place = sourceRange(assertion.getLoc());
  auto named = assertion.getLoc()->findInstanceOf<NameLoc>();
  std::string function = named ? named.getName().str() : "(unknown)";
  return concat(escapeForPrintf(concat(place.file, ":", place.begin.line, ": ", function)),
                ": block: [%u,%u,%u], thread: [%u,%u,%u] Assertion `",
                escapeForPrintf(assertion.getMsg()), "` failed.\n");
}

SmallVector<Value> blockAndThreadIds(ImplicitLocOpBuilder &b) {
  SmallVector<Value> ids;
  for (int axis = 0; axis < 6; ++axis) {
    auto dimension = gpu::Dimension(axis % 3);
    Value id = axis < 3 ? Value(gpu::BlockIdOp::create(b, dimension))
                        : Value(gpu::ThreadIdOp::create(b, dimension));
    ids.push_back(arith::IndexCastUIOp::create(b, b.getI32Type(), id));
  }
  return ids;
}

} // namespace

Messages Messages::extract(gpu::GPUModuleOp kernels,
                           function_ref<void(OpBuilder &, Location)> endThread) {
  SmallVector<Operation *> ops;
  kernels.walk([&](Operation *op) {
    if (isa<gpu::PrintfOp, cf::AssertOp>(op))
      ops.push_back(op);
  });
  Messages messages;
  if (ops.empty())
    return messages;

  kernels.getContext()->loadDialect<memref::MemRefDialect, scf::SCFDialect>();
  auto b = ImplicitLocOpBuilder::atBlockBegin(kernels.getLoc(), kernels.getBody());
  auto type = MemRefType::get({kMessageWords}, b.getI32Type(), AffineMap(),
                              b.getAttr<gpu::AddressSpaceAttr>(gpu::AddressSpace::Global));
  auto array = memref::GlobalOp::create(b, kMessageArray, StringAttr(), type, b.getUnitAttr(),
                                        /*constant=*/false, IntegerAttr());
  for (auto [site, op] : llvm::enumerate(ops)) {
    b.setLoc(op->getLoc());
    b.setInsertionPoint(op);
    if (auto print = dyn_cast<gpu::PrintfOp>(op)) {
      messages.sites.push_back({print.getFormat().str()});
      append(b, array, site, print.getArgs());
    } else {
      auto assertion = cast<cf::AssertOp>(op);
      messages.sites.push_back(
          {assertionFormat(assertion),
           Diagnostic{Severity::Error, Code::Assertion,
                      "assertion failed: " + assertion.getMsg().str(), sourceRange(op->getLoc())}});
      b.setInsertionPointToStart(scf::IfOp::create(b, assertion.getArg(), true).elseBlock());
      append(b, array, site, blockAndThreadIds(b));
      if (endThread)
        endThread(b, op->getLoc());
    }
    op->erase();
  }
  return messages;
}

void Messages::replay(std::span<const uint32_t> words) const {
  const Diagnostic *failure = nullptr;
  size_t next = 1;
  auto take = [&] { return next < words.size() ? uint64_t(words[next++]) : 0; };
  for (uint64_t number = take(); number > 0 && number <= sites.size(); number = take()) {
    const Site &site = sites[number - 1];
    std::string text = formatPrintf(site.format, [&](PrintfArgument kind) {
      uint64_t low = take();
      return kind == PrintfArgument::Int32 ? low : low | take() << 32;
    });
    // Where a thread cannot be stopped, what it prints after its failure must not show.
    if (site.failure || !failure)
      std::fputs(text.c_str(), site.failure ? stderr : stdout);
    if (site.failure && !failure)
      failure = &*site.failure;
  }
  std::fflush(stdout);
  if (failure)
    throw Error(Diagnostics{*failure});
  if (words[0] >= kMessageWords)
    std::fputs("heddle: the kernel printed more than the 4 MiB that are kept\n", stderr);
}

} // namespace heddle
