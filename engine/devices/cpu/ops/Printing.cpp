// gpu.printf and cf.assert.
#include "devices/cpu/compile/Emitter.h"
#include "devices/cpu/runtime/Cluster.h"
#include "dialects/Diagnostics.h"
#include "lowering/gpu/PrintfFormat.h"
#include "strings/Text.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"

using namespace mlir;

namespace heddle::cpu {
namespace {

void print(Thread &thread, const std::string *format) {
  Cluster &cluster = thread.cluster();
  const std::byte *next = thread.exchange.values;
  cluster.output += formatPrintf(*format, [&](PrintfArgument) {
    return loadAs<uint64_t>(std::exchange(next, next + sizeof(uint64_t)));
  });
  cluster.onOutput(cluster);
}

/// gpu-expand-ops has matched the arguments to the format.
void emulate(gpu::PrintfOp op, Emitter &emit) {
  SmallVector<Value> values;
  for (Value value : op.getArgs()) {
    values.push_back(emit.cast(value, emit.builder.getI64Type()));
    // The sanitizer checks what the runtime is called with.
    if (emit.compilation.sanitize)
      emit.call([](Thread &, uint64_t) {}, values.back());
  }
  emit.stage(values);
  emit.call(print, emit.compilation.keep(op.getFormat().str()));
}

struct Assertion {
  /// "file:line: function"
  std::string place;
  std::string message;
};

/// In CUDA's words, which programs' tests look for.
void failAssertion(Thread &thread, const Assertion *assertion) {
  thread.cluster().failAssertion(thread, concat(assertion->place, ": block: [",
                                                join(thread.block().registers.id, ","),
                                                "], thread: [", join(thread.registers.id, ","),
                                                "] Assertion `", assertion->message, "` failed."));
}

void emulate(cf::AssertOp op, Emitter &emit) {
  SourceRange range = sourceRange(op.getLoc());
  auto named = op.getLoc()->findInstanceOf<NameLoc>();
  std::string function = named ? named.getName().str() : emit.compilation.program.kernel;
  Assertion assertion{concat(range.file, ":", range.begin.line, ": ", function), op.getMsg().str()};
  emit.when(arith::XOrIOp::create(emit.builder, op.getArg(), emit.constant(1, 1)),
            [&] { emit.call(failAssertion, emit.compilation.keep(std::move(assertion))); });
}

const EmulationRegistration registration([](Emulations &table) {
  table.add<gpu::PrintfOp>(emulate);
  table.add<cf::AssertOp>(emulate);
});

} // namespace
} // namespace heddle::cpu
