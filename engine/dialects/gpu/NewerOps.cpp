#include "dialects/gpu/NewerOps.h"

#include "dialects/Context.h"
#include "workarounds/Protected.h"

using namespace mlir;

#define GET_OP_CLASSES
#include "dialects/gpu/NewerOps.cpp.inc"

namespace heddle {
namespace {

constexpr std::array<StringRef, 3> kScopeNames = {"subgroup", "workgroup", "cluster"};

void extend(MLIRContext *, gpu::GPUDialect *dialect) {
  (dialect->*&OpenDialect::addTypes<NamedBarrierType>)();
  (dialect->*&OpenDialect::addAttributes<ConstantSpaceAttr>)();
  (dialect->*&OpenDialect::addOperations<BallotOp, InitializeNamedBarrierOp, ScopedBarrierOp>)();
}

const DialectRegistration registration([](DialectRegistry &registry) {
  registry.addExtension(extend);
});

ParseResult parseNamedClause(OpAsmParser &parser, OperationState &state) {
  OpAsmParser::UnresolvedOperand barrier;
  Type type;
  return failure(parser.parseLParen() || parser.parseOperand(barrier) ||
                 parser.parseColonType(type) || parser.parseRParen() ||
                 parser.resolveOperand(barrier, type, state.operands));
}

ParseResult parseScopeClause(OpAsmParser &parser, BarrierScope &scope) {
  StringRef name;
  SMLoc place = parser.getCurrentLocation();
  if (parser.parseLess() || parser.parseKeyword(&name) || parser.parseGreater())
    return failure();
  const auto *found = llvm::find(kScopeNames, name);
  if (found == kScopeNames.end())
    return parser.emitError(place, "expected scope <subgroup>, <workgroup> or <cluster>");
  scope = BarrierScope(found - kScopeNames.begin());
  return success();
}

} // namespace

/// Parses every gpu.barrier, and makes it upstream's op if it needs nothing more.
ParseResult ScopedBarrierOp::parse(OpAsmParser &parser, OperationState &state) {
  ArrayAttr spaces;
  BarrierScope scope = BarrierScope::Workgroup;
  SmallVector<StringRef> clauses = {"named", "memfence", "scope"};
  StringRef clause;
  while (succeeded(parser.parseOptionalKeyword(&clause, clauses))) {
    llvm::erase(clauses, clause);
    if (clause == "named"      ? parseNamedClause(parser, state)
        : clause == "memfence" ? parser.parseAttribute(spaces)
                               : parseScopeClause(parser, scope))
      return failure();
  }
  bool isPlain = state.operands.empty() && !spaces && scope == BarrierScope::Workgroup;
  state.name = OperationName(isPlain ? gpu::BarrierOp::getOperationName() : getOperationName(),
                             parser.getContext());
  if (!isPlain) {
    auto &properties = state.getOrAddProperties<Properties>();
    properties.address_spaces = spaces;
    properties.scope_kind = parser.getBuilder().getI32IntegerAttr(int(scope));
  }
  return parser.parseOptionalAttrDict(state.attributes);
}

void ScopedBarrierOp::print(OpAsmPrinter &printer) {
  if (Value barrier = getNamedBarrier())
    printer << " named(" << barrier << " : " << barrier.getType() << ")";
  if (ArrayAttr spaces = getAddressSpacesAttr())
    printer << " memfence " << spaces;
  if (getScope() != BarrierScope::Workgroup)
    printer << " scope <" << kScopeNames[getScopeKind()] << ">";
  printer.printOptionalAttrDict((*this)->getAttrs(), getAttributeNames());
}

OperationName::PrintAssemblyFn ScopedBarrierOp::getPrintAssemblyFn() {
  return [](Operation *op, OpAsmPrinter &printer, StringRef) {
    printer << gpu::BarrierOp::getOperationName();
    cast<ScopedBarrierOp>(op).print(printer);
  };
}

LogicalResult ScopedBarrierOp::verify() {
  if (getNamedBarrier() && getScope() != BarrierScope::Workgroup)
    return emitError("a named barrier must have workgroup scope");
  if (ArrayAttr spaces = getAddressSpacesAttr())
    for (Attribute space : spaces)
      if (!isa<gpu::AddressSpaceAttr, ConstantSpaceAttr>(space))
        return emitError("memfence takes #gpu.address_space attributes, not ") << space;
  return success();
}

bool ScopedBarrierOp::fences(gpu::AddressSpace space) {
  ArrayAttr spaces = getAddressSpacesAttr();
  return !spaces || llvm::is_contained(spaces, gpu::AddressSpaceAttr::get(getContext(), space));
}

} // namespace heddle
