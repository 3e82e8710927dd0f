// Matrix instructions, by name or as an op, and targets.
#include "analysis/Hover.h"
#include "analysis/hover/Pictures.h"
#include "dialects/ElementTypes.h"
#include "hardware/IntrinsicSearch.h"
#include "lowering/matrix/RecognizeIntrinsic.h"
#include "source/DeclaredTarget.h"
#include "strings/Text.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

using namespace mlir;

namespace heddle {
namespace {

/// gpu.subgroup_mma ops name no instruction, so the target's own of that shape stands in.
void describeSubgroupMma(gpu::SubgroupMmaComputeOp op, const Target &target, Prose &page) {
  auto a = cast<gpu::MMAMatrixType>(op.getOpA().getType()),
       b = cast<gpu::MMAMatrixType>(op.getOpB().getType());
  auto c = cast<gpu::MMAMatrixType>(op.getOpC().getType());
  page.paragraph(concat("C[", heddle::join(c.getShape(), "x"), "] += A[",
                        heddle::join(a.getShape(), "x"), "] * B[", heddle::join(b.getShape(), "x"),
                        "], ", printed(a.getElementType()), " into ", printed(c.getElementType()),
                        ", by one subgroup. Which lane holds which element is up to the target."));
  std::optional<ElementType> input = toElementType(a.getElementType()),
                             sum = toElementType(c.getElementType());
  if (!input || !sum)
    return;
  MmaSignature wanted{
      int(c.getShape()[0]), int(c.getShape()[1]), int(a.getShape()[1]), *input, *input, *sum};
  for (const Intrinsic &intrinsic : allIntrinsics())
    if (intrinsic.isProduct() && !intrinsic.base && intrinsic.runsOn(target) &&
        signatureOf(intrinsic) == wanted)
      return writeIntrinsic(intrinsic, &target, page);
}

/// The one that an attribute such as #iree_gpu.mma_layout<NAME> holds.
const Intrinsic *intrinsicIn(Attribute attribute) {
  std::string text = attribute ? printed(attribute) : "";
  Lexer lexer(text);
  if (!lexer.spelling(lexer.next()).ends_with("mma_layout"))
    return nullptr;
  for (Token token = lexer.next(); !token.is(TokenKind::End); token = lexer.next())
    if (const Intrinsic *intrinsic = intrinsicNamed(lexer.spelling(token)))
      return intrinsic;
  return nullptr;
}

void describeIntrinsic(const HoverSubject &subject, Prose &page) {
  const Target *target = subject.document.namedTarget(subject.enclosingOp);
  const Intrinsic *intrinsic =
      subject.word.empty() ? intrinsicIn(subject.attribute) : intrinsicNamed(subject.word);
  if (auto mma = dyn_cast_or_null<gpu::SubgroupMmaComputeOp>(subject.op))
    return describeSubgroupMma(mma, subject.target, page);
  if (subject.op)
    intrinsic = recognizeIntrinsic(subject.op, target);
  if (intrinsic)
    writeIntrinsic(*intrinsic, target, page);
  if (auto matrix = dyn_cast_or_null<gpu::MMAMatrixType>(subject.type))
    page.paragraph(concat(
        "Operand ", matrix.getOperand().front(),
        " of a subgroup's MMA: ", llvm::product_of(matrix.getShape()) / subject.target.subgroupSize,
        " or more elements a lane on ", subject.target.name, ", in a layout that is opaque."));
}

void describeTarget(const HoverSubject &subject, Prose &page) {
  const Target *target =
      subject.word.empty() ? targetOfAttribute(subject.attribute) : lookUpTarget(subject.word);
  if (target && (subject.word.empty() || subject.word == target->name))
    page.code(explainTarget(target->name, hoverOptions()), "text");
}

HoverRegistration intrinsics(10, describeIntrinsic);
HoverRegistration targets(60, describeTarget);

} // namespace

void writeIntrinsic(const Intrinsic &intrinsic, const Target *target, Prose &page) {
  if (target && !intrinsic.runsOn(*target))
    page.paragraph(explainMissingIntrinsic(intrinsic, *target));
  page.code(explainIntrinsic(intrinsic, hoverOptions()), "text");
  for (const IntrinsicOperand &operand : intrinsic.operands)
    if (operand.layout)
      page.figures.push_back(
          {concat(operand.name, " of ", intrinsic.name), operand.layout->toString()});
}

} // namespace heddle
