#include "backends/nvidia/VectorAtomics.h"

#include "dialects/ptx/PtxDialect.h"
#include "strings/Text.h"

#include "mlir/Conversion/LLVMCommon/Pattern.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;

namespace heddle {
namespace {

struct LowerRed : ConvertOpToLLVMPattern<ptx::RedOp> {
  using ConvertOpToLLVMPattern::ConvertOpToLLVMPattern;

  LogicalResult matchAndRewrite(ptx::RedOp op, OpAdaptor operands,
                                ConversionPatternRewriter &rewriter) const override {
    ImplicitLocOpBuilder b(op.getLoc(), rewriter);
    VectorType type = op.getValue().getType();
    Type element = type.getElementType();
    int64_t words = type.getNumElements() * type.getElementTypeBitWidth() / 32;
    Value packed = b.createOrFold<LLVM::BitcastOp>(VectorType::get(words, b.getI32Type()),
                                                   operands.getValue());
    Value address = getStridedElementPtr(rewriter, op.getLoc(), op.getTarget().getType(),
                                         operands.getTarget(), operands.getIndices());
    SmallVector<Value> inputs{address};
    std::vector<std::string> names;
    std::string constraints = "l,";
    for (int64_t word = 0; word < words; ++word) {
      inputs.push_back(LLVM::ExtractElementOp::create(
          b, packed, LLVM::ConstantOp::create(b, b.getI32Type(), word)));
      names.push_back(concat("$", word + 1));
      constraints += "r,";
    }
    std::string list = heddle::join(names, ", ");
    std::string text =
        concat("red.relaxed.gpu",
               cast<LLVM::LLVMPointerType>(address.getType()).getAddressSpace() ? ".global" : "",
               ".add", element.isF32() ? "" : ".noftz", words > 1 ? concat(".v", words) : "",
               element.isF32()   ? ".f32"
               : element.isF16() ? ".f16x2"
                                 : ".bf16x2",
               " [$0], ", words > 1 ? concat("{", list, "}") : list, ";");
    LLVM::InlineAsmOp::create(b, Type(), inputs, text, constraints + "~{memory}",
                              /*has_side_effects=*/true, /*is_align_stack=*/false,
                              LLVM::TailCallKind::None, nullptr, nullptr);
    rewriter.eraseOp(op);
    return success();
  }
};

} // namespace

void addVectorAtomics(const LLVMTypeConverter &converter, RewritePatternSet &patterns) {
  patterns.add<LowerRed>(converter);
}

} // namespace heddle
