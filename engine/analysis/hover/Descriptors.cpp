// Constant descriptors of wgmma and tcgen05, field by field.
#include "hardware/Descriptors.h"

#include "analysis/Hover.h"
#include "dialects/ptx/PtxDialect.h"
#include "lowering/matrix/RecognizeIntrinsic.h"
#include "strings/Text.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/IR/Matchers.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace heddle {
namespace {

struct Decoded {
  std::string title;
  std::vector<DescriptorField> fields;
};

std::optional<uint64_t> constantOf(Value value) {
  APInt bits;
  return matchPattern(value, m_ConstantInt(&bits)) ? std::optional(bits.getZExtValue())
                                                   : std::nullopt;
}

/// A descriptor is mostly a constant that the start address is put into.
std::optional<uint64_t> constantPartOf(Value value) {
  Operation *op = value.getDefiningOp();
  if (op && llvm::is_contained({"ori", "addi", "or", "add"}, op->getName().stripDialect()))
    for (Value part : op->getOperands())
      if (std::optional<uint64_t> bits = constantOf(part); bits && *bits >> 32)
        return bits;
  return constantOf(value);
}

/// Whose shared-memory descriptor this operand is.
std::optional<Family> readerOf(OpOperand &use) {
  Operation *op = use.getOwner();
  if (!use.get().getType().isInteger(64))
    return std::nullopt;
  if (isa<NVVM::WgmmaMmaAsyncOp, ptx::WgmmaOp>(op))
    return Family::Wgmma;
  bool isMma = op->getName().getStringRef().starts_with("nvvm.tcgen05.mma") && ptxKindOf(op);
  if (isa<NVVM::Tcgen05CpOp>(op) || (isMma && use.getOperandNumber() <= 2))
    return Family::Tcgen05Mma;
  return std::nullopt;
}

std::optional<Decoded> decode(OpOperand &use) {
  constexpr unsigned kInstructionDescriptor = 3;
  Operation *op = use.getOwner();
  std::optional<uint64_t> bits = constantPartOf(use.get());
  if (!bits)
    return std::nullopt;
  if (std::optional<Family> family = readerOf(use))
    return Decoded{llvm::formatv("{0:x16}, a shared-memory descriptor of {1}{2}", *bits,
                                 familyName(*family),
                                 constantOf(use.get()) ? "" : ", before the rest is added"),
                   SharedDescriptor::decode(*family, *bits).fields(*family)};
  std::optional<PtxKind> kind = ptxKindOf(op);
  if (!kind || !op->getName().getStringRef().starts_with("nvvm.tcgen05.mma") ||
      use.getOperandNumber() != kInstructionDescriptor)
    return std::nullopt;
  return Decoded{
      llvm::formatv("{0:x8}, an instruction descriptor of kind {1}", *bits, kindName(*kind)),
      InstructionDescriptor::decode(*kind, *bits).fields()};
}

void write(const Decoded &decoded, Prose &page) {
  std::string text = decoded.title;
  for (const auto &[bits, name, value] : decoded.fields)
    text += llvm::formatv("\n  bits {0,-6} {1}: {2}", bits, name, value);
  page.code(text, "text");
}

/// The first use as a descriptor, of the value itself or of what it is the constant part of.
std::optional<Decoded> decodeFirstUse(Value value) {
  for (OpOperand &use : value.getUses()) {
    if (std::optional<Decoded> decoded = decode(use))
      return decoded;
    for (Value sum : use.getOwner()->getResults())
      if (constantOf(value) && sum.getType().isInteger(64) &&
          constantPartOf(sum) == constantOf(value))
        for (OpOperand &later : sum.getUses())
          if (std::optional<Decoded> decoded = decode(later))
            return decoded;
  }
  return std::nullopt;
}

void describeDescriptors(const HoverSubject &subject, Prose &page) {
  if (subject.value)
    if (std::optional<Decoded> decoded = decodeFirstUse(subject.value))
      write(*decoded, page);
  if (subject.op)
    for (OpOperand &use : subject.op->getOpOperands())
      if (std::optional<Decoded> decoded = decode(use))
        write(*decoded, page);
}

HoverRegistration descriptors(9, describeDescriptors);

} // namespace
} // namespace heddle
