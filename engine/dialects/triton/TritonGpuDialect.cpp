// The text of the ttg dialect. What Heddle does not know is kept: an attribute or a type as its
// text, and an op as a hole.
#include "dialects/Context.h"
#include "dialects/triton/Triton.h"
#include "dialects/triton/TritonGpu.h"
#include "support/Diagnostic.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

/// `local|global_read`
static ParseResult parseWords(OpAsmParser &parser, StringAttr &result) {
  SmallVector<StringRef> words;
  do {
    if (parser.parseKeyword(&words.emplace_back()))
      return failure();
  } while (succeeded(parser.parseOptionalVerticalBar()));
  result = parser.getBuilder().getStringAttr(llvm::join(words, "|"));
  return success();
}

static void printWords(OpAsmPrinter &printer, Operation *, StringAttr words) {
  printer << words.getValue();
}

#include "dialects/triton/TritonGpuOps.Dialect.cpp.inc"
#define GET_ATTRDEF_CLASSES
#include "dialects/triton/TritonGpuOps.Attrs.cpp.inc"
#define GET_TYPEDEF_CLASSES
#include "dialects/triton/TritonGpuOps.Types.cpp.inc"
#define GET_OP_CLASSES
#include "dialects/triton/TritonGpuOps.cpp.inc"

namespace heddle::ttg {
namespace {

const DialectRegistration registration([](DialectRegistry &registry) {
  registry.insert<TtgDialect>();
});

struct Aliases : OpAsmDialectInterface {
  using OpAsmDialectInterface::OpAsmDialectInterface;

