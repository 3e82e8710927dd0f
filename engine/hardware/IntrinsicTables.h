// What the vendors' tables of intrinsics share.
#pragma once

#include "hardware/Intrinsic.h"

namespace heddle {

void addAmdIntrinsics(std::vector<Intrinsic> &catalogue);
void addNvidiaIntrinsics(std::vector<Intrinsic> &catalogue);
void addBlackwellIntrinsics(std::vector<Intrinsic> &catalogue);

/// A tcgen05.mma whose n is less than the catalogue's, or null.
const Intrinsic *narrowerTcgen05Named(std::string_view name);

/// Such as "e4m3" or "s8".
std::string ptxName(ElementType type);

/// NVIDIA's bricks of 8 rows, in which a lane holds `run` neighbours, going down the rows first.
Layout nvidiaFragment(int rows, int columns, int run);

/// An MMA with its name, shape and operand types, and nothing else yet.
Intrinsic makeProduct(Family family, std::string_view prefix, const MmaSignature &signature);

/// A type as it appears in a name, such as "F8E4M3FN" or "U8".
std::string nameInIntrinsic(ElementType type);

/// The types of A and B, for a row of a table that stands for several instructions.
using InputTypes = std::vector<std::pair<ElementType, ElementType>>;
inline InputTypes both(ElementType type) { return {{type, type}}; }
/// In the order in which IREE numbers them.
inline InputTypes mixed(ElementType x, ElementType y) { return {{x, x}, {x, y}, {y, y}, {y, x}}; }

} // namespace heddle
