// The last step for ptx.wgmma and ptx.pin: inline assembly whose outputs are tied to its inputs.
#include "dialects/ptx/PtxDialect.h"

#include "backends/nvidia/SplitVectors.h"
#include "dialects/Context.h"
#include "hardware/Intrinsic.h"
#include "strings/Text.h"

#include "mlir/Conversion/ConvertToLLVM/ToLLVMInterface.h"
#include "mlir/Conversion/LLVMCommon/Pattern.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;

namespace heddle {
namespace {

class Assembly {
public:
  /// The output is `$0`, and has the registers of `type`.
  Assembly(OpBuilder &builder, Location location, VectorType type)
      : b(location, builder), type(type), words(wordsOf(type)),
        constraints{words.getElementType().isF32() ? "=f" : "=r"} {}

  std::string input(Value value) {
    if (auto vector = dyn_cast<VectorType>(value.getType()))
      add(b.createOrFold<LLVM::BitcastOp>(wordsOf(vector).clone(b.getI32Type()), value), "r");
    else
      add(value, "l");
    return concat("$", operands.size());
  }

  /// Makes these the starting values of the output.
  void tie(Value registers) { add(b.createOrFold<LLVM::BitcastOp>(words, registers), "0"); }

  Value emit(const std::string &text) {
    auto statement = LLVM::InlineAsmOp::create(b, words, operands, kTakesVectors.str() + text,
                                               heddle::join(constraints, ",") + ",~{memory}",
                                               /*has_side_effects=*/true, /*is_align_stack=*/false,
                                               LLVM::TailCallKind::None, nullptr, nullptr);
    return b.createOrFold<LLVM::BitcastOp>(type, statement.getRes());
  }

private:
  VectorType wordsOf(VectorType vector) {
    return vector.getElementType().isF32()
               ? vector
               : VectorType::get(vector.getNumElements() * vector.getElementTypeBitWidth() / 32,
                                 b.getI32Type());
  }

  void add(Value value, std::string constraint) {
    operands.push_back(value);
    constraints.push_back(std::move(constraint));
  }

  ImplicitLocOpBuilder b;
  VectorType type, words;
  std::vector<std::string> constraints;
  SmallVector<Value> operands;
};

/// The op and those right after it that each add to the sum of the one before.
SmallVector<ptx::WgmmaOp> runFrom(ptx::WgmmaOp first) {
  SmallVector<ptx::WgmmaOp> run{first};
  while (auto next = dyn_cast_or_null<ptx::WgmmaOp>(run.back()->getNextNode())) {
    if (next.getC() != run.back().getResult() || !run.back()->hasOneUse())
      break;
    run.push_back(next);
  }
  return run;
}

std::string instruction(ptx::WgmmaOp op, const std::string &operands) {
  const Intrinsic &entry = *intrinsicNamed(op.getIntrinsic());
  std::string text = concat(entry.mnemonic, " ", operands, ", ", op.getC() ? 1 : 0);
  if (isFloat(entry.a().type))
    text += ", 1, 1";
  if (bitWidth(entry.a().type) == 16 && !isa<VectorType>(op.getA().getType()))
    text += concat(", ", op.getTransposeA());
  if (bitWidth(entry.a().type) == 16)
    text += concat(", ", op.getTransposeB());
  return text + ";";
}

/// A run becomes one statement, since LLVM's time goes with the number of operands.
struct LowerWgmma : ConvertOpToLLVMPattern<ptx::WgmmaOp> {
  using ConvertOpToLLVMPattern::ConvertOpToLLVMPattern;

  LogicalResult matchAndRewrite(ptx::WgmmaOp first, OpAdaptor operands,
                                ConversionPatternRewriter &rewriter) const override {
    SmallVector<ptx::WgmmaOp> run = runFrom(first);
    Assembly assembly(rewriter, first.getLoc(), first.getType());
    std::vector<std::string> lines;
    for (ptx::WgmmaOp op : run) {
      std::string a = assembly.input(rewriter.getRemappedValue(op.getA()));
      std::string b = assembly.input(rewriter.getRemappedValue(op.getB()));
      lines.push_back(instruction(op, concat("$0, ", a, ", ", b)));
    }
    if (first.getC())
      assembly.tie(operands.getC());
    Value sum = assembly.emit(heddle::join(lines, "\n\t"));
    for (ptx::WgmmaOp op : run)
      rewriter.replaceOp(op, sum);
    return success();
  }
};

struct LowerPin : ConvertOpToLLVMPattern<ptx::PinOp> {
  using ConvertOpToLLVMPattern::ConvertOpToLLVMPattern;

  LogicalResult matchAndRewrite(ptx::PinOp op, OpAdaptor operands,
                                ConversionPatternRewriter &rewriter) const override {
    Assembly assembly(rewriter, op.getLoc(), cast<VectorType>(operands.getRegisters().getType()));
    assembly.tie(operands.getRegisters());
    rewriter.replaceOp(op, assembly.emit(""));
    return success();
  }
};

struct PtxToLlvm : ConvertToLLVMPatternInterface {
  using ConvertToLLVMPatternInterface::ConvertToLLVMPatternInterface;

  void populateConvertToLLVMConversionPatterns(ConversionTarget &, LLVMTypeConverter &converter,
                                               RewritePatternSet &patterns) const override {
    patterns.add<LowerWgmma, LowerPin>(converter);
  }
};

const DialectRegistration registration([](DialectRegistry &registry) {
  registry.addExtension(
      +[](MLIRContext *, ptx::PtxDialect *dialect) { dialect->addInterfaces<PtxToLlvm>(); });
});

} // namespace
} // namespace heddle
