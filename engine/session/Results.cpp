#include "session/Results.h"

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

Json encodeResult(const Argument &result) {
  if (const auto *scalar = std::get_if<Scalar>(&result))
    return {{"type", scalar->type}, {"bits", scalar->bits}};
  const auto &buffer = std::get<Buffer>(result);
  std::string contents;
  gather(buffer, static_cast<const char *>(buffer.data), 0, contents);
  return {{"type", buffer.type}, {"shape", buffer.shape}, {"contents", std::move(contents)}};
}

CallResult decodeResult(Session &session, const Json &result) {
  ElementType type = result.at("type");
  if (result.contains("shape")) {
    std::shared_ptr<Array> array = session.createArray(type, result.at("shape"));
    result.at("contents")
        .get_ref<const std::string &>()
        .copy(reinterpret_cast<char *>(session.write(*array)), array->bytes());
    return {type, array};
  }
  uint64_t bits = result.at("bits");
  if (isFloat(type))
    return {type, decode(type, bits)};
  return {type, bitWidth(type) == 64 ? int64_t(bits) : int64_t(decode(type, bits))};
}

} // namespace heddle
