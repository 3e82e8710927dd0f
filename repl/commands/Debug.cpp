// Stopping a call, and moving about in it.

#include "commands/Operands.h"
#include "data/Compare.h"
#include "debugger/Print.h"
#include "support/Strings.h"
#include "support/Terminal.h"

namespace repl {
namespace {

/// "c[1, 2]" or "%tile[i, 0]", with its indices worked out.
Breakpoint elementIn(Workspace &workspace, const Expression &expression) {
  bool hasIndex = expression.kind == Expression::Kind::Index;
  const Expression &name = hasIndex ? expression.operands[0] : expression;
  bool isOfKernel = name.text.starts_with('%');
  if (name.kind != Expression::Kind::Name || (!hasIndex && !isOfKernel))
    throw Failure("argument", "expected an element, such as c[1, 2] or %sum", expression.range);
  Shape index;
  for (const Expression &each : std::span(expression.operands).subspan(hasIndex))
    index.push_back(asInteger(evaluate(workspace, each), each.range));
  return {.element = name.text + (hasIndex ? indexText(index) : ""),
          .array = isOfKernel ? std::nullopt
                              : std::optional(asArray(evaluate(workspace, name), name.range))};
}

/// Tells the debugger of them, and the user of those that cannot be met.
void applyBreakpoints(Workspace &workspace) {
  Json outcomes = workspace.debugger->set(workspace.breakpoints);
  for (size_t number = 0; number < outcomes.size(); ++number)
    if (std::string problem = outcomes[number].at("problem"); !problem.empty())
      report({HEDDLE_SEVERITY_WARNING, "argument",
              concat("breakpoint ", number + 1, " is left out: ", problem),
              workspace.statementStart});
}

void addBreakpoint(Workspace &workspace, std::string_view text) {
  size_t split = std::min(text.find(" if "), text.size());
  std::string_view place = trim(text.substr(0, split));
  size_t colon = place.rfind(':');
  Breakpoint added;
  if (std::optional<int64_t> line = toInteger(place.substr(colon + 1))) {
    if (*line < 1 || *line > INT_MAX)
      throw UsageError{"lines count from 1"};
    added = {std::string(place.substr(0, colon == place.npos ? 0 : colon)), int(*line)};
  } else {
    added = elementIn(workspace, Operands(workspace, place).expressions(1)[0]);
  }
  added.condition = trim(text.substr(std::min(split + 4, text.size())));
  Breakpoints wanted = workspace.breakpoints;
  wanted.all.push_back(added);
  if (workspace.debugger && !workspace.debugger->hasRun)
    if (std::string problem = workspace.debugger->set(wanted).back().at("problem");
        !problem.empty())
      throw Failure("argument", problem);
  workspace.breakpoints = wanted;
}

void setBreakpoint(Workspace &workspace, std::string_view text) {
  Breakpoints &breakpoints = workspace.breakpoints;
  if (text == "nan")
    breakpoints.atNotFinite = true;
  else if (!text.empty())
    addBreakpoint(workspace, text);
  for (size_t number = 0; number < breakpoints.all.size(); ++number)
    if (text.empty() || (text != "nan" && number + 1 == breakpoints.all.size()))
      printLine(concat("breakpoint ", number + 1, ": ", breakpoints.all[number].text()));
  if (breakpoints.atNotFinite && (text.empty() || text == "nan"))
    printLine("breakpoint nan: an op makes a NaN or an infinity from finite operands");
}

void unbreak(Workspace &workspace, std::string_view text) {
  Breakpoints &breakpoints = workspace.breakpoints;
  std::optional<int64_t> number = toInteger(text);
  if (text.empty())
    breakpoints = {};
  else if (text == "nan")
    breakpoints.atNotFinite = false;
  else if (number >= 1 && number <= std::ssize(breakpoints.all))
    breakpoints.all.erase(breakpoints.all.begin() + *number - 1);
  else
    throw UsageError{concat("there is no breakpoint ", text, "; :break lists them")};
}

void show(Workspace &workspace, const Json &stop) {
  if (workspace.wantsJson())
    return printLine(dump(stop));
  reportAsExpected(findingsOf(stop));
  print(formatStop(stop));
}

template <heddle_move how>
void move(Workspace &workspace, std::string_view text) {
  Operands(workspace, text).words(0, 0);
  if (!workspace.debugger)
    throw Failure("argument", "no call is being debugged; start one with :debug");
  Debugger &debugger = *workspace.debugger;
  applyBreakpoints(workspace);
  show(workspace, debugger.move(how));
  if (debugger.stop().at("reason") != "end" || !debugger.version ||
      std::exchange(debugger.hasRun, true))
    return;
  for (const Value &result : debugger.call.run(debugger.version->module).results)
    page(formatValue(result) + "\n");
}

void debug(Workspace &workspace, std::string_view text) {
  Operands operands(workspace, text, {"--sanitize"});
  Call call = operands.call();
  workspace.noteCall(call);
  workspace.debug(call, operands.has("--sanitize")).version = workspace.current();
  bool stops = !workspace.breakpoints.all.empty() || workspace.breakpoints.atNotFinite ||
               operands.has("--sanitize");
  (stops ? move<HEDDLE_MOVE_CONTINUE> : move<HEDDLE_MOVE_NEXT>)(workspace, "");
}

void focus(Workspace &workspace, std::string_view text) {
  Debugger &debugger = workspace.stoppedDebugger();
  std::vector<Expression> words = parseExpressions(text, workspace.placeOf(text));
  std::optional<std::array<int64_t, 3>> block;
  int64_t thread = debugger.stop().at("thread"), lanes = debugger.stop().at("lanes");
  auto number = [&](const Expression &each, int64_t end = INT_MAX) {
    int64_t value = asInteger(evaluate(workspace, each), each.range);
    if (value < 0 || value >= end)
      throw Failure("argument", concat("expected a number from 0 to ", end - 1), each.range);
    return value;
  };
  for (size_t at = 0; at < words.size(); at += 2) {
    std::string word = at + 1 < words.size() ? words[at].text : "";
    if (word == "block") {
      const Expression &given = words[at + 1];
      std::span axes =
          given.kind == Expression::Kind::Tuple ? std::span(given.operands) : std::span(&given, 1);
      if (axes.size() > 3)
        throw UsageError{"a grid has three axes"};
      std::ranges::transform(axes, block.emplace().begin(), number);
    } else if (word == "thread" || word == "warp") {
      thread =
          word == "thread" ? number(words[at + 1]) : number(words[at + 1]) * lanes + thread % lanes;
    } else if (word == "lane") {
      thread += number(words[at + 1], lanes) - thread % lanes;
    } else {
      throw UsageError{"expected block, warp, lane or thread, and a number"};
    }
  }
  show(workspace, debugger.focus(block ? block->data() : nullptr, thread));
}

template <std::string (*format)(const Json &)>
void describeStop(Workspace &workspace, std::string_view text) {
  Operands operands(workspace, text, {"--json"});
  operands.words(0, 0);
  const Json &stop = workspace.stoppedDebugger().stop();
  page(operands.wantsJson() ? dump(stop) + "\n" : format(stop));
}

/// A call that ran without the debugger can only be repeated on its arrays as they are now.
void requireRepeatable(Workspace &workspace, const Call &call) {
  Call twin = call.onCopies();
  OutputCapture silence(workspace);
  twin.run(workspace.module(), {.private_globals = true});
  for (size_t position = 0; position < call.arguments.size(); ++position)
    if (const auto *array = std::get_if<Array>(&call.arguments[position]);
        array && !Comparison(std::get<Array>(twin.arguments[position]), *array, Tolerance{0, 0})
                      .wrong.empty())
      throw Failure("mismatch",
                    concat("repeating ", call.name, " changes its argument ", position + 1,
                           ", so that would explain another result; restore the arrays, and start "
                           "the call with :debug"));
}

/// The call that is being debugged, or else the latest that was given the array.
Debugger &debuggerFor(Workspace &workspace, const std::optional<Array> &array) {
  if (!array)
    return workspace.stoppedDebugger();
  if (workspace.debugger && workspace.debugger->call.positionOf(*array))
    return *workspace.debugger;
  for (const Call &call : workspace.recentCalls)
    if (call.positionOf(*array)) {
      requireRepeatable(workspace, call);
      workspace.debug(call, /*sanitize=*/false).hasRun = true;
      return *workspace.debugger;
    }
  throw Failure("argument", "no recent call was given that array");
}

void origin(Workspace &workspace, std::string_view text) {
  Operands operands(workspace, text, {"--json"});
  Expression subject = operands.expressions(1)[0];
  Json links;
  if (subject.kind == Expression::Kind::Number && workspace.debugger) {
    links = workspace.debugger->origin(asInteger(evaluate(workspace, subject), subject.range));
  } else {
    Breakpoint element = elementIn(workspace, subject);
    Debugger &debugger = debuggerFor(workspace, element.array);
    links = debugger.origin(element.element, element.array);
  }
  page(operands.wantsJson() ? dump({{"origin", links}}) + "\n" : formatOrigin(links));
}

void goToLink(Workspace &workspace, std::string_view text) {
  std::optional<int64_t> link = toInteger(text);
  if (link < 1 || !workspace.debugger)
    throw UsageError{"expected the number of a link that :origin has listed"};
  show(workspace, workspace.debugger->focus(nullptr, -1, *link));
}

const CommandRegistration registrations[] = {
    CommandRegistration({
        .name = "break",
        .operands = "[[FILE:]LINE | ELEMENT | nan] [if CONDITION]",
        .summary = "stop before a line, after a store or at the first NaN; or list the breakpoints",
        .example = ":break 18 if block == (1, 2) and %sum > 100\n:break c[5, 5]\n:break nan",
        .section = Section::Debugging,
        .run = setBreakpoint,
        .completes = Completes::Expressions,
        .keywords = "nan if",
        .details =
            "A condition has block, warp, lane, thread, iteration and %values; arithmetic and\n"
            "comparisons; and, or, not; and isnan(), isinf() and abs().",
    }),
    CommandRegistration({"unbreak", "[N | nan]", "remove a breakpoint, or all of them", ":unbreak",
                         Section::Debugging, unbreak}),
    CommandRegistration({
        .name = "debug",
        .operands = "CALL [--sanitize]",
        .summary = "run to a breakpoint on the CPU device, or to the first line if there is none",
        .example = ":debug matmul(a, b, c)",
        .section = Section::Debugging,
        .run = debug,
        .completes = Completes::Expressions,
        .keywords = "--sanitize",
        .details = "While it is stopped, each %value of the kernel is an array. With --sanitize it "
                   "also stops\n"
                   "at each finding. Your arrays change when the call reaches its end.",
    }),
    CommandRegistration({"continue", "", "run to the next breakpoint", ":continue",
                         Section::Debugging, move<HEDDLE_MOVE_CONTINUE>}),
    CommandRegistration({"reverse", "", "run backwards to the last breakpoint", ":reverse",
                         Section::Debugging, move<HEDDLE_MOVE_REVERSE>}),
    CommandRegistration({"next", "", "go to the thread's next line", ":next", Section::Debugging,
                         move<HEDDLE_MOVE_NEXT>}),
    CommandRegistration({"back", "", "go to the thread's previous line", ":back",
                         Section::Debugging, move<HEDDLE_MOVE_BACK>}),
    CommandRegistration(
        {"into", "", "step into a call", ":into", Section::Debugging, move<HEDDLE_MOVE_INTO>}),
    CommandRegistration(
        {"out", "", "step out of a call", ":out", Section::Debugging, move<HEDDLE_MOVE_OUT>}),
    CommandRegistration({"focus", "[block B] [warp W] [lane L] [thread T]",
                         "look at the same place in another block or thread",
                         ":focus block (1, 2) warp 3 lane 5", Section::Debugging, focus,
                         Completes::Nothing, "block warp lane thread"}),
    CommandRegistration({"locals", "[--json]", "list the values in scope", ":locals",
                         Section::Debugging, describeStop<formatVariables>}),
    CommandRegistration({"where", "[--json]", "show the calls, and where each warp waits", ":where",
                         Section::Debugging, describeStop<formatWhere>}),
    CommandRegistration({
        .name = "origin",
        .operands = "ELEMENT | LINK [--json]",
        .summary = "follow a value back to where it came from",
        .example = ":origin c[5, 5]",
        .section = Section::Debugging,
        .run = origin,
        .completes = Completes::Expressions,
        .details =
            "It needs no :debug for an array that a recent call was given. Where the chain forks,\n"
            "a link's number follows that branch.",
    }),
    CommandRegistration({"goto", "LINK", "go to the moment of a link of the last :origin",
                         ":goto 2", Section::Debugging, goToLink}),
};

} // namespace
} // namespace repl
