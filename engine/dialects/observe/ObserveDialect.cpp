#include "dialects/Context.h"
#include "dialects/observe/Observe.h"

#include "mlir/IR/Builders.h"

#include "dialects/observe/ObserveOps.Dialect.cpp.inc"
#define GET_OP_CLASSES
#include "dialects/observe/ObserveOps.cpp.inc"

using namespace mlir;

namespace heddle::observe {

static DialectRegistration registration([](DialectRegistry &registry) {
  registry.insert<ObserveDialect>();
});

void ObserveDialect::initialize() {
  addOperations<
#define GET_OP_LIST
#include "dialects/observe/ObserveOps.cpp.inc"
      >();
}

} // namespace heddle::observe
