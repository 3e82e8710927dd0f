#include "session/Session.h"

#include "Boundary.h"
#include "heddle/session.h"
#include "session/worker/Handler.h"

using namespace heddle;
using namespace heddle::capi;

struct heddle_session {
  std::shared_ptr<Session> session;
};
struct heddle_module {};

heddle_error *heddle_session_create(const heddle_session_options *options,
                                    heddle_session **session) {
  return guarded([&] {
    result(session, "session") = new heddle_session{
        std::make_shared<Session>(SessionOptions{.onOutput = [](Channel channel, auto text) {
          std::fwrite(text.data(), 1, text.size(), channel == Channel::Output ? stdout : stderr);
        }})};
  });
}

void heddle_session_destroy(heddle_session *session) { delete session; }

void heddle_session_interrupt(const heddle_session *session) {
  if (session)
    session->session->interrupt.raise();
}

heddle_error *heddle_session_opt(heddle_session *session, const char *text, size_t size,
                                 const char *file, const char *const *flags, size_t flag_count,
                                 heddle_text **output, heddle_diagnostics **diagnostics) {
  return guarded([&] {
    Json reply = session->session->compileAlone(
        "opt", {{"text", std::string_view(text, size)},
                {"file", file},
                {"flags", std::vector<std::string>(flags, flags + flag_count)}});
    *output = new heddle_text{reply.at("text")};
    *diagnostics = new heddle_diagnostics{reply.at("diagnostics")};
  });
}

int heddle_worker_main(int argc, char **argv) { return runWorker(argc, argv); }

heddle_error *heddle_module_parse(heddle_session *session, const char *text, size_t size,
                                  const char *file, heddle_module **module) {
  return guarded([&] {
    session->session->compile("parse", {{"text", std::string_view(text, size)}, {"file", file}});
    *module = new heddle_module;
  });
}

void heddle_module_destroy(heddle_module *module) { delete module; }
