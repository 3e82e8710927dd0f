// IREE's dialects. One class serves them all: attributes come from RecordTable.cpp and ops from
// ops/. What Heddle does not know is kept: an attribute or a type as its text, and an op as a hole.
#include "dialects/Context.h"
#include "dialects/iree/attributes/Mappings.h"
#include "dialects/iree/attributes/Record.h"
#include "dialects/iree/ops/IreeOps.h"
#include "strings/Text.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/IR/DialectImplementation.h"
#include "mlir/IR/ExtensibleDialect.h"
#include "mlir/Transforms/InliningUtils.h"

using namespace mlir;

namespace heddle::iree {
namespace {

constexpr StringLiteral kDialectNames[] = {
    "iree_codegen", "iree_gpu", "hal",           "util",     "iree_tensor_ext", "iree_linalg_ext",
    "flow",         "rocm",     "iree_encoding", "iree_cpu", "iree_vector_ext"};

/// Ops that are read as another op, which has the same syntax and meaning.
constexpr std::pair<StringLiteral, StringLiteral> kRenamedOps[] = {
    {"flow.dispatch.tensor.load", TensorLoadOp::getOperationName()},
    {"flow.dispatch.tensor.store", TensorStoreOp::getOperationName()},
    {"flow.dispatch.workload.ordinal", WorkloadOrdinalOp::getOperationName()},
    {"flow.dispatch.workgroup_count_from_slice", CountFromSliceOp::getOperationName()},
    {"flow.dispatch.workgroup_count_from_dag_root", CountFromDagRootOp::getOperationName()},
    {"iree_gpu.multi_mma", InnerTiledOp::getOperationName()},
    {"util.func", func::FuncOp::getOperationName()},
    {"util.return", func::ReturnOp::getOperationName()},
};

struct Aliases : OpAsmDialectInterface {
  using OpAsmDialectInterface::OpAsmDialectInterface;
  AliasResult getAlias(Attribute attribute, raw_ostream &out) const override {
    const RecordSpec *spec = findRecordSpec(Record::from(attribute).name());
    if (!spec || !spec->alias)
      return AliasResult::NoAlias;
    out << spec->alias;
    return AliasResult::OverridableAlias;
  }
};

struct Inliner : DialectInlinerInterface {
  using DialectInlinerInterface::DialectInlinerInterface;
  bool isLegalToInline(Operation *, Region *, bool, IRMapping &) const override { return true; }
};

template <typename Mapping>
Attribute parseNumberedMapping(AsmParser &parser) {
  int64_t id = 0;
  if (parser.parseLess() || parser.parseInteger(id) || parser.parseGreater())
    return {};
  return Mapping::get(parser.getContext(), id);
}

class IreeDialect : public ExtensibleDialect {
public:
  IreeDialect(StringRef name, MLIRContext *context, TypeID id)
      : ExtensibleDialect(name, context, id) {
    allowUnknownOperations();
    addInterfaces<Aliases, Inliner>();
    for (const RecordSpec &spec : allRecordSpecs())
      if (auto [dialect, mnemonic] = StringRef(spec.name).split('.'); dialect == name)
        registerDynamicAttr(DynamicAttrDefinition::get(
            mnemonic, this, [](auto, ArrayRef<Attribute>) { return success(); }));
    if (name == "iree_codegen")
      addAttributes<WorkgroupMappingAttr>();
    if (name == "iree_gpu")
      addAttributes<LaneIdAttr>();
    if (name == "iree_linalg_ext")
      addAttributes<SplitReductionMappingAttr>();
    if (name == "iree_tensor_ext")
      addTypes<DispatchTensorType>();
    addCodegenOps(*this);
    addDispatchOps(*this);
  }

  Attribute parseAttribute(DialectAsmParser &parser, Type type) const override {
    SMLoc at = parser.getCurrentLocation();
    StringRef mnemonic;
    if (parser.parseKeyword(&mnemonic))
      return {};
    std::string name = (getNamespace() + "." + mnemonic).str();
    if (const RecordSpec *spec = findRecordSpec(name))
      return parseRecord(parser, *spec);
    if (name == WorkgroupMappingAttr::name)
      return WorkgroupMappingAttr::parse(parser);
    if (name == LaneIdAttr::name)
      return parseNumberedMapping<LaneIdAttr>(parser);
    if (name == SplitReductionMappingAttr::name)
      return parseNumberedMapping<SplitReductionMappingAttr>(parser);
    if (name == "iree_gpu.iterator_type") {
      getContext()->loadDialect<linalg::LinalgDialect>();
      return linalg::IteratorTypeAttr::parse(parser, type);
    }
    if (std::string meant = misspelt(mnemonic); !meant.empty()) {
      parser.emitError(at) << "unknown attribute #" << name << "; did you mean '" << meant << "'?";
      return {};
    }
    return OpaqueAttr::get(StringAttr::get(getContext(), getNamespace()),
                           parser.getFullSymbolSpec(), type ? type : NoneType::get(getContext()));
  }

