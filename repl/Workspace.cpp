#include "Workspace.h"

#include "language/Syntax.h"
#include "support/Files.h"
#include "support/Report.h"
#include "support/Strings.h"
#include "support/Terminal.h"

namespace repl {
namespace {

constexpr size_t kRecentCalls = 4;

Json symbolsOf(const heddle_module *module) {
  Text all;
  check(heddle_module_symbols(module, all.out()));
  return toJson(all);
}

} // namespace

std::string Version::summary() const {
  std::vector<std::string> names;
  for (const Json &symbol : symbolsOf(module))
    if (const Json &range = symbol.at("range"); symbol.at("kind") != "other" &&
                                                range.at("file") == source.file &&
                                                range.at("line") >= source.line)
      names.push_back(shortName(symbol.at("name")));
  return names.empty() ? "" : "defined " + join(names, ", ");
}

std::string Version::title() const {
  std::string text = label.empty() ? summary() : label;
  return text.empty() ? "a definition" : text;
}

Workspace::Workspace(Invocation &invocation)
    : invocation(invocation), deviceName(invocation.value("--device")),
      targetName(invocation.value("--target")) {}

void Workspace::select(const std::string &device, const std::string &target) {
  check(heddle_session_select(session(), device.c_str(), target.c_str()));
  deviceName = device;
  targetName = target;
}

VersionPointer Workspace::current() {
  // Made on demand, so that the prompt does not wait for a worker.
  if (history.empty()) {
    Version empty{.label = "start", .isDefinition = true};
    check(heddle_module_parse(session(), "", 0, "<start>", empty.module.out()));
    history.push_back(std::make_shared<Version>(empty));
  }
  return history[position];
}

void Workspace::advanceTo(VersionPointer version) {
  current();
  history.resize(++position);
  history.push_back(std::move(version));
}

void Workspace::commit(Version version) {
  version.parent = current();
  advanceTo(std::make_shared<Version>(std::move(version)));
}

void Workspace::define(const std::string &text, const std::string &file, std::string label) {
  size_t emptyLines = std::min(text.find_first_not_of('\n'), text.size());
  std::string_view typed = std::string_view(text).substr(heddle::startsWide(text) ? 0 : emptyLines);
  Version version{.label = std::move(label),
                  .statement = std::string(trim(decodeText(typed).text)),
                  .isDefinition = true,
                  .source = {file, int(1 + emptyLines)}};
  check(
      heddle_module_define(module(), text.data(), text.size(), file.c_str(), version.module.out()));
  if (text.starts_with("ML\xEFR"))
    version.statement = ":reset\n" + printModule(version.module);
  commit(std::move(version));
}

void Workspace::reportDefinition() {
  if (std::string summary = scripts.empty() ? current()->summary() : ""; !summary.empty())
    printLine(styled(Style::Dim, summary));
}

Json Workspace::symbols() { return history.empty() ? Json::array() : symbolsOf(module()); }

std::vector<std::string> Workspace::functionNames() {
  std::vector<std::string> names;
  for (const Json &symbol : symbols()) {
    if (symbol.at("kind") != "other")
      names.push_back(shortName(symbol.at("name")));
    if (symbol.at("kind") == "kernel")
      names.push_back(symbol.at("name"));
  }
  return names;
}

bool Workspace::hasFunction(const std::string &name) {
  if (history.empty())
    return false;
  Text found;
  check(heddle_module_find(module(), name.c_str(), found.out()));
  return std::ranges::any_of(toJson(found),
                             [](const Json &symbol) { return symbol.at("kind") != "other"; });
}

void Workspace::assign(const std::string &name, Variable variable) {
  if (const auto *array = std::get_if<Array>(&variable.value))
    check(heddle_array_set_name(*array, name.c_str()));
  drop(name);
  variables.emplace(name, std::move(variable));
}

std::vector<std::string> Workspace::assignTensors(const Tensors &tensors) {
  auto freeName = [&](const std::string &wish) {
    std::string name = wish;
    for (int number = 2; variables.contains(name) || tensors.contains(name); ++number)
      name = concat(wish, "_", number);
    return name;
  };
  std::map<std::string, std::string> holders;
  for (const auto &[name, label] : labels)
    holders[label.name] = name;
  std::vector<std::string> names;
  for (const auto &[key, tensor] : tensors) {
    auto holder = holders.find(tensor.label.name);
    std::string name = isName(key)               ? key
                       : holder != holders.end() ? holder->second
                                                 : freeName(toName(key));
    // A name belongs to the tensor that is called so. One that had only borrowed it moves aside.
    if (TensorLabel old = labelOf(name); old.name != name && old.name != tensor.label.name) {
      std::string aside = holders[old.name] = freeName(name);
      assign(aside, {variables.at(name).value});
      labels[aside] = old;
      if (std::holds_alternative<Array>(variables.at(aside).value))
        names.push_back(aside);
    }
    if (holder != holders.end())
      labels.erase(holder->second);
    assign(name, {tensor.array});
    labels[name] = tensor.label;
    holders[tensor.label.name] = name;
    names.push_back(name);
  }
  return names;
}

TensorLabel Workspace::labelOf(const std::string &name) const {
  auto found = labels.find(name);
  return found == labels.end() ? TensorLabel{name} : found->second;
}

void Workspace::drop(const std::string &name) {
  auto old = variables.extract(name);
  // A remembered call must not keep the array in memory.
  if (const auto *array = old ? std::get_if<Array>(&old.mapped().value) : nullptr)
    std::erase_if(recentCalls,
                  [&](const Call &call) { return call.positionOf(*array).has_value(); });
}

std::vector<std::string> Workspace::variableNames() const {
  std::vector<std::string> names;
  for (const auto &[name, variable] : variables)
    names.push_back(name);
  return names;
}

void Workspace::noteCall(const Call &call) {
  recentCalls.push_front(call);
  recentCalls.resize(std::min(recentCalls.size(), kRecentCalls));
  // What it knows of the arrays is about to be out of date.
  if (debugger && debugger->hasRun)
    debugger.reset();
  if (onCall)
    onCall(call);
}

Debugger &Workspace::debug(const Call &call, bool sanitize) {
  debugger = std::make_unique<Debugger>(module(), call, sanitize);
  return *debugger;
}

Debugger &Workspace::stoppedDebugger() {
  if (!debugger || !debugger->isInKernel())
    throw Failure("argument", "no kernel has stopped; see :help debug");
  return *debugger;
}

std::string Workspace::findFile(const std::string &path) const {
  std::string expanded = expandHome(path);
  std::error_code ignored;
  if (!scripts.empty())
    if (auto neighbour = scripts.back().parent_path() / expanded; exists(neighbour, ignored))
      return neighbour;
  return expanded;
}

Range Workspace::placeOf(std::string_view part) const {
  if (part.data() < statement.data() || part.data() > statement.data() + statement.size())
    return statementStart;
  Range place = placeAfter(statementStart, statement.substr(0, part.data() - statement.data()));
  Range end = placeAfter(place, part);
  place.endLine = end.line;
  place.endColumn = end.column;
  return place;
}

std::string printModule(heddle_module *module, const std::string &symbol, bool withLocations) {
  heddle_print_options options{sizeof options, symbol.c_str(), withLocations};
  Text text;
  check(heddle_module_print(module, &options, text.out()));
  return toString(text);
}

std::string shortName(const std::string &symbol) { return symbol.substr(symbol.rfind(':') + 1); }

} // namespace repl
