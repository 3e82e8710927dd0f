// The last step for ptx.red. LLVM would make a loop of compare-and-swap of a vector's atomicrmw.
#pragma once

#include "mlir/Conversion/LLVMCommon/TypeConverter.h"

namespace heddle {

void addVectorAtomics(const mlir::LLVMTypeConverter &converter, mlir::RewritePatternSet &patterns);

} // namespace heddle
