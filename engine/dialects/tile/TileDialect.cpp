// The dialect itself and its attributes.
#include "dialects/tile/Tile.h"

#include "dialects/Context.h"
#include "strings/Text.h"
#include "support/Diagnostic.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/DialectImplementation.h"
#include "mlir/Transforms/InliningUtils.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

#include "dialects/tile/TileOps.Dialect.cpp.inc"
#include "dialects/tile/TileOps.Enums.cpp.inc"
#define GET_ATTRDEF_CLASSES
#include "dialects/tile/TileBase.Interfaces.cpp.inc"
#include "dialects/tile/TileOps.Attrs.cpp.inc"

llvm::hash_code heddle::hash_value(const Layout &layout) {
  return llvm::hash_value(layout.toString());
}

namespace heddle::tile {
namespace {

struct Aliases : OpAsmDialectInterface {
  using OpAsmDialectInterface::OpAsmDialectInterface;

  AliasResult getAlias(Attribute attribute, raw_ostream &out) const override {
    if (auto layout = dyn_cast<LayoutAttr>(attribute))
      out << (layout.getValue().isShared() ? "shared" : "fragment");
    else if (isa<EmitterAttr>(attribute))
      out << "emitter";
    else
      return AliasResult::NoAlias;
    return AliasResult::FinalAlias;
  }
};

struct Inlining : DialectInlinerInterface {
  using DialectInlinerInterface::DialectInlinerInterface;
  bool isLegalToInline(Operation *, Region *, bool, IRMapping &) const override { return true; }
};

const DialectRegistration registration([](DialectRegistry &registry) {
  registry.insert<TileDialect>();
});

} // namespace

void TileDialect::initialize() {
  addAttributes<
#define GET_ATTRDEF_LIST
#include "dialects/tile/TileOps.Attrs.cpp.inc"
      >();
  registerOps();
  registerWarpOps();
  addInterfaces<Aliases, Inlining>();
}

LogicalResult TileDialect::verifyOperationAttribute(Operation *op, NamedAttribute attribute) {
  StringRef name = attribute.getName();
  auto number = dyn_cast<IntegerAttr>(attribute.getValue());
  auto isWithin = [&](int64_t low, int64_t high) {
    return number && number.getValue().sge(low) && number.getValue().sle(high);
  };
  if (name == kStages) {
    if (!isa<scf::ForOp>(op) || !isWithin(1, 16))
      return op->emitError() << name << " is a number from 1 to 16, on an scf.for";
  } else if (name == kVariant) {
    if (!isa<TileOp>(op) || !isa<StringAttr>(attribute.getValue()))
      return op->emitError() << name << " is a variant's name, on a tile op";
  } else if (name == kScratch || name == kOffset) {
    if (!isWithin(0, INT32_MAX))
      return op->emitError() << name << " is a number of bytes";
  } else {
    return op->emitError() << "unknown attribute '" << name << "'"
                           << didYouMean(name, {kStages.str(), kVariant.str()});
  }
  return success();
}

Attribute LayoutAttr::parse(AsmParser &parser, Type) {
  std::string text;
  SMLoc location = parser.getCurrentLocation();
  if (parser.parseLess() || parser.parseString(&text))
    return {};
  bool padded = succeeded(parser.parseOptionalComma());
  if ((padded && parser.parseKeyword("padded")) || parser.parseGreater())
    return {};
  try {
    Layout layout = Layout::parse(text);
    if (layout.hasFlips())
      throw Error(Code::Unsupported, "a tile cannot have a layout with an xor");
    return get(parser.getContext(), layout, padded);
  } catch (const Error &error) {
    parser.emitError(location, error.what());
    return {};
  }
}

void LayoutAttr::print(AsmPrinter &printer) const {
  printer << "<\"" << getValue().toString() << (getPadded() ? "\", padded>" : "\">");
}

std::optional<Layout> layoutOf(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  auto layout = tensor ? dyn_cast_or_null<LayoutAttr>(tensor.getEncoding()) : nullptr;
  return layout ? std::optional(layout.getValue()) : std::nullopt;
}

bool isPadded(Type type) {
  std::optional<Layout> layout = layoutOf(type);
  return layout && ArrayRef(layout->shape()) != cast<ShapedType>(type).getShape();
}

bool layoutFits(RankedTensorType tile) {
  auto layout = cast<LayoutAttr>(tile.getEncoding());
  return layout.getPadded() == isPadded(tile) &&
         std::ranges::equal(tile.getShape(), layout.getValue().shape(), std::less_equal());
}

RankedTensorType withLayout(Type tile, const Layout &layout) {
  auto type = cast<RankedTensorType>(tile);
  bool padded = ArrayRef(layout.shape()) != type.getShape();
  return type.cloneWithEncoding(LayoutAttr::get(tile.getContext(), layout, padded));
}

} // namespace heddle::tile
