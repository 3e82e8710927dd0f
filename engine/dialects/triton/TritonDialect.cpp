// The tt dialect's types, and the text of its functions.
#include "dialects/Context.h"
#include "dialects/triton/Triton.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/DialectImplementation.h"
#include "mlir/Interfaces/FunctionImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

#include "dialects/triton/TritonOps.Dialect.cpp.inc"
#include "dialects/triton/TritonOps.Enums.cpp.inc"
#define GET_TYPEDEF_CLASSES
#include "dialects/triton/TritonOps.Types.cpp.inc"
#define GET_OP_CLASSES
#include "dialects/triton/TritonOps.cpp.inc"

using namespace mlir;

namespace heddle::tt {

static DialectRegistration registration([](DialectRegistry &registry) {
  registry.insert<TtDialect>();
});

void TtDialect::initialize() {
  addTypes<PointerType, DescriptorType>(); // NOLINT(clang-analyzer-core.StackAddressEscape)
  addOperations<
#define GET_OP_LIST
#include "dialects/triton/TritonOps.cpp.inc"
      >();
}

/// Its attributes are all hints, such as a cache policy, so they are kept as text.
Attribute TtDialect::parseAttribute(DialectAsmParser &parser, Type) const {
  return OpaqueAttr::get(StringAttr::get(getContext(), getNamespace()), parser.getFullSymbolSpec(),
                         NoneType::get(getContext()));
}

Type PointerType::parse(AsmParser &parser) {
  Type pointee;
  Attribute space;
  if (parser.parseLess() || parser.parseType(pointee) ||
      (succeeded(parser.parseOptionalComma()) && parser.parseAttribute(space)) ||
      parser.parseGreater())
    return {};
  return get(parser.getContext(), pointee, space);
}

void PointerType::print(AsmPrinter &printer) const {
  printer << "<" << getPointee();
  if (getSpace()) {
    printer << ", ";
    printer.printAttributeWithoutType(getSpace());
  }
  printer << ">";
}

RankedTensorType parseBlock(AsmParser &parser) {
  SMLoc at = parser.getCurrentLocation();
  SmallVector<int64_t> shape;
  Type element;
  Attribute encoding;
  if (parser.parseDimensionList(shape, /*allowDynamic=*/false) || parser.parseType(element) ||
      (succeeded(parser.parseOptionalComma()) && parser.parseAttribute(encoding)))
    return {};
  if (auto whole = dyn_cast<RankedTensorType>(element);
      whole && shape.empty() && whole.hasStaticShape())
    return whole;
  return parser.getChecked<RankedTensorType>(at, shape, element, encoding);
}

void printBlock(AsmPrinter &printer, RankedTensorType block) {
  for (int64_t extent : block.getShape())
    printer << extent << "x";
  printer << block.getElementType();
  if (block.getEncoding())
    printer << ", " << block.getEncoding();
}

Type DescriptorType::parse(AsmParser &parser) {
  if (parser.parseLess())
    return {};
  bool namesTensor = *parser.getCurrentLocation().getPointer() == 't';
  RankedTensorType block = parseBlock(parser);
  return !block || parser.parseGreater() ? Type() : get(parser.getContext(), block, namesTensor);
}

void DescriptorType::print(AsmPrinter &printer) const {
  printer << "<";
  if (getNamesTensor())
    printer << getBlock();
  else
    printBlock(printer, getBlock());
  printer << ">";
}

bool isElementPointer(Type type) {
  auto pointer = dyn_cast<PointerType>(type);
  return pointer && (pointer.getPointee().isIntOrFloat() || isElementPointer(pointer.getPointee()));
}

bool isBlockPointer(Type type) {
  auto pointer = dyn_cast<PointerType>(type);
  auto block = pointer ? dyn_cast<RankedTensorType>(pointer.getPointee()) : nullptr;
  return block && block.hasStaticShape() && block.getElementType().isIntOrFloat();
}

static Type withElement(Type type, Type element) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  return tensor ? tensor.clone(element) : element;
}

// The parser calls these three before anything is verified, so they take any type.

Type pointeeOf(Type pointers) {
  auto pointer = dyn_cast<PointerType>(getElementTypeOrSelf(pointers));
  if (!pointer || !isElementPointer(pointer))
    return pointer ? pointer.getPointee() : pointers;
  return withElement(pointers, pointer.getPointee());
}

Type maskFor(Type type) { return withElement(type, IntegerType::get(type.getContext(), 1)); }

Type elementPointerOf(Type blockPointer) {
  auto pointer = cast<PointerType>(blockPointer);
  return PointerType::get(pointer.getContext(), getElementTypeOrSelf(pointer.getPointee()),
                          pointer.getSpace());
}

ArrayRef<int64_t> shapeOf(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  return tensor ? tensor.getShape() : ArrayRef<int64_t>();
}

ParseResult FuncOp::parse(OpAsmParser &parser, OperationState &state) {
  auto typeOf = [](Builder &builder, ArrayRef<Type> inputs, ArrayRef<Type> results,
                   function_interface_impl::VariadicFlag,
                   std::string &) { return builder.getFunctionType(inputs, results); };
  return function_interface_impl::parseFunctionOp(
      parser, state, /*allowVariadic=*/false, getFunctionTypeAttrName(state.name), typeOf,
      getArgAttrsAttrName(state.name), getResAttrsAttrName(state.name));
}

void FuncOp::print(OpAsmPrinter &printer) {
  function_interface_impl::printFunctionOp(printer, *this, /*isVariadic=*/false,
                                           getFunctionTypeAttrName(), getArgAttrsAttrName(),
                                           getResAttrsAttrName());
}

} // namespace heddle::tt
