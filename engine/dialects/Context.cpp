#include "dialects/Context.h"

#include "mlir/InitAllDialects.h"
#include "mlir/InitAllExtensions.h"

namespace heddle {
namespace {

auto &registrations() {
  static std::vector<void (*)(mlir::DialectRegistry &)> all;
  return all;
}

} // namespace

DialectRegistration::DialectRegistration(void (*addTo)(mlir::DialectRegistry &)) {
  registrations().push_back(addTo);
}

std::unique_ptr<mlir::MLIRContext> createContext() {
  mlir::DialectRegistry registry;
  mlir::registerAllDialects(registry);
  mlir::registerAllExtensions(registry);
  for (auto addTo : registrations())
    addTo(registry);
  auto context =
      std::make_unique<mlir::MLIRContext>(registry, mlir::MLIRContext::Threading::DISABLED);
  context->printOpOnDiagnostic(false);
  return context;
}

const char *adviceOnDialect(llvm::StringRef name) {
  return name == "stablehlo" || name == "chlo" || name == "mhlo"
             ? "; `iree-compile --compile-to=input` turns StableHLO into linalg, which runs"
             : "";
}

} // namespace heddle
