// Layouts and intrinsics, drawn to fit a hover box.
#pragma once

#include "analysis/Prose.h"
#include "hardware/explain/Explain.h"

namespace heddle {

/// Grids go in code blocks, folded to a width that editors neither wrap nor clip. As Markdown
/// tables they would be several times as wide, and many editors do not align those.
inline ExplainOptions hoverOptions() {
  ExplainOptions options;
  options.width = 80;
  return options;
}

/// Says first if `target`, which may be null, does not have it.
void writeIntrinsic(const Intrinsic &intrinsic, const Target *target, Prose &page);

} // namespace heddle
