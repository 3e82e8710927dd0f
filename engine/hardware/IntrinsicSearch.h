// Finding intrinsics by what people type, and finding stand-ins for them.
#pragma once

#include "hardware/Intrinsic.h"

namespace heddle {

/// The intrinsics with this name or mnemonic. Letter case and punctuation do not matter, and PTX's
/// fixed words (sync, aligned, row.col) may be left out. One mnemonic can mean different layouts
/// or formats on different targets, so there may be several, oldest first.
std::vector<const Intrinsic *> matchIntrinsics(std::string_view query);

/// The match that `target` has, or else the first. Throws with a suggestion if there is none.
const Intrinsic &findIntrinsic(std::string_view query, const Target *target = nullptr);

/// "; did you mean 'x'?", or nothing.
std::string suggestIntrinsic(std::string_view query, std::optional<Family> family = std::nullopt);

/// Up to three MMAs of `target` that are most like `wanted`: types count first, then shape.
std::vector<const Intrinsic *> nearestMmas(const Target &target, const MmaSignature &wanted);

/// "; the nearest there are x and y", or that the target has no matrix instructions.
std::string suggestMmas(const Target &target, const MmaSignature &wanted);

/// The message of an [intrinsic-target] error: who has it, and what to use instead.
std::string explainMissingIntrinsic(const Intrinsic &intrinsic, const Target &target);

} // namespace heddle
