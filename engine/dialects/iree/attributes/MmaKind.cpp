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

  Shape extents = nested->outer;
  llvm::append_range(extents, nested->element);
  if (!distributed)
    llvm::append_range(extents, nested->thread);
  for (char dim : StringRef(index + 1 == operandCount() ? "mn" : index % 2 ? "nk" : "mk")) {
    extents.push_back(record.integer(std::string("intrinsics_") + dim).value_or(1));
    if (!distributed)
      extents.push_back(record.integer(std::string("subgroups_") + dim).value_or(1));
  }
  return extents;
}

} // namespace heddle::iree
