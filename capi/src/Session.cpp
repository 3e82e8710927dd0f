#include "Handles.h"
#include "Reports.h"
#include "session/worker/Handler.h"

using namespace heddle;
using namespace heddle::capi;

namespace {

thread_local const Callback *innermost = nullptr;

SessionListener listenerFor(const Session *session, const heddle_session_options &options) {
  auto onOutput = [session, options](Channel channel, std::string_view text) {
    static_assert(int(Channel::Output) == HEDDLE_OUTPUT_STDOUT);
    Callback callback(session);
    if (options.on_output)
      return options.on_output(options.context, heddle_output(channel), text.data(), text.size());
    std::FILE *stream = channel == Channel::Output ? stdout : stderr;
    std::fwrite(text.data(), 1, text.size(), stream);
    std::fflush(stream);
  };
  auto onDiagnostic = [session, options](const Diagnostic &diagnostic) {
    Callback callback(session);
    if (options.on_diagnostic)
      options.on_diagnostic(options.context,
                            reinterpret_cast<const heddle_diagnostic *>(&diagnostic));
  };
  return {onOutput, onDiagnostic};
}

} // namespace

Callback::Callback(const Session *session) : session(session), outer(innermost) {
  innermost = this;
}

Callback::~Callback() { innermost = outer; }

void Callback::forbid(const Session &session) {
  for (const Callback *each = innermost; each; each = each->outer)
    if (each->session == &session)
      throw Error(Code::Argument, "a callback cannot use the session that called it");
}

heddle_error *heddle_session_create(const heddle_session_options *options,
                                    heddle_session **session) {
  return guarded([&] {
    heddle_session *&created = result(session, "session");
    heddle_session_options given = withDefaults(options);
    created =
        new heddle_session{std::make_shared<Session>(orEmpty(given.device), orEmpty(given.target))};
    created->session->cacheFolder = orEmpty(given.cache_folder);
    created->session->listener = listenerFor(created->session.get(), given);
  });
}

void heddle_session_destroy(heddle_session *session) {
  if (!session)
    return;
  // Other handles may keep it going, but the callbacks' context is no longer to be trusted.
  Session &rest = *session->session;
  rest.listener = listenerFor(&rest, {});
  rest.questions.add([](const request::AttemptVariant &) -> tile::VariantAttempt {
    throw Error(Code::Argument, "this op has a variant of yours, whose session has been destroyed");
  });
  delete session;
}

heddle_error *heddle_session_select(heddle_session *session, const char *device,
                                    const char *target) {
  return guarded([&] { enter(session, "session").select(orEmpty(device), orEmpty(target)); });
}

heddle_error *heddle_session_device(heddle_session *session, heddle_text **name) {
  return guarded([&] {
    heddle_text *&text = result(name, "name");
    text = new heddle_text{enter(session, "session").deviceName()};
  });
}

heddle_error *heddle_session_list(heddle_session *session, const char *kind, heddle_text **json) {
  return guarded([&] {
    heddle_text *&text = result(json, "json");
    std::string wanted = &required(kind, "kind");
    if (wanted == "devices")
      text = jsonText(enter(session, "session").run(request::ListDevices()));
    else if (wanted == "passes")
      text = jsonText(enter(session, "session").compile(request::ListPasses()));
    else if (wanted == "variants")
      text = jsonText(enter(session, "session").compile(request::ListVariants()));
    else
      throw Error(Code::UnknownName,
                  "a session lists devices, passes and variants, not '" + wanted + "'");
  });
}

heddle_error *heddle_session_split_pipeline(heddle_session *session, const char *pipeline,
                                            heddle_text **steps) {
  return guarded([&] {
    heddle_text *&text = result(steps, "steps");
    text = new heddle_text{
        enter(session, "session").compile(request::SplitPipeline{&required(pipeline, "pipeline")})};
  });
}

void heddle_session_interrupt(const heddle_session *session) {
  if (session)
    session->session->interrupt.raise();
}

heddle_error *heddle_session_opt(heddle_session *session, const char *text, size_t size,
                                 const char *file, const char *const *flags, size_t flag_count,
                                 heddle_text **output, heddle_diagnostics **diagnostics) {
  return guarded([&] {
    heddle_text *&printed = result(output, "output");
    heddle_diagnostics *&found = result(diagnostics, "diagnostics");
    std::vector<std::string> words;
    while (words.size() < flag_count)
      words.emplace_back(&required((&required(flags, "flags"))[words.size()], "flags[i]"));
    request::Opt request{std::string(textOf(text, size, "text")), fileName(file), words};
    request::Opt::Reply reply = enter(session, "session").compileAlone(request);
    found = new heddle_diagnostics{std::move(reply.diagnostics)};
    printed = new heddle_text{std::move(reply.text)};
  });
}

int heddle_worker_main(int argc, char **argv) { return runWorker(argc, argv); }
