// The worker's side of the caller's own variants.

#include "lowering/tile/external/ExternalVariants.h"
#include "session/protocol/ModuleRequests.h"
#include "session/worker/Activity.h"
#include "session/worker/Definitions.h"
#include "session/worker/Handler.h"
#include "session/worker/Link.h"
#include "session/worker/Programs.h"

namespace heddle {
namespace {

/// It is called from a pass, so it must not throw.
tile::VariantAttempt attempt(size_t number, const std::string &facts) {
  try {
    return askCaller(request::AttemptVariant{number, facts});
  } catch (const std::exception &error) {
    return {std::string("could not be asked: ") + error.what()};
  }
}

const tile::ExternalVariantSource source([] {
  std::vector<tile::ExternalVariant> variants;
  for (const auto &[op, name, kind, priority, number] : settings().variants)
    variants.push_back({op, name, kind, priority, std::bind_front(attempt, number)});
  return variants;
});

const Handler dispatch([](const request::Dispatch &request) {
  LoadedProgram program = loadProgram(request.program);
  Activity activity("the tile compiler");
  tile::dispatchForOwnKind(*program.module, request.kind);
  return request::Changed{takeProgram(*program.module)};
});

} // namespace
} // namespace heddle
