#include "devices/Executable.h"

namespace heddle {
namespace {

void gather(const Buffer &buffer, const char *from, size_t axis, std::string &into) {
  int64_t size = storageBytes(buffer.type);
  if (axis == buffer.shape.size())
    into.append(from, size);
  else if (axis + 1 == buffer.shape.size() && buffer.strides[axis] == 1)
    into.append(from, size * buffer.shape[axis]);
  else
    for (int64_t index = 0; index < buffer.shape[axis]; ++index)
      gather(buffer, from + index * buffer.strides[axis] * size, axis + 1, into);
}

} // namespace

Result copyOut(const Argument &result) {
  if (const auto *scalar = std::get_if<Scalar>(&result))
    return {.type = scalar->type, .bits = scalar->bits};
  const auto &buffer = std::get<Buffer>(result);
  Result copy{buffer.type, buffer.shape};
  gather(buffer, static_cast<const char *>(buffer.data), 0, copy.elements);
  return copy;
}

} // namespace heddle
