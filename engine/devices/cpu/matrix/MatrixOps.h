// A matrix instruction as an op of the whole subgroup.
#pragma once

#include "devices/cpu/compile/Emitter.h"
#include "devices/cpu/matrix/MmaEmulator.h"

namespace heddle::cpu {

/// Its operands are as MmaEmulator reads them. `intrinsic` must outlive the kernel.
Collective describeMma(Emitter &emit, const Intrinsic &intrinsic, MmaModifiers modifiers);

} // namespace heddle::cpu
