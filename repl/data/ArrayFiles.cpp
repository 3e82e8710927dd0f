#include "data/ArrayFiles.h"

namespace repl {

std::optional<uint64_t> bytesOf(const Shape &shape, uint64_t elementSize) {
  for (int64_t extent : shape)
    if (extent < 0 || __builtin_mul_overflow(elementSize, extent, &elementSize))
      return std::nullopt;
  return elementSize;
}

void requireWithinLimit(heddle_session *session, const std::string &type, const Shape &shape) {
  try {
    // It takes no memory until it is written.
    Array trial(session, type, shape);
  } catch (const Failure &failure) {
    if (failure.cause().code == "input-limit")
      throw;
  }
}

} // namespace repl