  AliasResult getAlias(Attribute attribute, raw_ostream &out) const override {
    auto encoding = dyn_cast<EncodingAttr>(attribute);
    StringRef kind = encoding ? encoding.getKind() : "slice";
    if (kind == "slice" || kind == "dot_op")
      return AliasResult::NoAlias;
    out << (kind.contains("shared") ? "shared" : kind.ends_with("ma") ? "mma" : kind);
    return AliasResult::FinalAlias;
  }
};

LogicalResult verifyTransfer(Operation *op, Value value, MemDescType memory) {
  RankedTensorType held = memory.getTensor();
  if (!value || cast<ShapedType>(value.getType()).getShape() == held.getShape())
    return success();
  return op->emitOpError() << "needs a tensor of the buffer's shape, unlike " << value.getType();
}

} // namespace

void TtgDialect::initialize() {
  allowUnknownOperations();
  addInterfaces<Aliases>();
  addAttributes<EncodingAttr>(); // NOLINT(clang-analyzer-core.StackAddressEscape)
  addTypes<MemDescType>();
  addOperations<BarrierOp, ConvertLayoutOp, LocalAllocOp, LocalLoadOp, LocalStoreOp>();
}

Attribute TtgDialect::parseAttribute(DialectAsmParser &parser, Type) const {
  SMLoc at = parser.getCurrentLocation();
  StringRef kind;
  if (parser.parseKeyword(&kind))
    return {};
  if (!parser.getFullSymbolSpec().contains('{'))
    return OpaqueAttr::get(StringAttr::get(getContext(), getNamespace()),
                           parser.getFullSymbolSpec(), NoneType::get(getContext()));

  SmallVector<NamedAttribute> fields;
  SmallVector<int64_t> paddings;
  auto parsePadding = [&] {
    return failure(parser.parseInteger(paddings.emplace_back()) || parser.parseColon() ||
                   parser.parsePlus() || parser.parseInteger(paddings.emplace_back()));
  };
  auto parseField = [&]() -> ParseResult {
    StringRef key;
    Attribute value;
    if (parser.parseKeyword(&key) || parser.parseEqual() || parser.parseAttribute(value))
      return failure();
    fields.emplace_back(key, value);
    return success();
  };
  using Delimiter = AsmParser::Delimiter;
  if (parser.parseLess() ||
      parser.parseCommaSeparatedList(Delimiter::OptionalSquare, parsePadding) ||
      parser.parseCommaSeparatedList(Delimiter::Braces, parseField) ||
      (succeeded(parser.parseOptionalComma()) && parseField()) || parser.parseGreater())
    return {};

  auto encoding = EncodingAttr::get(getContext(), kind, fields, paddings);
  try {
    verifyEncoding(encoding);
  } catch (const Error &error) {
    if (const Diagnostic &problem = error.diagnostics().front(); problem.code == Code::InvalidIr) {
      parser.emitError(at, problem.message);
      return {};
    }
  }
  return encoding;
}

void TtgDialect::printAttribute(Attribute attribute, DialectAsmPrinter &printer) const {
  auto encoding = cast<EncodingAttr>(attribute);
  auto printField = [&](NamedAttribute field) {
    printer << field.getName().getValue() << " = ";
    printer.printAttributeWithoutType(field.getValue());
  };
  printer << encoding.getKind() << "<";
  for (auto [place, number] : llvm::enumerate(encoding.getPaddings()))
    printer << (place == 0 ? "[" : place % 2 ? ":+" : ", ") << number;
  printer << (encoding.getPaddings().empty() ? "{" : "] {");
  // The alignment of a shared_linear is the one field that stands outside the braces.
  ArrayRef<NamedAttribute> fields = encoding.getFields();
  bool hasTail = !fields.empty() && fields.back().getName() == "alignment";
  llvm::interleaveComma(fields.drop_back(hasTail), printer, printField);
  printer << (hasTail ? "}, " : "}");
  if (hasTail)
    printField(fields.back());
  printer << ">";
}

Type TtgDialect::parseType(DialectAsmParser &parser) const {
  if (failed(parser.parseOptionalKeyword("memdesc")))
    return OpaqueType::get(StringAttr::get(getContext(), getNamespace()),
                           parser.getFullSymbolSpec());
  RankedTensorType tensor;
  Attribute space;
  if (parser.parseLess() || !(tensor = tt::parseBlock(parser)) || parser.parseComma() ||
      parser.parseAttribute(space))
    return {};
  bool isMutable = false;
  SmallVector<int64_t> allocated;
  while (succeeded(parser.parseOptionalComma())) {
    if (succeeded(parser.parseOptionalKeyword("mutable")))
      isMutable = true;
    else if (parser.parseDimensionList(allocated, /*allowDynamic=*/false, /*withTrailingX=*/false))
      return {};
  }
  return parser.parseGreater()
             ? Type()
             : MemDescType::get(getContext(), tensor, space, isMutable, allocated);
}

void TtgDialect::printType(Type type, DialectAsmPrinter &printer) const {
  auto memory = cast<MemDescType>(type);
  printer << "memdesc<";
  tt::printBlock(printer, memory.getTensor());
  printer << ", " << memory.getSpace() << (memory.getIsMutable() ? ", mutable" : "");
  for (auto [axis, extent] : llvm::enumerate(memory.getAllocatedShape()))
    printer << (axis ? "x" : ", ") << extent;
  printer << ">";
}

Attribute EncodingAttr::operator[](StringRef key) const {
  const auto *found =
      llvm::find_if(getFields(), [&](NamedAttribute field) { return field.getName() == key; });
  return found == getFields().end() ? nullptr : found->getValue();
}

RankedTensorType encodedTensorOf(Type type) {
  auto memory = dyn_cast<MemDescType>(type);
  auto tensor = memory ? memory.getTensor() : dyn_cast<RankedTensorType>(type);
  return tensor && isa_and_present<EncodingAttr>(tensor.getEncoding()) ? tensor : nullptr;
}

LogicalResult LocalAllocOp::verify() { return verifyTransfer(*this, getValue(), getType()); }

LogicalResult LocalLoadOp::verify() {
  return verifyTransfer(*this, getValue(), getMemory().getType());
}

LogicalResult LocalStoreOp::verify() {
  return verifyTransfer(*this, getValue(), getMemory().getType());
}

} // namespace heddle::ttg
