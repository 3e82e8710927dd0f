#include "Catalogue.h"
#include "Handles.h"

#include "hardware/IreeEnums.h"

using namespace heddle;
using namespace heddle::capi;

namespace {

Format proseFormat(const heddle_explain_options *options) {
  Format format = unwrap(options).format;
  if (format == Format::Svg)
    throw Error(Code::Argument, "only intrinsics and layouts can be drawn as SVG");
  return format;
}

} // namespace

const char *heddle_iree_enum_get(size_t index, const char **summary) {
  if (index >= allIreeEnums().size())
    return nullptr;
  if (summary)
    *summary = allIreeEnums()[index].summary.c_str();
  return allIreeEnums()[index].name.c_str();
}

const char *heddle_iree_enum_case(const char *name, size_t index, int64_t *value,
                                  const char **meaning) {
  auto found = std::ranges::find(allIreeEnums(), orEmpty(name), &IreeEnum::name);
  if (found == allIreeEnums().end() || index >= found->cases.size())
    return nullptr;
  const IreeEnumCase &chosen = found->cases[index];
  if (value)
    *value = chosen.value;
  if (meaning)
    *meaning = chosen.meaning.c_str();
  return chosen.name.c_str();
}

heddle_error *heddle_iree_explain_attribute(heddle_session *session, const char *attribute,
                                            const heddle_explain_options *options,
                                            heddle_text **text) {
  return guarded([&] {
    auto &explanation = result(text, "text");
    request::ExplainAttribute request{&required(attribute, "attribute"), proseFormat(options)};
    explanation = new heddle_text{enter(session, "session").compile(request)};
  });
}

heddle_error *heddle_iree_explain_schedules(heddle_module *module, const char *symbol,
                                            const heddle_explain_options *options,
                                            heddle_text **text) {
  return guarded([&] {
    auto &explanation = result(text, "text");
    Session &session = enter(module, "module");
    explanation = new heddle_text{session.compile(request::ExplainSchedules{
        module->module.program(), orEmpty(symbol), proseFormat(options)})};
  });
}
