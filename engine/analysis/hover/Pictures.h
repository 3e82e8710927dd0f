// Layouts and intrinsics, drawn to fit a hover box.
#pragma once

#include "analysis/Prose.h"
#include "hardware/explain/Explain.h"

namespace heddle {

/// Editors wrap or clip what is wider.
inline constexpr int kHoverWidth = 80;

inline ExplainOptions hoverOptions(const Prose &page) {
  ExplainOptions options;
  options.format = page.isMarkdown() ? Format::Markdown : Format::Text;
  options.width = kHoverWidth;
  return options;
}

/// Says first if `target`, which may be null, does not have it.
void writeIntrinsic(const Intrinsic &intrinsic, const Target *target, Prose &page);

} // namespace heddle
