// The worker's side of the caller's own variants.

#include "lowering/tile/external/ExternalVariants.h"
#include "session/requests/Programs.h"
#include "session/worker/Handler.h"

namespace heddle {
namespace {

/// It is called from a pass, so it must not throw.
tile::ExternalVariant::Answer attempt(size_t number, const std::string &facts) {
  try {
    Json answer = askCaller({{"variant", number}, {"facts", facts}});
    return {answer.value("objection", ""), answer.value("code", "")};
  } catch (const std::exception &error) {
    return {std::string("could not be asked: ") + error.what()};
  }
}

const tile::ExternalVariantSource source([] {
  std::vector<tile::ExternalVariant> variants;
  if (callerExtensions().contains("variants"))
    for (const Json &entry : callerExtensions().at("variants"))
      variants.push_back({entry.at("op"), entry.at("name"), entry.at("kind"), entry.at("priority"),
                          std::bind_front(attempt, entry.at("number").get<size_t>())});
  return variants;
});

const RequestHandler dispatch("dispatch", [](const Json &request) {
  Program program = loadProgram(request.at("program"));
  Activity activity("the tile compiler");
  tile::dispatchForOwnKind(*program.module, request.at("kind"));
  return storeProgram(*program.module);
});

} // namespace
} // namespace heddle
