// Intrinsics, targets and layouts, explained to people (text, Markdown, SVG) or to programs (JSON).
#pragma once

#include "hardware/Intrinsic.h"
#include "layout/picture/Picture.h"

namespace heddle {

struct ExplainOptions : PictureOptions {
  /// The one operand to show, in any letter case. Picking an element implies C.
  std::string operand;
  /// Shows IREE's col_major form.
  bool columnMajor = false;
};

/// Throws if the options ask for what the intrinsic does not have.
std::string explainIntrinsic(const Intrinsic &intrinsic, const ExplainOptions &options = {});

/// `name` may be that of a product, which then gives the number of SMs.
std::string explainTarget(std::string_view name, const PictureOptions &options = {});

std::string explainLayout(const Layout &layout, const PictureOptions &options = {});

/// Such as "f32 += f16 * f16".
std::string describeTypes(const Intrinsic &intrinsic);

/// Throws if there is none of that name, in any letter case.
const IntrinsicOperand &findOperand(const Intrinsic &intrinsic, std::string_view name);

/// The operand's layout, or an error that says why it has none.
const Layout &layoutOf(const Intrinsic &intrinsic, const IntrinsicOperand &operand);

} // namespace heddle
