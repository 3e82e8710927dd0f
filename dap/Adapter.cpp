#include "Adapter.h"

#include "Interpreter.h"
#include "debugger/Print.h"
#include "support/Restore.h"
#include "support/Strings.h"

#include <unistd.h>

using namespace repl;

namespace dap {
namespace {

constexpr const char *kCapabilities = R"({
  "supportsConfigurationDoneRequest": true, "supportsConditionalBreakpoints": true,
  "supportsEvaluateForHovers": true, "supportsStepBack": true, "supportsDataBreakpoints": true,
  "exceptionBreakpointFilters": [
    {"filter": "nan", "label": "NaN or infinity", "description": "An op makes one from finite operands"},
    {"filter": "sanitize", "label": "Sanitizer findings", "description": "From the next call on"}]
})";

const std::map<std::string, heddle_move> kMoves{
    {"continue", HEDDLE_MOVE_CONTINUE}, {"reverseContinue", HEDDLE_MOVE_REVERSE},
    {"next", HEDDLE_MOVE_NEXT},         {"stepBack", HEDDLE_MOVE_BACK},
    {"stepIn", HEDDLE_MOVE_INTO},       {"stepOut", HEDDLE_MOVE_OUT}};

/// The others have the protocol's names already.
const std::map<std::string, std::string> kReasons{{"watchpoint", "data breakpoint"},
                                                  {"finding", "exception"},
                                                  {"not-finite", "exception"},
                                                  {"limit", "pause"}};

bool hasWarp(const Json &threads, int64_t warp, int64_t lanes) {
  return std::ranges::any_of(threads, [&](int64_t thread) { return thread / lanes == warp; });
}

} // namespace

void Adapter::serve() {
  while (launched.is_null() || !isConfigured)
    handleNext();
  int status = 0;
  try {
    if (!launched.value("noDebug", false))
      workspace.onCall = [this](const Call &call) { debug(call); };
    runProgram(workspace, launched);
  } catch (const Failure &failure) {
    report(failure.diagnostics);
    status = 1;
  } catch (const std::exception &error) {
    report(Failure("argument", error.what()).diagnostics);
    status = 1;
  }
  client.forwardOutput();
  client.notify("exited", {{"exitCode", status}});
  client.notify("terminated");
  for (;;)
    handleNext();
}

void Adapter::handleNext() {
  Json request = client.nextRequest();
  try {
    client.respond(request, answer(request["command"], request.value("arguments", Json::object())));
  } catch (const Failure &failure) {
    client.refuse(request, failure.cause().message);
  } catch (const std::exception &error) {
    client.refuse(request, error.what());
  }
  if (std::function<void()> action = std::exchange(sequel, nullptr))
    action();
}

Json Adapter::answer(const std::string &command, const Json &arguments) {
  if (command == "initialize") {
    firstLine = arguments.value("linesStartAt1", true);
    firstColumn = arguments.value("columnsStartAt1", true);
    sequel = [this] { client.notify("initialized"); };
    return Json::parse(kCapabilities);
  }
  if (command == "launch")
    return launch(arguments);
  if (command == "configurationDone") {
    isConfigured = true;
    return Json::object();
  }
  if (command == "setBreakpoints")
    return setBreakpoints(arguments, arguments.at("source").at("path"));
  if (command == "setDataBreakpoints")
    return setBreakpoints(arguments, "");
  if (command == "setExceptionBreakpoints") {
    std::set<std::string> filters = arguments.at("filters");
    stopsAtNotFinite = filters.contains("nan");
    sanitizes = filters.contains("sanitize");
    return Json::object();
  }
  if (auto found = kMoves.find(command); found != kMoves.end()) {
    variables.focusWarp(arguments.at("threadId").get<int64_t>() - 1);
    sequel = [this, how = found->second] { move(how); };
    return command == "continue" ? Json{{"allThreadsContinued", true}} : Json::object();
  }
  if (command == "threads")
    return threads();
  if (command == "stackTrace")
    return stackTrace(arguments);
  if (command == "evaluate" && arguments.value("context", "") == "repl")
    return runInConsole(arguments.at("expression"));
  for (auto [name, method] : {std::pair("scopes", &Variables::scopes),
                              {"variables", &Variables::variables},
                              {"evaluate", &Variables::evaluate},
                              {"dataBreakpointInfo", &Variables::dataBreakpointInfo},
                              {"heddle/array", &Variables::array}})
    if (command == name)
      return (variables.*method)(arguments);
  throw Failure("unsupported", concat("there is no request '", command, "'"));
}

Json Adapter::launch(const Json &arguments) {
  if (!launched.is_null())
    throw Failure("argument", "a program has been launched already");
  if (arguments.contains("cwd"))
    std::filesystem::current_path(arguments["cwd"].get<std::string>());
  std::string program = arguments.value("program", "");
  if (!std::filesystem::is_regular_file(program))
    throw Failure(
        "file",
        concat("\"program\" names a .hd, .mlir or .py file, and there is no file '", program, "'"));
  workspace.select("cpu", arguments.value("target", ""));
  launched = arguments;
  return Json::object();
}

/// Those of a file, or without one, the data breakpoints.
Json Adapter::setBreakpoints(const Json &arguments, const std::string &file) {
  std::erase_if(wanted, [&](const auto &each) { return each.second.breakpoint.file == file; });
  Json placed = Json::array();
  for (const Json &each : arguments.value("breakpoints", Json::array())) {
    wanted[++lastId] = {{.file = file,
                         .line = each.value("line", 0) + 1 - firstLine,
                         .element = each.value("dataId", ""),
                         .condition = each.value("condition", "")}};
    placed.push_back({{"id", lastId}, {"verified", true}});
    if (each.contains("line"))
      placed.back()["line"] = each["line"];
  }
  // A watched name may be out of scope by the next stop.
  if (isStopped())
    sequel = [this] { applyBreakpoints(); };
  return {{"breakpoints", placed}};
}

