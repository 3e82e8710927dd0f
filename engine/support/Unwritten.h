// What memory holds under --sanitize until something writes it.
//
// It is a NaN as an f32 and as two f16 or bf16, so it shows in results. And to tell what has had no
// write, the sanitizer need not remember every write: only those that leave this very word.
#pragma once

#include <cstdint>

namespace heddle {

constexpr uint32_t kUnwrittenWord = 0xFFD7FFB3;

} // namespace heddle
