#pragma once

#include <cstdint>

namespace heddle {

enum class Level : uint8_t {
  /// Every kernel is a gpu.func in a gpu.module, and every tile has its layout.
  Tiles,
  /// No tile op or register tile is left. This is what each back end and the CPU device receive.
  Threads,
};

} // namespace heddle
