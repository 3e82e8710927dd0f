// IREE's attributes and scheduled ops, in words and as the answers to its Python queries.
#pragma once

#include "analysis/Prose.h"

#include "mlir/IR/Operation.h"

#include <nlohmann/json_fwd.hpp>

namespace heddle::iree {

/// What the op's loops are for, if it is attention, a convolution or a scaled contraction.
void describeLoops(mlir::Operation *op, Prose &page);
/// What a workgroup, a subgroup and a lane each do under the op's config, if it has one.
void describeSchedule(mlir::Operation *op, Prose &page);
/// The pipeline and its options, if the attribute is a translation info.
void describeTranslation(mlir::Attribute attribute, Prose &page);

/// An object with the attribute's "text", and IREE's properties by their names. Null for a null
/// attribute.
nlohmann::json queryAttribute(mlir::Attribute attribute);
/// The op's config, translation info and analyses. Empty if it has none of these.
nlohmann::json queryOp(mlir::Operation *op);

} // namespace heddle::iree
