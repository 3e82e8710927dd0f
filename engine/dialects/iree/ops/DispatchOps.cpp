#include "dialects/iree/attributes/Record.h"
#include "dialects/iree/ops/IreeOps.h"
#include "dialects/iree/ops/Shared.h"

#include "mlir/IR/Builders.h"
#include "mlir/Interfaces/ViewLikeInterface.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace heddle::iree {
namespace {

using Operands = SmallVectorImpl<OpAsmParser::UnresolvedOperand>;

constexpr StringLiteral kAccessNames[] = {"readonly", "readwrite", "writeonly"};

ParseResult parseVisibility(OpAsmParser &parser, StringAttr &visibility) {
  StringRef word;
  if (succeeded(parser.parseOptionalKeyword(&word, {"public", "private", "nested"})) &&
      word != "public")
    visibility = parser.getBuilder().getStringAttr(word);
  return success();
}

void printVisibility(OpAsmPrinter &printer, Operation *, StringAttr visibility) {
  printer << " " << (visibility ? visibility.getValue() : "public");
}

ParseResult parseRecord(OpAsmParser &parser, Attribute &record, const char *name) {
  return parseField(parser, {name, Field::Nested, Field::Required, {}, name}, record);
}

void printRecord(OpAsmPrinter &printer, Operation *, Attribute record, const char *) {
  printer << record;
}

const Field &bindingFlags() { return *findRecordSpec("hal.pipeline.binding")->field("flags"); }

ParseResult parseBindingFlags(OpAsmParser &parser, IntegerAttr &flags) {
  Attribute value;
  ParseResult parsed = parseField(parser, bindingFlags(), value);
  flags = cast_if_present<IntegerAttr>(value);
  return parsed;
}

void printBindingFlags(OpAsmPrinter &printer, Operation *, IntegerAttr flags) {
  printField(printer, bindingFlags(), flags);
}

/// `count(%device: !hal.device) -> (index, index, index) {...} attributes {...}`. Before 2025 the
/// region came last, with no signature.
ParseResult parseCount(OpAsmParser &parser, Region &region, NamedAttrList &attributes) {
  SmallVector<OpAsmParser::Argument> arguments;
  SmallVector<Type> results;
  if (succeeded(parser.parseOptionalKeyword("count")))
    return failure(parser.parseArgumentList(arguments, AsmParser::Delimiter::Paren, true) ||
                   parser.parseArrowTypeList(results) || parser.parseRegion(region, arguments) ||
                   parser.parseOptionalAttrDictWithKeyword(attributes));
  if (parser.parseOptionalAttrDictWithKeyword(attributes))
    return failure();
  OptionalParseResult parsed = parser.parseOptionalRegion(region);
  return parsed.has_value() ? *parsed : ParseResult(success());
}

void printCount(OpAsmPrinter &printer, Operation *, Region &region, DictionaryAttr attributes) {
  if (!region.empty()) {
    printer << " count(";
    llvm::interleaveComma(region.getArguments(), printer,
                          [&](BlockArgument argument) { printer.printRegionArgument(argument); });
    printer << ") -> (index, index, index) ";
    printer.printRegion(region, /*printEntryBlockArgs=*/false);
  }
  printer.printOptionalAttrDictWithKeyword(attributes.getValue(),
                                           {"sym_visibility", "sym_name", "ordinal", "layout"});
}

/// The parentheses came in 2025.
ParseResult parseWorkload(OpAsmParser &parser, Operands &workload) {
  bool isBracketed = succeeded(parser.parseOptionalLParen());
  return failure(parser.parseOperandList(workload) || (isBracketed && parser.parseRParen()));
}

void printWorkload(OpAsmPrinter &printer, Operation *, OperandRange workload) {
  printer << "(" << workload << ")";
}

/// `%a<umin = 1>, %b[<udiv = 4>, <udiv = 8>]`
ParseResult parseAssumptions(OpAsmParser &parser, Operands &values, ArrayAttr &assumptions) {
  const Field one{"assumption", Field::Nested, Field::Required, {}, "util.int.assumption"};
  SmallVector<Attribute> lists;
  ParseResult parsed = parser.parseCommaSeparatedList([&]() -> ParseResult {
    SmallVector<Attribute> list;
    if (parser.parseOperand(values.emplace_back()) ||
        parser.parseCommaSeparatedList(AsmParser::Delimiter::OptionalSquare, [&] {
          return parseField(parser, one, list.emplace_back());
        }))
      return failure();
    if (list.empty() && !list.emplace_back(iree::parseRecord(parser, *findRecordSpec(one.nested))))
      return failure();
    lists.push_back(parser.getBuilder().getArrayAttr(list));
    return success();
  });
  assumptions = parser.getBuilder().getArrayAttr(lists);
  return parsed;
}

void printAssumptions(OpAsmPrinter &printer, Operation *, OperandRange values,
                      ArrayAttr assumptions) {
  llvm::ListSeparator comma;
  for (auto [value, list] : llvm::zip(values, assumptions.getAsRange<ArrayAttr>())) {
    printer << StringRef(comma) << value << (list.size() == 1 ? "" : "[");
    llvm::interleaveComma(list, printer,
                          [&](Attribute each) { iree::printRecord(printer, Record::from(each)); });
    printer << (list.size() == 1 ? "" : "]");
  }
}

LogicalResult verifyDynamicDims(Operation *op, ShapedType type, ValueRange dims) {
  if (type && type.hasRank() && type.getNumDynamicDims() != dims.size())
    return op->emitOpError("has ") << type.getNumDynamicDims() << " dynamic dimensions, but "
                                   << dims.size() << " sizes follow its type";
  return success();
}

template <typename Op>
LogicalResult verifySlice(Op op) {
  RankedTensorType whole = op.getBinding().getType().getTensorType();
  for (auto [name, fixed, values] : {std::tuple("offset", op.getStaticOffsets(), op.getOffsets()),
                                     std::tuple("size", op.getStaticSizes(), op.getSizes()),
                                     std::tuple("stride", op.getStaticStrides(), op.getStrides())})
    if (failed(verifyListOfOperandsOrIntegers(op, name, whole.getRank(), fixed, values)))
      return failure();
  return verifyDynamicDims(op, whole, op.getDynamicDims());
}

} // namespace

