// A dialect has no hook for new syntax, so the linker's --wrap sends five of upstream's parse and
// print functions here (see Hooks.cmake). Each handles the newer form and hands on the rest.
//
// Can go, with dialects/gpu, when MLIR itself reads these forms.
#include "dialects/gpu/NewerOps.h"

#include "mlir/IR/DialectImplementation.h"

using namespace mlir;
using gpu::GPUDialect;

#define PARSE_TYPE "_ZNK4mlir3gpu10GPUDialect9parseTypeERNS_16DialectAsmParserE"
#define PRINT_TYPE "_ZNK4mlir3gpu10GPUDialect9printTypeENS_4TypeERNS_17DialectAsmPrinterE"
#define PARSE_ATTRIBUTE "_ZNK4mlir3gpu10GPUDialect14parseAttributeERNS_16DialectAsmParserENS_4TypeE"
#define PRINT_ATTRIBUTE                                                                            \
  "_ZNK4mlir3gpu10GPUDialect14printAttributeENS_9AttributeERNS_17DialectAsmPrinterE"
#define BARRIER_PARSER                                                                             \
  "_ZN4mlir23RegisteredOperationName5ModelINS_3gpu9BarrierOpEE18getParseAssemblyFnEv"

namespace heddle {

namespace upstream {
Type parseType(const GPUDialect *, DialectAsmParser &) asm("__real_" PARSE_TYPE);
void printType(const GPUDialect *, Type, DialectAsmPrinter &) asm("__real_" PRINT_TYPE);
Attribute parseAttribute(const GPUDialect *, DialectAsmParser &,
                         Type) asm("__real_" PARSE_ATTRIBUTE);
void printAttribute(const GPUDialect *, Attribute,
                    DialectAsmPrinter &) asm("__real_" PRINT_ATTRIBUTE);
} // namespace upstream

Type parseGpuType(const GPUDialect *, DialectAsmParser &) asm("__wrap_" PARSE_TYPE);
void printGpuType(const GPUDialect *, Type, DialectAsmPrinter &) asm("__wrap_" PRINT_TYPE);
Attribute parseGpuAttribute(const GPUDialect *, DialectAsmParser &,
                            Type) asm("__wrap_" PARSE_ATTRIBUTE);
void printGpuAttribute(const GPUDialect *, Attribute,
                       DialectAsmPrinter &) asm("__wrap_" PRINT_ATTRIBUTE);
OperationName::ParseAssemblyFn getBarrierParser(void *model) asm("__wrap_" BARRIER_PARSER);

Type parseGpuType(const GPUDialect *dialect, DialectAsmParser &parser) {
  if (succeeded(parser.parseOptionalKeyword("named_barrier")))
    return NamedBarrierType::get(parser.getContext());
  return upstream::parseType(dialect, parser);
}

void printGpuType(const GPUDialect *dialect, Type type, DialectAsmPrinter &printer) {
  if (isa<NamedBarrierType>(type))
    printer << "named_barrier";
  else
    upstream::printType(dialect, type, printer);
}

Attribute parseGpuAttribute(const GPUDialect *dialect, DialectAsmParser &parser, Type type) {
  if (failed(parser.parseOptionalKeyword("address_space")))
    return upstream::parseAttribute(dialect, parser, type);
  StringRef name;
  SMLoc place = parser.getCurrentLocation();
  if (parser.parseLess() || parser.parseKeyword(&name) || parser.parseGreater())
    return {};
  if (name == "constant")
    return ConstantSpaceAttr::get(parser.getContext());
  if (std::optional<gpu::AddressSpace> space = gpu::symbolizeAddressSpace(name))
    return gpu::AddressSpaceAttr::get(parser.getContext(), *space);
  parser.emitError(place, "expected address space global, workgroup, private or constant");
  return {};
}

void printGpuAttribute(const GPUDialect *dialect, Attribute attribute, DialectAsmPrinter &printer) {
  if (isa<ConstantSpaceAttr>(attribute))
    printer << "address_space<constant>";
  else
    upstream::printAttribute(dialect, attribute, printer);
}

OperationName::ParseAssemblyFn getBarrierParser(void *) { return ScopedBarrierOp::parse; }

} // namespace heddle
