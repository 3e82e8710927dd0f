#include "dialects/tile/Hopper.h"

#include "dialects/Context.h"

using namespace mlir;

#define GET_OP_CLASSES
#include "dialects/tile/HopperOps.cpp.inc"

namespace heddle::tile {
namespace {

template <typename... Ops>
void insertOps(Dialect &dialect) {
  (RegisteredOperationName::insert<Ops>(dialect), ...);
}

const DialectRegistration registration([](DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *, TileDialect *dialect) {
    insertOps<
#define GET_OP_LIST
#include "dialects/tile/HopperOps.cpp.inc"
        >(*dialect);
  });
});

} // namespace
} // namespace heddle::tile
