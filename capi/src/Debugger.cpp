#include "Functions.h"
#include "Reports.h"

#include "session/protocol/DebugRequests.h"

using namespace heddle;
using namespace heddle::capi;

struct heddle_debugger {
  std::shared_ptr<Session> session;
  uint64_t number;
};

namespace heddle::request {

// NOLINTBEGIN(misc-use-internal-linkage): nlohmann looks these up by their arguments.
void to_json(Json &json, const Stop::Variable &each) {
  json = {
      {"name", each.name}, {"type", each.type}, {"preview", each.preview}, {"shape", each.shape}};
  if (!each.layout.empty())
    json["layout"] = each.layout;
}

void to_json(Json &json, const Stop::Frame &each) {
  json = {{"function", each.function}, {"site", each.site}, {"variables", each.variables}};
}

void to_json(Json &json, const Stop::Wait &each) {
  json = {{"site", each.site}, {"reason", each.reason}, {"threads", each.threads}};
}

void to_json(Json &json, const Stop &stop) {
  json = {{"reason", stop.reason},    {"message", stop.message}, {"breakpoints", stop.breakpoints},
          {"frames", stop.frames},    {"grid", stop.grid},       {"block_size", stop.blockSize},
          {"block", stop.block},      {"thread", stop.thread},   {"lanes", stop.lanes},
          {"active", stop.active},    {"waits", stop.waits},     {"barriers", stop.barriers},
          {"findings", Json::array()}};
  for (const Diagnostic &each : stop.findings) {
    Json notes = Json::array();
    for (const Note &note : each.notes)
      notes.push_back({{"message", note.message}, {"site", note.range}});
    json["findings"].push_back({{"code", codeInfo(each.code).name},
                                {"message", each.message},
                                {"site", each.range},
                                {"notes", notes}});
  }
}

void to_json(Json &json, const SetBreakpoints::Outcome &each) {
  json = {{"site", each.site}, {"problem", each.problem}};
}

void to_json(Json &json, const Origin::Link &link) {
  json = {{"number", link.number}, {"depth", link.depth},     {"site", link.site},
          {"op", link.op},         {"subject", link.subject}, {"value", link.value},
          {"note", link.note},     {"open", link.isOpen}};
  if (link.thread >= 0)
    json.update({{"block", link.block}, {"thread", link.thread}});
}
// NOLINTEND(misc-use-internal-linkage)

} // namespace heddle::request

namespace {

/// The body of a function that asks one question and answers in JSON.
heddle_error *ask(heddle_debugger *debugger, heddle_text **json, auto makeRequest) {
  return guarded([&] {
    heddle_text *&out = result(json, "json");
    Session &session = enter(debugger, "debugger");
    out = jsonText(session.run(makeRequest(debugger->number)));
  });
}

} // namespace

heddle_error *heddle_debugger_create(heddle_function *function, const heddle_call *call,
                                     const heddle_source *sources, size_t count,
                                     heddle_debugger **debugger) {
  return guarded([&] {
    heddle_debugger *&out = result(debugger, "debugger");
    Call given = unwrap(call, sessionOf(function, "function"));
    std::map<std::string, std::string> texts;
    for (const heddle_source &source :
         std::span(count ? &required(sources, "sources") : sources, count))
      texts[&required(source.name, "a source's name")].assign(orEmpty(source.text));
    out = new heddle_debugger{function->session, function->function.debug(given, std::move(texts))};
  });
}

void heddle_debugger_destroy(heddle_debugger *debugger) {
  if (debugger)
    heddle_error_destroy(
        guarded([&] { enter(debugger, "debugger").run(request::EndDebugging{debugger->number}); }));
  delete debugger;
}

heddle_error *heddle_debugger_set_breakpoints(heddle_debugger *debugger,
                                              const heddle_breakpoint *breakpoints, size_t count,
                                              int stop_at_not_finite, heddle_text **json) {
  return ask(debugger, json, [&](uint64_t number) {
    request::SetBreakpoints request{number, {}, stop_at_not_finite != 0};
    for (const heddle_breakpoint &each :
         std::span(count ? &required(breakpoints, "breakpoints") : breakpoints, count))
      request.breakpoints.push_back(
          {std::string(orEmpty(each.file)), int(std::clamp<int64_t>(each.line, 0, INT32_MAX)),
           std::string(orEmpty(each.element)), std::string(orEmpty(each.condition))});
    return request;
  });
}

heddle_error *heddle_debugger_move(heddle_debugger *debugger, heddle_move move,
                                   heddle_text **json) {
  return ask(debugger, json, [&](uint64_t number) {
    return request::Move{number,
                         request::Move::How(checkedEnum(move, HEDDLE_MOVE_OUT, "heddle_move"))};
  });
}

heddle_error *heddle_debugger_focus(heddle_debugger *debugger, const int64_t *block, int64_t thread,
                                    int64_t link, heddle_text **json) {
  return ask(debugger, json, [&](uint64_t number) {
    return request::Focus{
        number, block ? std::optional(Extent3{block[0], block[1], block[2]}) : std::nullopt,
        thread == -1 ? std::nullopt : std::optional(thread),
        link ? std::optional(link) : std::nullopt};
  });
}

heddle_error *heddle_debugger_value(heddle_debugger *debugger, const char *name, int64_t frame,
                                    heddle_array **array) {
  return guarded([&] {
    heddle_array *&out = result(array, "array");
    Session &session = enter(debugger, "debugger");
    Result value = session.run(request::Inspect{debugger->number, &required(name, "name"), frame});
    out = new heddle_array{debugger->session,
                           std::get<std::shared_ptr<Array>>(CallResult::of(session, value).value)};
  });
}

heddle_error *heddle_debugger_origin(heddle_debugger *debugger, const char *element, int64_t link,
                                     heddle_text **json) {
  return ask(debugger, json, [&](uint64_t number) {
    return request::Origin{number, std::string(orEmpty(element)), link};
  });
}
