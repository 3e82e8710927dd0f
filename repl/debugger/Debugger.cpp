#include "debugger/Debugger.h"

#include "support/Report.h"
#include "support/Strings.h"

namespace repl {

std::string Breakpoint::text() const {
  return concat(element.empty() ? concat(file, file.empty() ? "" : ":", line) : element,
                condition.empty() ? "" : " if ", condition);
}

Debugger::Debugger(heddle_module *module, Call call, bool sanitize) : call(std::move(call)) {
  std::vector<Source> known = rememberedSources();
  std::vector<heddle_source> sources;
  sources.reserve(known.size());
  for (const Source &source : known)
    sources.push_back({source.name.c_str(), source.text.c_str()});
  std::vector<heddle_value> values;
  heddle_call wrapped = this->call.wrap(values);
  check(heddle_debugger_create(this->call.compile(module, {.sanitize = sanitize, .debug = true}),
                               &wrapped, sources.data(), sources.size(), handle.out()));
}

std::string Debugger::spell(const std::string &element, const std::optional<Array> &array) const {
  if (!array)
    return element;
  std::optional<size_t> position = call.positionOf(*array);
  return position ? concat("$", *position, element.substr(element.find('['))) : "";
}

Json Debugger::set(const Breakpoints &breakpoints) {
  std::vector<std::string> elements;
  elements.reserve(breakpoints.all.size());
  std::vector<heddle_breakpoint> wrapped;
  wrapped.reserve(breakpoints.all.size());
  for (const Breakpoint &each : breakpoints.all)
    wrapped.push_back({each.file.c_str(), each.line,
                       elements.emplace_back(spell(each.element, each.array)).c_str(),
                       each.condition.c_str()});
  Text text;
  check(heddle_debugger_set_breakpoints(handle, wrapped.data(), wrapped.size(),
                                        breakpoints.atNotFinite, text.out()));
  Json outcomes = toJson(text);
  for (size_t number = 0; number < elements.size(); ++number)
    if (breakpoints.all[number].array && elements[number].empty())
      outcomes[number]["problem"] = call.name + " was not given that array";
  return outcomes;
}

const Json &Debugger::move(heddle_move move) {
  Text text;
  check(heddle_debugger_move(handle, move, text.out()));
  return latest = toJson(text);
}

const Json &Debugger::focus(const int64_t *block, int64_t thread, int64_t link) {
  Text text;
  check(heddle_debugger_focus(handle, block, thread, link, text.out()));
  return latest = toJson(text);
}

Array Debugger::value(const std::string &name, int64_t frame) {
  heddle_array *array = nullptr;
  check(heddle_debugger_value(handle, name.c_str(), frame, &array));
  return {call.session, array};
}

Json Debugger::origin(const std::string &element, const std::optional<Array> &array) {
  std::string spelt = spell(element, array);
  if (spelt.empty())
    throw Failure("argument", call.name + " was not given that array");
  Text text;
  check(heddle_debugger_origin(handle, spelt.c_str(), 0, text.out()));
  Json links = toJson(text);
  if (array)
    links[0]["subject"] = element;
  return links;
}

Json Debugger::origin(int64_t link) {
  Text text;
  check(heddle_debugger_origin(handle, nullptr, link, text.out()));
  return toJson(text);
}

int64_t Debugger::blockThreads() const {
  Shape size = latest.at("block_size");
  return size[0] * size[1] * size[2];
}

const Json *Debugger::variable(const std::string &name) const {
  for (const Json &frame : latest.at("frames"))
    for (const Json &each : frame.at("variables"))
      if (each.at("name") == name)
        return &each;
  return nullptr;
}

Range rangeOf(const Json &site) {
  return {site.at("file"), site.at("line"), site.at("column"), site.at("end_line"),
          site.at("end_column")};
}

} // namespace repl
