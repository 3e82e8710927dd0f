// The scalar number formats that arrays and matrix instructions use.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace heddle {

// clang-format off
enum class ElementType : uint8_t {
  I1, I4, I8, I16, I32, I64, U4, U8, U16, U32, U64,
  F16, BF16, TF32, F32, F64,
  F8E4M3FN, F8E5M2, F8E4M3FNUZ, F8E5M2FNUZ, F8E8M0FNU, F6E2M3FN, F6E3M2FN, F4E2M1FN,
};
// clang-format on

std::span<const ElementType> allElementTypes();

/// MLIR's spelling, such as "bf16", "ui8" or "f8E4M3FN".
const char *typeName(ElementType type);
std::optional<ElementType> findElementType(std::string_view name);

/// The width in a register. A tf32 takes 32 bits, as an f32 whose low 13 are zero.
int bitWidth(ElementType type);
/// In an array, where types narrower than a byte take a byte each.
inline size_t storageBytes(ElementType type) { return (bitWidth(type) + 7) / 8; }
bool isFloat(ElementType type);
/// The gap between 1 and the next larger value; 0 for integers.
double epsilon(ElementType type);

/// The value that the low bits of `bits` stand for.
double decode(ElementType type, uint64_t bits);
/// The nearest value of the type, ties to even, as MLIR's constants round.
uint64_t encode(ElementType type, double value);

} // namespace heddle
