// The forms that `heddle compile --emit` offers.
#pragma once

#include <cstdint>
#include <string_view>

namespace heddle {

struct OutputFormat {
  /// The values are those of heddle_emit_kind.
  enum class Kind : uint8_t { Ir, Assembly, Binary };
  const char *name;
  Kind kind = Kind::Ir;
  /// What to compile for if nobody has chosen a target, and the default cannot give this form.
  const char *usualTarget = nullptr;
};

/// The first two are the levels of lowering, which every target has.
inline constexpr OutputFormat kOutputFormats[] = {
    {"tiles"},
    {"threads"},
    {"llvm"},
    {"ptx", OutputFormat::Kind::Assembly, "sm_90a"},
    {"cubin", OutputFormat::Kind::Binary, "sm_90a"},
    {"isa", OutputFormat::Kind::Assembly},
    {"hsaco", OutputFormat::Kind::Binary, "gfx942"},
    {"spirv", OutputFormat::Kind::Binary, "vulkan"},
};

/// In any letter case. Throws if there is none.
const OutputFormat &findFormat(std::string_view name);

} // namespace heddle
