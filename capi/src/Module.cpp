#include "Handles.h"
#include "strings/Text.h"

using namespace heddle;
using namespace heddle::capi;

namespace {

/// In the order of EmitFormat.
const std::vector<std::string> kFormats{"tiles", "threads", "llvm",  "ptx",
                                        "cubin", "isa",     "hsaco", "spirv"};

enum class Needs : uint8_t { Nothing, Target };

Json ask(heddle_module *module, const char *request, Json arguments, Needs needs = Needs::Nothing) {
  Session &session = enter(module, "module");
  arguments["program"] = module->module.program();
  return needs == Needs::Target ? session.compileForTarget(request, std::move(arguments))
                                : session.compile(request, std::move(arguments));
}

heddle_module *derive(const heddle_module *module, Json reply) {
  return new heddle_module{module->session, module->module.derive(std::move(reply))};
}

Json levelArgument(heddle_level level) {
  return {{"level", int(checkedEnum(level, HEDDLE_LEVEL_THREADS, "heddle_level"))}};
}

} // namespace

heddle_error *heddle_module_parse(heddle_session *session, const char *text, size_t size,
                                  const char *file, heddle_module **module) {
  return guarded([&] {
    heddle_module *&parsed = result(module, "module");
    Module contents =
        Module::parse(enter(session, "session"), textOf(text, size, "text"), fileName(file));
    parsed = new heddle_module{session->session, std::move(contents)};
  });
}

void heddle_module_destroy(heddle_module *module) { delete module; }

heddle_error *heddle_module_define(heddle_module *module, const char *text, size_t size,
                                   const char *file, heddle_module **extended) {
  return guarded([&] {
    heddle_module *&out = result(extended, "result");
    Session &session = enter(module, "module");
    out = new heddle_module{
        module->session,
        module->module.define(session, textOf(text, size, "text"), fileName(file))};
  });
}

heddle_error *heddle_module_run_passes(heddle_module *module, const char *pipeline, double *seconds,
                                       heddle_module **transformed) {
  return guarded([&] {
    heddle_module *&out = result(transformed, "result");
    Json reply = ask(module, "transform", {{"pipeline", &required(pipeline, "pipeline")}});
    if (seconds)
      *seconds = reply.at("seconds");
    out = derive(module, std::move(reply));
  });
}

heddle_error *heddle_module_run_script(heddle_module *module, const char *script, size_t size,
                                       const char *file, heddle_module **transformed) {
  return guarded([&] {
    heddle_module *&out = result(transformed, "result");
    out = derive(module, ask(module, "script",
                             {{"text", textOf(script, size, "script")}, {"file", fileName(file)}}));
  });
}

heddle_error *heddle_module_lower(heddle_module *module, heddle_level level,
                                  heddle_module **lowered) {
  return guarded([&] {
    heddle_module *&out = result(lowered, "result");
    out = derive(module, ask(module, "lower", levelArgument(level), Needs::Target));
  });
}

heddle_error *heddle_module_dispatch(heddle_module *module, const char *target_kind,
                                     heddle_module **dispatched) {
  return guarded([&] {
    heddle_module *&out = result(dispatched, "result");
    out =
        derive(module, ask(module, "dispatch", {{"kind", &required(target_kind, "target_kind")}}));
  });
}

heddle_error *heddle_module_pipeline(heddle_module *module, heddle_level level,
                                     heddle_text **steps) {
  return guarded([&] {
    heddle_text *&out = result(steps, "steps");
    out = new heddle_text{ask(module, "pipeline", levelArgument(level), Needs::Target)};
  });
}

heddle_error *heddle_module_target(heddle_module *module, heddle_text **name) {
  return guarded([&] {
    heddle_text *&out = result(name, "name");
    out = new heddle_text{ask(module, "target", Json::object(), Needs::Target)};
  });
}

heddle_error *heddle_module_symbols(const heddle_module *module, heddle_text **json) {
  return guarded([&] {
    heddle_text *&out = result(json, "json");
    out = jsonText(required(module, "module").module.symbols());
  });
}

heddle_error *heddle_module_tile_report(heddle_module *module, heddle_text **json) {
  return guarded([&] {
    heddle_text *&out = result(json, "json");
    out = jsonText(ask(module, "tileReport", Json::object(), Needs::Target));
  });
}

heddle_error *heddle_module_print(heddle_module *module, const heddle_print_options *options,
                                  heddle_text **text) {
  return guarded([&] {
    heddle_text *&out = result(text, "text");
    heddle_print_options given = withDefaults(options);
    out = new heddle_text{ask(
        module, "print", {{"symbol", orEmpty(given.symbol)}, {"locations", given.locations != 0}})};
  });
}

heddle_error *heddle_module_annotate(heddle_module *module, const heddle_annotate_options *options,
                                     heddle_text **text) {
  return guarded([&] {
    heddle_text *&out = result(text, "text");
    heddle_annotate_options given = withDefaults(options);
    if (given.indent < 0 || given.indent > 16 || given.context_lines < 0)
      throw Error(Code::Argument, "the indent is from 1 to 16, and the context is not negative");
    Json marks = Json::array();
    for (size_t index = 0; index < given.mark_count; ++index) {
      heddle_mark mark =
          withDefaults(&required((&required(given.marks, "marks"))[index], "a mark"));
      marks.push_back({{"op", orEmpty(mark.op)},
                       {"line", mark.line},
                       {"path", orEmpty(mark.path)},
                       {"note", orEmpty(mark.note)}});
    }
    Json request{{"symbol", orEmpty(given.symbol)},
                 {"colour", given.color != 0},
                 {"lineNumbers", given.line_numbers != 0},
                 {"locations", given.locations != 0},
                 {"generic", given.generic != 0},
                 {"indent", given.indent ? given.indent : 2},
                 {"context", given.only_marks ? given.context_lines : -1},
                 {"marks", marks}};
    out = new heddle_text{ask(module, "annotate", std::move(request))};
  });
}

heddle_error *heddle_module_emit(heddle_module *module, const char *format,
                                 const heddle_emit_options *options, heddle_text **output) {
  return guarded([&] {
    heddle_text *&out = result(output, "output");
    auto found = std::ranges::find(kFormats, toLower(&required(format, "format")));
    if (found == kFormats.end())
      throw Error(Code::UnknownName,
                  concat("there is no format '", format, "'; there are ", join(kFormats, ", ")));
    Json arguments{{"format", found - kFormats.begin()},
                   {"lineMarkers", withDefaults(options).line_markers != 0}};
    out = new heddle_text{ask(module, "emit", arguments, Needs::Target).at("code")};
  });
}
