#include "dialects/iree/attributes/MmaKind.h"

#include "dialects/ElementTypes.h"

using namespace mlir;

namespace heddle::iree {

MmaKind MmaKind::from(Attribute attribute) {
  MmaKind kind;
  if (Record record = Record::from(attribute); record.name().ends_with("mma_layout")) {
    kind.record = record;
    kind.named = intrinsicNamed(kind.name());
  }
  return kind;
}

const Intrinsic *MmaKind::instruction() const {
  if (!named || !isScaled())
    return named;
  auto a = toElementType(elementType(0)), b = toElementType(elementType(1));
  auto c = toElementType(elementType(4));
  if (!a || !b || !c)
    return nullptr;
  return lookUpIntrinsic(Family::ScaledMfma, {named->m, named->n, named->k, *a, *b, *c});
}

const IntrinsicOperand &MmaKind::operand(size_t index) const {
  return index + 1 == operandCount() ? named->c() : named->operands[index < 2 ? index : index + 1];
}

Type MmaKind::elementType(size_t index) const {
  if (isScaled() && (index < 2 || index == 4))
    return record.type(index == 0   ? "lhs_elem_type"
                       : index == 1 ? "rhs_elem_type"
                                    : "acc_elem_type");
  return registerType(record.attribute().getContext(), operand(index).type);
}

Shape MmaKind::tileShape(size_t index, bool distributed) const {
  const std::optional<NestedLayout> &nested = operand(index).nested;
  if (!nested && distributed)
    return {operand(index).length()};
  if (!nested)
    return {index == 1 ? named->k : named->m, index == 0 ? named->k : named->n};
  if (!isDataTiled())
    return distributed ? Shape{operand(index).length()} : nested->shape();

  Shape extents;
  for (const TileAxis &axis : tileAxes(index, distributed))
    extents.push_back(axis.size);
  return extents;
}

int64_t MmaKind::instructions(char dim) const {
  return record.integer(std::string("intrinsics_") + dim).value_or(1);
}

int64_t MmaKind::subgroups(char dim) const {
  return record.integer(std::string("subgroups_") + dim).value_or(1);
}

SmallVector<TileAxis> MmaKind::tileAxes(size_t index, bool distributed) const {
  const NestedLayout &nested = *operand(index).nested;
  StringRef dims = dimsOf(index);
  // An operand's instructions lie outside its lanes, unless they are interleaved.
  SmallVector<TileAxis> axes, interleaved;
  for (char dim : dims)
    axes.push_back({TileAxis::Subgroup, subgroups(dim), dim});
  for (char dim : dims) {
    ArrayRef<int64_t> which =
        record.integers(std::string("operands_interleaving_intrinsics_") + dim);
    (llvm::is_contained(which, index) ? interleaved : axes)
        .push_back({TileAxis::Instruction, instructions(dim), dim});
  }
  axes.push_back({TileAxis::Register, llvm::product_of(nested.outer)});
  auto order = llvm::to_vector(llvm::seq(nested.thread.size()));
  llvm::sort(order, [&](size_t a, size_t b) { return nested.tstrides[a] > nested.tstrides[b]; });
  for (size_t dim : order)
    axes.push_back({TileAxis::Lane, nested.thread[dim]});
  axes.append(interleaved);
  axes.push_back({TileAxis::Register, llvm::product_of(nested.element)});
  llvm::erase_if(axes, [&](const TileAxis &axis) {
    return distributed && (axis.kind == TileAxis::Lane || axis.kind == TileAxis::Subgroup);
  });
  return axes;
}

} // namespace heddle::iree
