#include "devices/Parameter.h"

#include "mlir/IR/BuiltinTypes.h"

namespace heddle {

bool Parameter::describes(std::span<const int64_t> shape, std::span<const int64_t> given) const {
  if (llvm::is_contained(shape, 0))
    return true;
  int64_t dense = 1;
  for (size_t axis = shape.size(); axis-- > 0; dense *= shape[axis]) {
    int64_t wanted = !isStrided ? dense : axis < strides.size() ? strides[axis] : given[axis];
    if (shape[axis] > 1 && wanted != given[axis] && !mlir::ShapedType::isDynamic(wanted))
      return false;
  }
  return true;
}

} // namespace heddle
