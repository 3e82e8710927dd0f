#include "session/worker/Activity.h"

#include "dialects/Diagnostics.h"
#include "session/worker/Link.h"
#include "workarounds/hooks/Mend.h"

namespace heddle {
namespace {

Blame current;

} // namespace

Activity::Activity(std::string what, const SourceRange &site, Code code) : outer(current) {
  change({std::move(what), site, code});
}

void Activity::change(Blame blame) { Link::send(current = std::move(blame)); }

Activity::~Activity() { change(std::move(outer)); }

void reportPasses(mlir::MLIRContext &context) {
  context.registerActionHandler(
      [](llvm::function_ref<void()> run, const mlir::tracing::Action &action) {
        const auto *execution = llvm::dyn_cast<mlir::PassExecutionAction>(&action);
        // A mending is part of the pass that the user named.
        if (!execution || execution->getPass().getArgument().starts_with("mend-"))
          return run();
        const mlir::Pass &pass = execution->getPass();
        llvm::StringRef name = pass.getArgument().empty() ? pass.getName() : pass.getArgument();
        Activity activity("pass '" + name.str() + "'", sourceRange(execution->getOp()->getLoc()));
        runMended(pass, execution->getOp(), run);
      });
}

} // namespace heddle
