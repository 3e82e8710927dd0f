#include "devices/host/Printing.h"

#include "lowering/gpu/KernelFacts.h"
#include "strings/Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace heddle {
namespace {

APInt readBits(Type type, const void *address) {
  unsigned width = type.isIndex() ? 64 : type.getIntOrFloatBitWidth();
  SmallVector<uint64_t> words(llvm::divideCeil(width, 64));
  std::memcpy(words.data(), address, llvm::divideCeil(width, 8));
  return {width, words};
}

} // namespace

double readNumber(Type type, const void *address) {
  APInt bits = readBits(type, address);
  auto format = dyn_cast<FloatType>(type);
  if (!format)
    return bits.signedRoundToDouble();
  APFloat number(format.getFloatSemantics(), bits);
  bool isInexact = false;
  number.convert(APFloat::IEEEdouble(), APFloat::rmNearestTiesToEven, &isInexact);
  return number.convertToDouble();
}

std::string formatValue(Type type, const std::byte *address) {
  if (isa<FloatType>(type))
    return concat(readNumber(type, address));
  if (type.isIntOrIndex()) {
    bool isSigned = !type.isIndex() && !type.isUnsignedInteger() && !type.isInteger(1);
    return llvm::toString(readBits(type, address), 10, isSigned);
  }
  if (auto complex = dyn_cast<ComplexType>(type)) {
    Type part = complex.getElementType();
    return concat("(", formatValue(part, address), ",",
                  formatValue(part, address + elementBytes(part)), ")");
  }
  auto vector = dyn_cast<VectorType>(type);
  if (!vector || vector.getRank() == 0)
    throw Error(Code::Unsupported, llvm::formatv("a {0} cannot be printed", type));
  Type part = vector.getRank() == 1 ? vector.getElementType()
                                    : VectorType(VectorType::Builder(vector).dropDim(0));
  std::vector<std::string> parts;
  for (int64_t index = 0; index < vector.getDimSize(0); ++index)
    parts.push_back(formatValue(part, address + index * elementBytes(part)));
  return "(" + heddle::join(parts, ", ") + ")";
}

void printText(std::string_view text) {
  std::fwrite(text.data(), 1, text.size(), stdout);
  if (text.ends_with('\n'))
    std::fflush(stdout);
}

void runPrint(vector::PrintOp op, const Frame &frame) {
  if (std::optional<StringRef> literal = op.getStringLiteral())
    return printText(*literal);
  if (Value source = op.getSource())
    printText(formatValue(source.getType(), reinterpret_cast<const std::byte *>(frame.at(source))));
  switch (op.getPunctuation()) {
  case vector::PrintPunctuation::NoPunctuation:
    return;
  case vector::PrintPunctuation::NewLine:
    return printText("\n");
  case vector::PrintPunctuation::Comma:
    return printText(", ");
  case vector::PrintPunctuation::Open:
    return printText("( ");
  case vector::PrintPunctuation::Close:
    return printText(" )");
  }
}

} // namespace heddle
