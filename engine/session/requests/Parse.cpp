#include "source/Parse.h"

#include "dialects/Context.h"
#include "session/worker/Handler.h"

namespace heddle {
namespace {

const RequestHandler parse("parse", [](const Json &arguments) -> Json {
  std::string file = arguments.at("file");
  Activity activity("the parser", {file});
  parseProgram(*createContext(), arguments.at("text").get<std::string>(), file);
  return nullptr;
});

} // namespace
} // namespace heddle
