// A matrix instruction as an op of the whole subgroup.
#pragma once

#include "devices/cpu/compile/Emitter.h"
#include "devices/cpu/matrix/MatrixProduct.h"

namespace heddle::cpu {

/// Its operands are as MatrixProduct reads them. `intrinsic` must outlive the kernel.
Collective describeProduct(Emitter &emit, const Intrinsic &intrinsic, ProductModifiers modifiers);

} // namespace heddle::cpu
