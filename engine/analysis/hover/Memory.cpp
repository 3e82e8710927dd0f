// A memref's size, addresses and bank conflicts, and the conflicts of a load or a store.
#include "analysis/Hover.h"
#include "analysis/kernels/SharedAccess.h"
#include "analysis/kernels/Tiles.h"
#include "lowering/gpu/KernelFacts.h"
#include "strings/Text.h"

using namespace mlir;

namespace heddle {
namespace {

std::string indexName(int64_t axis, int64_t rank) {
  return rank <= 4 ? std::string(1, "ijkl"[axis]) : concat("i", axis);
}

/// In elements, from the indices i, j and so on.
std::string offsetFormula(MemRefType type) {
  SmallVector<int64_t> strides;
  int64_t start = 0;
  if (failed(type.getStridesAndOffset(strides, start)))
    return printed(AffineMapAttr::get(type.getLayout().getAffineMap())) + " of the indices";
  std::vector<std::string> terms;
  for (auto [axis, stride] : llvm::enumerate(strides)) {
    std::string factor =
        ShapedType::isDynamic(stride) ? concat("stride", axis, " * ") : concat(stride, " * ");
    terms.push_back((stride == 1 ? "" : factor) + indexName(axis, type.getRank()));
  }
  if (start != 0)
    terms.push_back(ShapedType::isDynamic(start) ? "offset" : concat(start));
  return terms.empty() ? "0" : join(terms, " + ");
}

std::string offsetFormula(const Layout &layout) {
  std::vector<std::string> terms;
  int64_t weight = 1;
  for (const Digit &digit : layout.digits(Axis::Offset)) {
    if (!digit.replicates()) {
      std::string term = indexName(digit.dim, layout.rank());
      if (digit.stride > 1)
        term = concat(term, " / ", digit.stride);
      if (digit.stride * digit.extent < layout.shape()[digit.dim])
        term = concat(term, " % ", digit.extent);
      terms.insert(terms.begin(), weight == 1 ? term
                                              : concat(weight, term.size() > 2 ? " * (" + term + ")"
                                                                               : " * " + term));
    }
    weight *= digit.extent;
  }
  std::string formula = "x = " + join(terms, " + ");
  if (const Swizzle &swizzle = layout.swizzle())
    formula += concat("\nx = x ^ ((x >> ", swizzle.shift, ") & ", swizzle.mask(), ")");
  if (const Padding &padding = layout.padding())
    formula += concat("\nx = x + x / ", padding.every, " * ", padding.amount);
  return formula;
}

/// What happens when the lanes of a subgroup take consecutive places along one axis.
void describeWalks(MemRefType type, const Layout *layout, const Target &target, Prose &page) {
  constexpr int kChunkBytes = 16;
  int64_t rank = layout ? layout->rank() : type.getRank(),
          bytes = elementBytes(type.getElementType());
  ArrayRef<int64_t> shape = layout ? ArrayRef(layout->shape()) : type.getShape();
  if (!llvm::isPowerOf2_64(bytes) || bytes > kChunkBytes)
    return;
  auto walk = [&](int64_t axis, int accessBytes, const std::string &what) {
    int64_t lanes = ShapedType::isDynamic(shape[axis])
                        ? target.subgroupSize
                        : std::min<int64_t>(target.subgroupSize, shape[axis]);
    std::vector<int64_t> addresses;
    for (int64_t lane = 0; lane < lanes; ++lane) {
      Coordinates element(rank);
      element[axis] = lane;
      Samples offset = layout ? Samples::exactly(layout->offsetOf(element))
                              : offsetsIn(type, llvm::map_to_vector(element, Samples::exactly));
      if (!offset.isKnown() ||
          (offset.shifted && offsetFormula(type).find(concat("stride", axis)) != std::string::npos))
        return;
      addresses.push_back(uint64_t(offset[0]) % (1 << 30) * bytes);
    }
    if (lanes > 1)
      page.bullet(concat(lanes, " lanes ", what, ": ",
                         describeConflicts(conflictsOfInstruction(
                             addresses, accessBytes, {target.sharedBanks, target.bankBytes}))));
  };
  if (rank >= 1)
    walk(rank - 1, bytes, "along a row");
  if (rank >= 2)
    walk(rank - 2, bytes, "down a column");
  if (rank >= 2 && layout && bytes < kChunkBytes &&
      layout->contiguousRun(rank - 1) * bytes >= kChunkBytes)
    walk(rank - 2, kChunkBytes, "down a column, 16 bytes each, as ldmatrix reads");
}

void describeMemory(const HoverSubject &subject, Prose &page) {
  auto type = dyn_cast_or_null<MemRefType>(subject.type);
  if (!type)
    return;
  std::optional<ValueLayout> inferred;
  if (subject.value)
    inferred = layoutOfValue(subject.document, subject.unit, subject.value);
  const Layout *layout = inferred ? &inferred->layout : nullptr;
  int64_t bytes = elementBytes(type.getElementType());
  if (std::optional<int64_t> total = bytesOfElements(type))
    page.paragraph(
        concat(describeBytes(*total), isWorkgroupMemory(type) ? " of workgroup memory." : "."));

  std::vector<std::string> indices;
  for (int64_t axis = 0, rank = layout ? layout->rank() : type.getRank(); axis < rank; ++axis)
    indices.push_back(indexName(axis, rank));
  std::string head = concat("address of [", join(indices, ", "), "] = base + ", bytes, " * ");
  page.code(layout ? concat(offsetFormula(*layout), "\n", head, "x")
                   : concat(head, "(", offsetFormula(type), ")"),
            "text");
  if (isWorkgroupMemory(type))
    describeWalks(type, layout, subject.target, page);
}

void describeAccess(const HoverSubject &subject, Prose &page) {
  auto access =
      subject.op ? sharedAccessOf(subject.op, subject.document, subject.unit) : std::nullopt;
  auto conflicts =
      access ? access->conflicts(cast<MemRefType>(access->memory.getType())) : std::nullopt;
  if (conflicts)
    page.paragraph(concat(
        "On ", subject.target.name, ", the first subgroup has ", describeConflicts(*conflicts),
        " here: ", counted(conflicts->passes, "pass"), " for ", access->lanes.count(), " lanes of ",
        describeBytes(access->accessBytes), "."));
}

HoverRegistration memory(30, describeMemory);
HoverRegistration accesses(31, describeAccess);

} // namespace
} // namespace heddle
