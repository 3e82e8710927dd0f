// gpu.printf and cf.assert.
#include "devices/cpu/compile/Emitter.h"
#include "devices/cpu/runtime/Cluster.h"
#include "dialects/Diagnostics.h"
#include "strings/Text.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"

using namespace mlir;

namespace heddle::cpu {
namespace {

/// Some text, and then at most one conversion, as a format for the C library.
struct Piece {
  enum class Takes : uint8_t { Nothing, Int, LongLong, Double };
  std::string format;
  Takes takes = Takes::Nothing;
};

/// The format comes from the user, so only conversions that read one number get through.
std::vector<Piece> splitFormat(StringRef format, Emitter &emit) {
  std::vector<Piece> pieces(1);
  format = format.take_until([](char letter) { return letter == 0; });
  while (!format.empty()) {
    Piece &piece = pieces.back();
    size_t plain = format.starts_with("%%") ? 2 : format.find('%');
    piece.format += format.take_front(plain);
    format = format.substr(plain);
    if (plain != 0)
      continue;
    StringRef flags = format.take_front(format.find_first_not_of("-+ #.0123456789", 1));
    format = format.substr(flags.size());
    StringRef length =
        format.take_while([](char letter) { return StringRef("hlzjt").contains(letter); });
    StringRef conversion = format.substr(length.size(), 1);
    format = format.substr(length.size() + 1);
    piece.format += flags;
    if (conversion.empty() || !StringRef("diuoxXcpfFeEgGaA").contains(conversion) ||
        flags.size() > 12)
      emit.unsupported("with the conversion '" + flags + length + conversion + "'");
    if (StringRef("fFeEgGaA").contains(conversion)) {
      piece.takes = Piece::Takes::Double;
    } else if (conversion == "p") {
      piece.takes = Piece::Takes::LongLong;
    } else if (length.empty() || length.starts_with("h") || conversion == "c") {
      piece.takes = Piece::Takes::Int;
      piece.format += length == "h" || length == "hh" ? length : "";
    } else {
      piece.takes = Piece::Takes::LongLong;
      piece.format += "ll";
    }
    piece.format += conversion;
    pieces.emplace_back();
  }
  return pieces;
}

template <typename Number>
void append(std::string &text, const std::string &format, Number number) {
  size_t start = text.size();
  int length = std::max(0, std::snprintf(nullptr, 0, format.c_str(), number));
  text.resize(start + length);
  std::snprintf(text.data() + start, length + 1, format.c_str(), number);
}

void print(Thread &thread, const std::vector<Piece> *pieces) {
  Cluster &cluster = thread.cluster();
  const std::byte *next = thread.exchange.values;
  for (const Piece &piece : *pieces) {
    if (piece.takes == Piece::Takes::Double)
      append(cluster.output, piece.format, loadAs<double>(next));
    else if (piece.takes == Piece::Takes::LongLong)
      append(cluster.output, piece.format, loadAs<long long>(next));
    else
      append(cluster.output, piece.format, loadAs<int>(next));
    next += sizeof(int64_t);
  }
  cluster.onOutput(cluster);
}

void emulate(gpu::PrintfOp op, Emitter &emit) {
  std::vector<Piece> pieces = splitFormat(op.getFormat(), emit);
  if (pieces.size() - 1 > op.getArgs().size())
    throw Error(Code::InvalidIr,
                concat("the format asks for ", pieces.size() - 1, " values, but there are ",
                       op.getArgs().size()),
                sourceRange(op.getLoc()));
  SmallVector<Value> values;
  for (Value value : op.getArgs()) {
    if (isa<FloatType>(value.getType()) && !value.getType().isF64())
      value = arith::ExtFOp::create(emit.builder, emit.builder.getF64Type(), value);
    values.push_back(emit.cast(value, emit.builder.getI64Type()));
    // The sanitizer checks what the runtime is called with.
    if (emit.compilation.sanitize)
      emit.call([](Thread &, uint64_t) {}, values.back());
  }
  emit.stage(values);
  emit.call(print, emit.compilation.keep(std::move(pieces)));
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
