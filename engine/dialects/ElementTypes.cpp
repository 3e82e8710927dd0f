#include "dialects/ElementTypes.h"

using namespace mlir;

namespace heddle {

std::optional<ElementType> toElementType(Type type) {
  if (type.isIndex())
    return ElementType::I64;
  if (auto integer = dyn_cast<IntegerType>(type))
    return findElementType((integer.isUnsigned() ? "ui" : "i") +
                           std::to_string(integer.getWidth()));
  if (type.isTF32())
    return ElementType::TF32;
  // The common ones first: every call of a function asks this of each argument.
  if (type.isF32() || type.isF16() || type.isBF16())
    return type.isF32() ? ElementType::F32 : type.isF16() ? ElementType::F16 : ElementType::BF16;
  for (ElementType candidate : allElementTypes())
    if (isFloat(candidate) && candidate != ElementType::TF32 &&
        registerType(type.getContext(), candidate) == type)
      return candidate;
  return std::nullopt;
}

Type registerType(MLIRContext *context, ElementType type) {
  switch (type) {
  case ElementType::F16:
    return Float16Type::get(context);
  case ElementType::BF16:
    return BFloat16Type::get(context);
  case ElementType::TF32:
  case ElementType::F32:
    return Float32Type::get(context);
  case ElementType::F64:
    return Float64Type::get(context);
  case ElementType::F8E4M3FN:
    return Float8E4M3FNType::get(context);
  case ElementType::F8E5M2:
    return Float8E5M2Type::get(context);
  case ElementType::F8E4M3FNUZ:
    return Float8E4M3FNUZType::get(context);
  case ElementType::F8E5M2FNUZ:
    return Float8E5M2FNUZType::get(context);
  case ElementType::F8E8M0FNU:
    return Float8E8M0FNUType::get(context);
  case ElementType::F6E2M3FN:
    return Float6E2M3FNType::get(context);
  case ElementType::F6E3M2FN:
    return Float6E3M2FNType::get(context);
  case ElementType::F4E2M1FN:
    return Float4E2M1FNType::get(context);
  default:
    return IntegerType::get(context, bitWidth(type));
  }
}

} // namespace heddle