DispatchTensorType::Access DispatchTensorType::getAccess() const {
  return Access(getImpl()->key.first);
}

RankedTensorType DispatchTensorType::getTensorType() const {
  Type bound = getImpl()->key.second;
  auto tensor = dyn_cast<RankedTensorType>(bound);
  return tensor ? tensor : RankedTensorType::get({}, bound);
}

Type DispatchTensorType::parse(AsmParser &parser) {
  StringRef access;
  Type bound;
  SMLoc at = parser.getCurrentLocation();
  if (parser.parseLess() || parser.parseKeyword(&access) || parser.parseColonType(bound) ||
      parser.parseGreater())
    return {};
  const auto *found = llvm::find(kAccessNames, access);
  if (found == std::end(kAccessNames) ||
      !(isa<RankedTensorType>(bound) || bound.isIntOrIndexOrFloat())) {
    parser.emitError(at, "expected readonly, readwrite or writeonly, and then a ranked tensor");
    return {};
  }
  return get(parser.getContext(), int(found - kAccessNames), bound);
}

void DispatchTensorType::print(AsmPrinter &printer) const {
  printer << "<" << kAccessNames[getImpl()->key.first] << ":" << getImpl()->key.second << ">";
}

LogicalResult SubspanOp::verify() {
  Record layout = Record::from(getLayout(), "hal.pipeline.layout");
  if (size_t count = layout.records("bindings").size(); getBinding().uge(count))
    return emitOpError("asks for binding ")
           << getBinding().getSExtValue() << ", but the layout has " << count;
  return verifyDynamicDims(*this, dyn_cast<ShapedType>(getType()), getDynamicDims());
}

LogicalResult ConstantLoadOp::verify() {
  uint64_t count = Record::from(getLayout()).integer("constants").value_or(0);
  if (getOrdinal().uge(count))
    return emitOpError("asks for constant ")
           << getOrdinal().getSExtValue() << ", but the layout has " << count;
  return success();
}

LogicalResult TensorLoadOp::verify() { return verifySlice(*this); }

LogicalResult TensorStoreOp::verify() { return verifySlice(*this); }

LogicalResult AssumeIntOp::verify() {
  auto isList = [](Attribute list) {
    return isa<ArrayAttr>(list) && llvm::all_of(cast<ArrayAttr>(list), [](Attribute each) {
             return bool(Record::from(each, "util.int.assumption"));
           });
  };
  if (getAssumptions().size() != getValues().size() || !llvm::all_of(getAssumptions(), isList) ||
      getValues().getTypes() != getResultTypes())
    return emitOpError(
        "needs a list of assumptions, and a result of the same type, for each value");
  return success();
}

} // namespace heddle::iree

#define GET_OP_CLASSES
#include "dialects/iree/ops/DispatchOps.cpp.inc"

void heddle::iree::addDispatchOps(Dialect &dialect) {
  addThoseOf<
#define GET_OP_LIST
#include "dialects/iree/ops/DispatchOps.cpp.inc"
      >(dialect);
}
