#include "session/Session.h"

namespace heddle {

Session::Session(SessionOptions options) : options(std::move(options)), compiler(workerOptions()) {}

WorkerOptions Session::workerOptions() {
  return {.interrupt = interrupt.descriptor(),
          .onOutput = [this](Channel channel, std::string_view text) {
            if (options.onOutput)
              options.onOutput(channel, text);
          }};
}

Json Session::compile(std::string_view request, Json arguments) {
  interrupt.clear();
  return compiler.request(request, std::move(arguments));
}

Json Session::compileAlone(std::string_view request, Json arguments) {
  interrupt.clear();
  return Worker(workerOptions()).request(request, std::move(arguments));
}

} // namespace heddle
