// The boilerplate that this folder's passes share, and the list of them.
#pragma once

#include "dialects/Diagnostics.h"
#include "hardware/Target.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace heddle {

/// `Derived` has the constants `argument` and `summary`, and `LogicalResult run(ModuleOp)`.
template <typename Derived>
class NamedPass : public mlir::PassWrapper<Derived, mlir::OperationPass<mlir::ModuleOp>> {
public:
  llvm::StringRef getArgument() const override { return Derived::argument; }
  llvm::StringRef getDescription() const override { return Derived::summary; }

  void runOnOperation() override {
    if (failed(static_cast<Derived *>(this)->run(this->getOperation())))
      this->signalPassFailure();
  }
};

/// The same with a `target` option. `Derived` has `LogicalResult runFor(ModuleOp, const Target &)`.
template <typename Derived>
class TargetedPass : public NamedPass<Derived> {
public:
  TargetedPass() = default;
  TargetedPass(const TargetedPass &other) : NamedPass<Derived>(other) {}

  static std::unique_ptr<mlir::Pass> create(const Target *target) {
    auto pass = std::make_unique<Derived>();
    if (target)
      pass->targetName = target->name;
    return pass;
  }

  mlir::LogicalResult run(mlir::ModuleOp program) {
    const Target *target = lookUpTarget(targetName.getValue());
    if (!target)
      return emitError(program.getLoc(), Code::UnknownName)
             << "there is no target '" << targetName.getValue() << "'";
    return static_cast<Derived *>(this)->runFor(program, *target);
  }

private:
  mlir::Pass::Option<std::string> targetName{*this, "target", llvm::cl::desc("As for --target"),
                                             llvm::cl::init("sm_90a")};
};

/// One that changes nothing, and stops at the first op for which `Derived::check` fails.
template <typename Derived>
class CheckPass : public NamedPass<Derived> {
public:
  mlir::LogicalResult run(mlir::ModuleOp program) {
    this->markAllAnalysesPreserved();
    auto check = [](mlir::Operation *op) { return mlir::WalkResult(Derived::check(op)); };
    return mlir::failure(program.walk(check).wasInterrupted());
  }
};

// A null target leaves the option at its default.
std::unique_ptr<mlir::Pass> createApplyEmbeddedTransform();
std::unique_ptr<mlir::Pass> createMapForall(const Target *target);
std::unique_ptr<mlir::Pass> createCheckLaunches(const Target *target);
std::unique_ptr<mlir::Pass> createSinkIntoLaunches();
std::unique_ptr<mlir::Pass> createMarkDisjointArguments();
std::unique_ptr<mlir::Pass> createExpandGpuOps(const Target *target);

} // namespace heddle