  void printAttribute(Attribute attribute, DialectAsmPrinter &printer) const override {
    printer << attribute.getAbstractAttribute().getName().split('.').second;
    if (auto workgroup = dyn_cast<WorkgroupMappingAttr>(attribute)) {
      printer << "<" << WorkgroupMappingAttr::spell(workgroup.getMappingId()) << ">";
    } else if (auto mapping = dyn_cast<DeviceMappingAttrInterface>(attribute)) {
      printer << "<" << mapping.getMappingId() << ">";
    } else if (Record record = Record::from(attribute); findRecordSpec(record.name())->isBare) {
      printer << " " << record.text("intrinsic");
    } else {
      printRecord(printer, record);
    }
  }

  Type parseType(DialectAsmParser &parser) const override {
    if (succeeded(parser.parseOptionalKeyword("dispatch.tensor")) &&
        (getNamespace() == "iree_tensor_ext" || getNamespace() == "flow")) {
      getContext()->getOrLoadDialect("iree_tensor_ext");
      return DispatchTensorType::parse(parser);
    }
    return OpaqueType::get(StringAttr::get(getContext(), getNamespace()),
                           parser.getFullSymbolSpec());
  }

  void printType(Type type, DialectAsmPrinter &printer) const override {
    printer << "dispatch.tensor";
    cast<DispatchTensorType>(type).print(printer);
  }

  std::optional<ParseOpHook> getParseOperationHook(StringRef name) const override {
    if (!llvm::is_contained(llvm::make_first_range(kRenamedOps), name))
      return std::nullopt;
    return ParseOpHook(parseRenamed);
  }

private:
  static ParseResult parseRenamed(OpAsmParser &parser, OperationState &state) {
    StringRef written = state.name.getStringRef();
    StringRef name =
        llvm::find_if(kRenamedOps, [&](auto &op) { return op.first == written; })->second;
    parser.getContext()->getOrLoadDialect(name.split('.').first);
    state.name = OperationName(name, parser.getContext());
    if (written == "iree_gpu.multi_mma")
      return InnerTiledOp::parseMultiMma(parser, state);
    return state.name.getParseAssemblyFn()(parser, state);
  }

  /// IREE has more attributes than Heddle reads, so only a near miss counts as a mistake.
  std::string misspelt(StringRef mnemonic) const {
    for (const RecordSpec &spec : allRecordSpecs())
      if (auto [dialect, known] = StringRef(spec.name).split('.');
          dialect == getNamespace() && known.edit_distance_insensitive(mnemonic, true, 2) <= 2)
        return known.str();
    return "";
  }
};

const DialectRegistration registration([](DialectRegistry &registry) {
  static SelfOwningTypeID ids[std::size(kDialectNames)];
  for (auto [name, owner] : llvm::zip(kDialectNames, ids))
    registry.insert(owner, name,
                    [name = StringRef(name), id = TypeID(owner)](MLIRContext *context) {
                      return context->getOrLoadDialect(name, id, [&] {
                        return std::make_unique<IreeDialect>(name, context, id);
                      });
                    });
});

} // namespace

Attribute WorkgroupMappingAttr::parse(AsmParser &parser) {
  SMLoc at = parser.getCurrentLocation();
  StringRef dim;
  int32_t part = 0;
  if (parser.parseLess() || parser.parseKeyword(&dim) ||
      (succeeded(parser.parseOptionalColon()) && parser.parseInteger(part)) ||
      parser.parseGreater())
    return {};
  size_t id = dim.size() == 1 ? StringRef("xyz").find(dim) : StringRef::npos;
  if (id == StringRef::npos || part < 0 || (part && dim != "z")) {
    parser.emitError(at, "a loop maps to x, y, z, or a part of z such as z:1");
    return {};
  }
  return get(parser.getContext(), int64_t(id) + part);
}

std::string WorkgroupMappingAttr::spell(int64_t id) {
  return id <= 2 ? std::string(1, "xyz"[id]) : concat("z:", id - 2);
}

} // namespace heddle::iree
