#include "hardware/Descriptors.h"
#include "hardware/explain/Explain.h"
#include "hardware/explain/Page.h"
#include "layout/picture/LayoutJson.h"
#include "strings/Text.h"

#include <nlohmann/json.hpp>

namespace heddle {
namespace {

using nlohmann::json;
using Operands = std::vector<const IntrinsicOperand *>;

template <typename Named>
std::vector<std::string> namesOf(const std::vector<const Named *> &items) {
  std::vector<std::string> names;
  names.reserve(items.size());
  for (const Named *item : items)
    names.push_back(item->name);
  return names;
}

/// As MLIR's ops take it.
std::string vectorType(const IntrinsicOperand &operand) {
  std::string element = operand.type == ElementType::TF32 ? "f32"
                        : operand.takesByte               ? "i8"
                        : isFloat(operand.type)           ? typeName(operand.type)
                                                          : concat("i", bitWidth(operand.type));
  return concat("vector<", operand.length(), "x", element, ">");
}

std::string hexOf(uint32_t word) {
  std::array<char, 11> digits{};
  std::snprintf(digits.data(), digits.size(), "0x%08x", word);
  return digits.data();
}

bool movesCells(const Intrinsic &intrinsic) { return intrinsic.family >= Family::Tcgen05Ld; }

std::string summaryOf(const Intrinsic &intrinsic) {
  if (movesCells(intrinsic))
    return concat(intrinsic.family == Family::Tcgen05Ld ? "loads " : "stores ", intrinsic.m,
                  " lanes by ", counted(intrinsic.n, "column"), " of tensor memory");
  if (!intrinsic.isProduct())
    return concat(intrinsic.family == Family::Ldmatrix ? "loads " : "stores ", intrinsic.m / 8,
                  intrinsic.m == 8 ? " matrix" : " matrices", " of 8x8 16-bit elements");
  return concat(
      "C[", intrinsic.m, "x", intrinsic.n, "] += A[", intrinsic.m, "x", intrinsic.k, "] * B[",
      intrinsic.k, "x", intrinsic.n, "], ",
      intrinsic.blocks > 1 ? "in the tensor memory of two blocks"
      : !intrinsic.subgroups
          ? "in tensor memory"
          : concat("on ", intrinsic.subgroups > 1 ? concat(intrinsic.subgroups, " warps of ") : "",
                   intrinsic.subgroupSize, " lanes"));
}

const char *ireeEnumOf(const Intrinsic &intrinsic) {
  return intrinsic.base             ? "VirtualMMAIntrinsic"
         : intrinsic.isScaledMfma() ? "ScaledMMAIntrinsic"
                                    : "MMAIntrinsic";
}

/// The others that go by the same mnemonic.
std::vector<std::string> namesakesOf(const Intrinsic &intrinsic) {
  std::vector<std::string> names;
  // A tcgen05.mma has its shape and types in a descriptor.
  if (!intrinsic.base && !intrinsic.variantOf && intrinsic.subgroups)
    for (const Intrinsic &other : allIntrinsics())
      if (other.mnemonic == intrinsic.mnemonic && other.name != intrinsic.name && !other.base &&
          !other.variantOf)
        names.push_back(other.name);
  return names;
}

std::string captionOf(const IntrinsicOperand &operand) {
  return concat(join(operand.layout->shape(), "x"), " ", typeName(operand.type), ", ",
                operand.layout->isInTensorMemory() ? "in tensor memory"
                                                   : vectorType(operand) + " a lane",
                operand.takesByte ? ", a byte each" : "");
}

std::string asPage(const Intrinsic &listed, const Intrinsic &intrinsic, const Operands &operands,
                   const ExplainOptions &options) {
  Page page(options);
  page.title(intrinsic.name, summaryOf(intrinsic));
  page.fact("types", describeTypes(intrinsic));
  page.fact("instruction", intrinsic.mnemonic);
  if (intrinsic.family == Family::Tcgen05Mma)
    page.fact("descriptor",
              hexOf(InstructionDescriptor::of(intrinsic).encode()) + ", with A and B K-major");
  page.fact("also spelled so", join(namesakesOf(intrinsic), ", "));
  page.fact("targets", join(namesOf(intrinsic.targets), ", "));
  if (intrinsic.ireeValue)
    page.fact("in IREE", concat(ireeEnumOf(intrinsic), " ", *intrinsic.ireeValue,
                                options.columnMajor ? ", with col_major" : ""));
  page.fact("issues", intrinsic.base ? intrinsic.base->name : "");
  page.fact("virtual forms", join(namesOf(virtualFormsOf(listed)), ", "));
  if (intrinsic.family != Family::NvWmma)
    page.fact("layouts", std::array{"from documentation alone",
                                    "confirmed against AMD's Matrix Instruction Calculator",
                                    "equal to CUTLASS's; not run on hardware",
                                    "confirmed on hardware"}[size_t(intrinsic.evidence)]);
  page.paragraph(intrinsic.note);

  for (const IntrinsicOperand *operand : operands) {
    if (!operand->layout)
      continue;
    page.title(operand->name, captionOf(*operand));
    if (const auto &nested = operand->nested)
      page.fact("in IREE",
                concat("outer [", join(nested->outer, ", "), "], thread [",
                       join(nested->thread, ", "), "], tstrides [", join(nested->tstrides, ", "),
                       "], element [", join(nested->element, ", "), "]"));
    page.layout(*operand->layout);
  }
  return page.text();
}

json operandToJson(const IntrinsicOperand &operand) {
  json result = {{"type", typeName(operand.type)}};
  if (!operand.layout)
    return result;
  result["vector_type"] = vectorType(operand);
  result["vector_length"] = operand.length();
  result["copies"] = operand.layout->copies();
  result["layout"] = operand.layout->toString();
  result["shape"] = operand.nested ? operand.nested->shape() : operand.layout->shape();
  if (const auto &nested = operand.nested) {
    result["outer"] = nested->outer;
    result["thread"] = nested->thread;
    result["tstrides"] = nested->tstrides;
    result["element"] = nested->element;
  }
  return result;
}

json asJson(const Intrinsic &listed, const Intrinsic &intrinsic, const Operands &operands,
            const ExplainOptions &options) {
  json result = {{"kind", "intrinsic"},
                 {"name", intrinsic.name},
                 {"family", familyName(intrinsic.family)},
                 {"mnemonic", intrinsic.mnemonic},
                 {"m", intrinsic.m},
                 {"n", intrinsic.n},
                 {"k", intrinsic.k},
                 {"subgroup_size", intrinsic.subgroupSize},
                 {"subgroups", intrinsic.subgroups},
                 {"targets", namesOf(intrinsic.targets)},
                 {"virtual_intrinsics", namesOf(virtualFormsOf(listed))},
                 {"col_major", options.columnMajor},
                 {"opaque", intrinsic.family == Family::NvWmma},
                 {"evidence", std::array{"documentation", "amd-calculator", "cutlass",
                                         "hardware"}[size_t(intrinsic.evidence)]},
                 {"note", intrinsic.note},
                 {"lanes", nullptr}};
  if (intrinsic.ireeValue) {
    result["enum"] = ireeEnumOf(intrinsic);
    result["value"] = *intrinsic.ireeValue;
  }
  if (intrinsic.family == Family::Tcgen05Mma)
    result["descriptor"] = InstructionDescriptor::of(intrinsic).encode();
  if (intrinsic.base)
    result["base_intrinsic"] = intrinsic.base->name;
  for (const IntrinsicOperand *operand : operands) {
    json &entry = result["operands"][operand->name] = operandToJson(*operand);
    if (!operand->layout)
      continue;
    entry.update(selectionToJson(*operand->layout, options));
    // A scaled input keeps IREE's three coordinates here.
    result["lanes"][operand->name] = lanesToJson(*operand->layout->reshape(entry["shape"]));
  }
  return result;
}

Operands chosenOperands(const Intrinsic &intrinsic, const ExplainOptions &options) {
  std::string name = options.operand;
  if (name.empty() && options.element)
    name = intrinsic.isProduct() ? "C" : "D";
  Operands operands;
  if (!name.empty())
    operands.push_back(&findOperand(intrinsic, name));
  else
    for (const IntrinsicOperand &operand : intrinsic.operands)
      // Only the first few lanes give ldmatrix.x1 an address.
      if (operand.name != "address" || options.thread < operand.layout->size(Axis::Lane))
        operands.push_back(&operand);
  if (!name.empty() || options.thread || options.format == Format::Svg)
    layoutOf(intrinsic, *operands.front());
  return operands;
}

} // namespace

std::string describeTypes(const Intrinsic &intrinsic) {
  if (!intrinsic.isProduct())
    return movesCells(intrinsic) ? "any 32 bits" : "any 16 bits";
  return concat(typeName(intrinsic.c().type), " += ", typeName(intrinsic.a().type), " * ",
                typeName(intrinsic.b().type),
                intrinsic.hasScales()
                    ? concat(", scaled by ", typeName(intrinsic.aScale().type),
                             intrinsic.scaleBlock() == kScaleBlock
                                 ? ""
                                 : concat(" in blocks of ", intrinsic.scaleBlock()))
                    : "");
}

const IntrinsicOperand &findOperand(const Intrinsic &intrinsic, std::string_view name) {
  std::vector<std::string> names;
  for (const IntrinsicOperand &operand : intrinsic.operands) {
    if (toLower(operand.name) == toLower(name))
      return operand;
    names.push_back(operand.name);
  }
  throw Error(Code::UnknownName, concat(intrinsic.name, " has no operand '", name,
                                        "'; its operands are ", join(names, ", ")));
}

const Layout &layoutOf(const Intrinsic &intrinsic, const IntrinsicOperand &operand) {
  if (!operand.layout)
    throw Error(Code::Unsupported, concat("no lane can be named for ", operand.name, " of ",
                                          intrinsic.name, ". ", intrinsic.note));
  return *operand.layout;
}

std::string explainIntrinsic(const Intrinsic &listed, const ExplainOptions &options) {
  const Intrinsic intrinsic = options.columnMajor ? withColumnMajorAccumulator(listed) : listed;
  Operands operands = chosenOperands(intrinsic, options);
  if (options.format == Format::Json)
    return asJson(listed, intrinsic, operands, options).dump() + "\n";
  if (options.format != Format::Svg)
    return asPage(listed, intrinsic, operands, options);
  std::vector<Figure> figures;
  for (const IntrinsicOperand *operand : operands)
    if (operand->layout)
      figures.push_back({operand->name + ": " + captionOf(*operand), *operand->layout});
  return drawSvg(intrinsic.name + ": " + summaryOf(intrinsic), figures, options);
}

std::string explainLayout(const Layout &layout, const PictureOptions &options) {
  if (options.format == Format::Json || options.format == Format::Svg)
    return drawLayout(layout, options);
  Page page(options);
  int64_t warps = layout.size(Axis::Warp);
  page.title(layout.rank() ? join(layout.shape(), "x") : "scalar",
             layout.isShared() ? concat(layout.footprint(), " elements of shared memory")
             : layout.isInTensorMemory()
                 ? concat(layout.size(Axis::Register), " a lane, in tensor memory",
                          warps > 1 ? concat(" of ", warps, " blocks") : "")
                 : concat(layout.size(Axis::Register), " a lane, on ",
                          warps > 1 ? concat(warps, " warps of ") : "", layout.size(Axis::Lane),
                          " lanes"));
  page.layout(layout);
  return page.text();
}

} // namespace heddle
