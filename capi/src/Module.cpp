#include "Handles.h"
#include "Reports.h"
#include "backends/Formats.h"

using namespace heddle;
using namespace heddle::capi;

namespace {

/// Sends a request of the module's program and these further fields.
template <typename Asked>
Asked::Reply ask(heddle_module *module, auto... fields) {
  Session &session = enter(module, "module");
  return session.compile(Asked{module->module.program(), std::move(fields)...});
}

template <typename Asked>
Asked::Reply askForTarget(heddle_module *module, auto... fields) {
  Session &session = enter(module, "module");
  return session.compileForTarget(Asked{module->module.program(), std::move(fields)...});
}

heddle_module *derive(const heddle_module *module, request::Changed changed) {
  return new heddle_module{module->session, module->module.derive(std::move(changed.definitions))};
}

Level unwrap(heddle_level level) {
  return Level(checkedEnum(level, HEDDLE_LEVEL_THREADS, "heddle_level"));
}

static_assert(int(OutputFormat::Kind::Binary) == HEDDLE_EMIT_BINARY);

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
    request::Changed reply = ask<request::RunPasses>(module, &required(pipeline, "pipeline"));
    if (seconds)
      *seconds = reply.seconds;
    out = derive(module, std::move(reply));
  });
}

heddle_error *heddle_module_run_script(heddle_module *module, const char *script, size_t size,
                                       const char *file, heddle_module **transformed) {
  return guarded([&] {
    heddle_module *&out = result(transformed, "result");
    out = derive(module, ask<request::RunScript>(
                             module, std::string(textOf(script, size, "script")), fileName(file)));
  });
}

heddle_error *heddle_module_lower(heddle_module *module, heddle_level level,
                                  heddle_module **lowered) {
  return guarded([&] {
    heddle_module *&out = result(lowered, "result");
    out = derive(module, askForTarget<request::Lower>(module, unwrap(level)));
  });
}

heddle_error *heddle_module_dispatch(heddle_module *module, const char *target_kind,
                                     heddle_module **dispatched) {
  return guarded([&] {
    heddle_module *&out = result(dispatched, "result");
    const auto &kinds = sessionOf(module, "module").targetKinds;
    std::string name = &required(target_kind, "target_kind");
    out = derive(module,
                 ask<request::Dispatch>(module, kinds.contains(name) ? kinds.at(name)
                                                                     : ExternalKind::named(name)));
  });
}

heddle_error *heddle_module_pipeline(heddle_module *module, heddle_level level,
                                     heddle_text **steps) {
  return guarded([&] {
    heddle_text *&out = result(steps, "steps");
    out = new heddle_text{askForTarget<request::ListPipeline>(module, unwrap(level))};
  });
}

heddle_error *heddle_module_target(heddle_module *module, heddle_text **name) {
  return guarded([&] {
    heddle_text *&out = result(name, "name");
    out = new heddle_text{askForTarget<request::NameTarget>(module)};
  });
}

heddle_error *heddle_module_symbols(const heddle_module *module, heddle_text **json) {
  return guarded([&] {
    heddle_text *&out = result(json, "json");
    out = jsonText(required(module, "module").module.symbols());
  });
}

heddle_error *heddle_module_find(const heddle_module *module, const char *name,
                                 heddle_text **json) {
  return guarded([&] {
    heddle_text *&out = result(json, "json");
    out = jsonText(required(module, "module").module.symbols(&required(name, "name")));
  });
}

heddle_error *heddle_module_tile_report(heddle_module *module, heddle_text **json) {
  return guarded([&] {
    heddle_text *&out = result(json, "json");
    out = jsonText(askForTarget<request::ReportTiles>(module));
  });
}

heddle_error *heddle_module_print(heddle_module *module, const heddle_print_options *options,
                                  heddle_text **text) {
  return guarded([&] {
    heddle_text *&out = result(text, "text");
    heddle_print_options given = withDefaults(options);
    out = new heddle_text{ask<request::Print>(module, orEmpty(given.symbol), given.locations != 0)};
  });
}

heddle_error *heddle_module_annotate(heddle_module *module, const heddle_annotate_options *options,
                                     heddle_text **text) {
  return guarded([&] {
    heddle_text *&out = result(text, "text");
    heddle_annotate_options given = withDefaults(options);
    if (given.indent < 0 || given.indent > 16 || given.context_lines < 0)
      throw Error(Code::Argument, "the indent is from 1 to 16, and the context is not negative");
    std::vector<request::Annotate::Mark> marks;
    for (size_t index = 0; index < given.mark_count; ++index) {
      heddle_mark mark =
          withDefaults(&required((&required(given.marks, "marks"))[index], "a mark"));
      marks.push_back({orEmpty(mark.op), orEmpty(mark.path), orEmpty(mark.note), mark.line});
    }
    Session &session = enter(module, "module");
    out = new heddle_text{
        session.compile(request::Annotate{.program = module->module.program(),
                                          .symbol = orEmpty(given.symbol),
                                          .colour = given.color != 0,
                                          .lineNumbers = given.line_numbers != 0,
                                          .locations = given.locations != 0,
                                          .generic = given.generic != 0,
                                          .indent = given.indent ? given.indent : 2,
                                          .context = given.only_marks ? given.context_lines : -1,
                                          .marks = marks})};
  });
}

heddle_error *heddle_module_emit(heddle_module *module, const char *format,
                                 const heddle_emit_options *options, heddle_text **output) {
  return guarded([&] {
    heddle_text *&out = result(output, "output");
    out = new heddle_text{askForTarget<request::Emit>(module,
                                                      findFormat(&required(format, "format")).name,
                                                      withDefaults(options).line_markers != 0)};
  });
}

const char *heddle_emit_format_get(size_t index, heddle_emit_kind *kind) {
  if (index >= std::size(kOutputFormats))
    return nullptr;
  if (kind)
    *kind = heddle_emit_kind(kOutputFormats[index].kind);
  return kOutputFormats[index].name;
}