/// The console's own come after the editor's.
void Adapter::applyBreakpoints() {
  Breakpoints all{{}, stopsAtNotFinite || workspace.breakpoints.atNotFinite};
  for (const auto &[id, each] : wanted)
    all.all.push_back(each.breakpoint);
  std::ranges::copy(workspace.breakpoints.all, std::back_inserter(all.all));
  Json outcomes = workspace.debugger->set(all);
  for (size_t number = 0; auto &[id, each] : wanted) {
    const Json &outcome = outcomes[number++];
    // It may belong to another call's kernel.
    if (each.hasBeenPlaced)
      continue;
    each.hasBeenPlaced = outcome.at("problem").get<std::string>().empty();
    Json changed{{"id", id}, {"verified", each.hasBeenPlaced}};
    if (!each.hasBeenPlaced)
      changed["message"] = outcome.at("problem");
    else if (each.breakpoint.element.empty())
      changed["line"] = placeOf(outcome.at("site"))["line"];
    client.notify("breakpoint", {{"reason", "changed"}, {"breakpoint", changed}});
  }
}

void Adapter::debug(const Call &call) {
  // A call that is typed into the console just runs.
  if (isDebugging)
    return;
  Restore outer(isDebugging, true);
  workspace.debug(call, sanitizes);
  move(std::exchange(launched["stopOnEntry"], false) == true ? HEDDLE_MOVE_NEXT
                                                             : HEDDLE_MOVE_CONTINUE);
  while (isStopped())
    handleNext();
  workspace.debugger.reset();
}

void Adapter::move(heddle_move how) {
  applyBreakpoints();
  workspace.debugger->move(how);
  announceStop();
}

void Adapter::announceStop() {
  variables.forget();
  if (!isStopped())
    return;
  const Json &stop = workspace.debugger->stop();
  reportAsExpected(findingsOf(stop));
  client.forwardOutput();
  std::string reason = stop.at("reason"), message = stop.at("message");
  Json event{{"reason", kReasons.contains(reason) ? kReasons.at(reason) : reason},
             {"allThreadsStopped", true},
             {"threadId", stop.at("thread").get<int64_t>() / stop.at("lanes").get<int64_t>() + 1}};
  if (!message.empty())
    event.update({{"description", message}, {"text", message}});
  for (int number : stop.at("breakpoints"))
    if (number < std::ssize(wanted))
      event["hitBreakpointIds"].push_back(std::next(wanted.begin(), number)->first);
  client.notify("stopped", event);
}

Json Adapter::threads() {
  if (!isStopped())
    return {{"threads", Json::array({{{"id", 1}, {"name", "host"}}})}};
  const Json &stop = workspace.debugger->stop();
  int64_t lanes = stop.at("lanes"), thread = stop.at("thread");
  Json warps = Json::array();
  for (int64_t warp = 0; warp * lanes < workspace.debugger->blockThreads(); ++warp)
    warps.push_back({{"id", warp + 1},
                     {"name", concat("warp ", warp, ", lane ", thread % lanes, ", block (",
                                     join(stop.at("block").get<Shape>(), ", "), ")")}});
  return {{"threads", warps}};
}

Json Adapter::placeOf(const Json &site) const {
  Range range = rangeOf(site);
  Json place{{"line", std::max(range.line - 1, 0) + firstLine},
             {"column", std::max(range.column - 1, 0) + firstColumn}};
  if (std::error_code ignored; std::filesystem::is_regular_file(range.file, ignored)) {
    std::filesystem::path path = std::filesystem::absolute(range.file).lexically_normal();
    place["source"] = {{"name", path.filename()}, {"path", path}};
  }
  return place;
}

Json Adapter::stackTrace(const Json &arguments) {
  const Json &stop = workspace.stoppedDebugger().stop();
  int64_t warp = arguments.at("threadId").get<int64_t>() - 1, lanes = stop.at("lanes");
  Json frames = stop.at("frames"), listed = Json::array();
  if (!hasWarp(stop.at("active"), warp, lanes))
    for (const Json &wait : stop.at("waits"))
      if (hasWarp(wait.at("threads"), warp, lanes))
        frames = Json::array({{{"function", wait.at("reason")}, {"site", wait.at("site")}}});
  size_t levels = arguments.value("levels", size_t(0));
  for (size_t level = arguments.value("startFrame", size_t(0));
       level < frames.size() && (!levels || listed.size() < levels); ++level) {
    listed.push_back(placeOf(frames[level].at("site")));
    listed.back().update(
        {{"id", Variables::frameId(warp, level)}, {"name", frames[level].at("function")}});
  }
  return {{"stackFrames", listed}, {"totalFrames", frames.size()}};
}

/// Commands such as :focus and :goto move the call, which the editor has to be told.
Json Adapter::runInConsole(const std::string &text) {
  client.forwardOutput();
  Json before = isStopped() ? workspace.debugger->stop() : Json();
  try {
    execute(workspace, {text, "<console>"});
  } catch (const Failure &failure) {
    report(failure.diagnostics);
  }
  if (isStopped() && workspace.debugger->stop() != before)
    sequel = [this] { announceStop(); };
  std::string printed = client.takeOutput();
  return {{"result", printed.substr(0, printed.find_last_not_of('\n') + 1)},
          {"variablesReference", 0}};
}

} // namespace dap
