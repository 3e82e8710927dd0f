#include "data/Compare.h"

#include "commands/Operands.h"
#include "data/HeatMap.h"
#include "data/Print.h"
#include "support/Strings.h"
#include "support/Terminal.h"

namespace repl {
namespace {

constexpr size_t kListedElements = 3;
constexpr int kMapRows = 16;
constexpr size_t kTracedElements = 1 << 16;
constexpr double kReplaySeconds = 20;

/// A number counts as an array without axes, or as one full of it.
Array toArray(Workspace &workspace, const Value &value, const Value &other, const Range &range) {
  if (const auto *array = std::get_if<Array>(&value))
    return *array;
  const auto *model = std::get_if<Array>(&other);
  bool areWhole = std::holds_alternative<int64_t>(value) &&
                  (model ? model->isInteger() : std::holds_alternative<int64_t>(other));
  Array array(workspace.session(),
              areWhole ? "i64"
              : model  ? "f64"
                       : "f32",
              model ? model->shape() : Shape());
  fill(array, value, range);
  return array;
}

std::string elementText(const Array &array, size_t number) {
  return array.isInteger() ? array.integerText(number) : formatReal(array.get(number));
}

std::vector<Note> whereErrorsLie(const Comparison &comparison, const Array &got,
                                 const Array &wanted) {
  std::vector<std::set<int64_t>> indices(got.shape().size());
  Shape shape = got.shape();
  for (size_t number : comparison.wrong)
    for (size_t axis = shape.size(); axis-- > 0; number /= shape[axis])
      indices[axis].insert(number % shape[axis]);
  std::vector<std::string> axes;
  for (size_t axis = 0; axis < indices.size(); ++axis)
    axes.push_back(concat(indices.size() == 2   ? (axis ? "columns " : "rows ")
                          : indices.size() == 1 ? "elements "
                                                : concat("axis ", axis, ": "),
                          describeNumbers(indices[axis])));
  std::vector<Note> notes;
  if (const std::optional<Bias> &bias = comparison.bias)
    notes.push_back(
        {concat("each is within the tolerance, but they lean one way, as rounding errors do not: ",
                formatted("on average %.2g%% too ", 100 * std::abs(bias->mean)),
                bias->isOutward ? (bias->mean > 0 ? "far from zero" : "near zero")
                                : (bias->mean > 0 ? "high" : "low"))});
  if (!axes.empty())
    notes.push_back({"they lie in " + join(axes, "; ")});
  for (size_t number :
       std::span(comparison.wrong).first(std::min(kListedElements, comparison.wrong.size())))
    notes.push_back({concat(indexText(got.indexOf(number)), " is ", elementText(got, number),
                            ", not ", elementText(wanted, number))});
  return notes;
}

/// Nothing if the call cannot be replayed in good time.
Json findWriters(Workspace &workspace, const Call &original, size_t argument,
                 const std::vector<size_t> &elements) try {
  Call call = original.onCopies();
  call.launch.timeout_seconds = kReplaySeconds;
  std::vector<heddle_value> values;
  heddle_call wrapped = call.wrap(values);
  OutputCapture silence(workspace);
  Text writers;
  Function replay = call.compile(workspace.module(), {.sanitize = true, .private_globals = true});
  check(heddle_function_find_writers(replay, &wrapped, argument, elements.data(), elements.size(),
                                     writers.out()));
  return toJson(writers);
} catch (const Failure &) {
  return nullptr;
}

/// Replays the last call that was given the array on the CPU device, which sees every store.
std::vector<Note> whoWroteThem(Workspace &workspace, const Comparison &comparison, const Array &got,
                               const Expression &name) {
  auto call = std::ranges::find_if(workspace.recentCalls, [&](const Call &recent) {
    return recent.positionOf(got).has_value();
  });
  if (call == workspace.recentCalls.end())
    return {};
  std::vector<size_t> elements = comparison.wrong;
  elements.resize(std::min(elements.size(), kTracedElements));
  Json writers = findWriters(workspace, *call, *call->positionOf(got), elements);
  if (writers.is_null())
    return {
        {"who wrote them is unknown: the CPU device could not replay " + call->name + " in time"}};

  struct Store {
    int64_t count = 0;
    std::set<int64_t> subgroups, lanes;
    std::array<std::set<int64_t>, 3> blocks;
  };
  std::map<std::tuple<std::string, int, int>, Store> stores;
  int64_t unwritten = 0;
  for (const Json &writer : writers) {
    unwritten += writer.is_null();
    if (writer.is_null())
      continue;
    const Json &range = writer.at("range");
    Store &store = stores[{range.at("file"), range.at("line"), range.at("column")}];
    ++store.count;
    store.subgroups.insert(writer.at("subgroup").get<int64_t>());
    store.lanes.insert(writer.at("lane").get<int64_t>());
    for (size_t axis = 0; axis < store.blocks.size(); ++axis)
      store.blocks[axis].insert(writer.at("block").at(axis).get<int64_t>());
  }
  std::string ofThem = elements.size() < comparison.wrong.size()
                           ? concat(" of the first ", elements.size())
                           : " of them";
  std::vector<Note> notes;
  for (const auto &[place, store] : stores) {
    std::string blocks = "x " + describeNumbers(store.blocks[0]);
    for (size_t axis = 1; axis < store.blocks.size(); ++axis)
      if (*store.blocks[axis].rbegin() > 0)
        blocks += concat(" and ", "xyz"[axis], " ", describeNumbers(store.blocks[axis]));
    auto [file, line, column] = place;
    notes.push_back(
        {concat(store.count, ofThem, " came from here: warps ", describeNumbers(store.subgroups),
                "; lanes ", describeNumbers(store.lanes), "; blocks ", blocks),
         {file, line, column}});
  }
  if (unwritten)
    notes.push_back({concat("no thread of ", call->name, " stored ", unwritten, ofThem)});
  if (name.kind == Expression::Kind::Name && !stores.empty())
    notes.push_back({concat("`:origin ", name.text, indexText(got.indexOf(elements[0])),
                            "` follows one of them back")});
  return notes;
}

void drawErrors(const Comparison &comparison, const Array &got, const Array &wanted) {
  Array errors = got.sibling("f32", got.shape());
  auto next = comparison.wrong.begin();
  errors.generate([&](size_t first, std::span<double> values) {
    std::vector<double> a = got.piece(first, values.size()), b = wanted.piece(first, values.size());
    std::ranges::fill(values, 0);
    for (; next != comparison.wrong.end() && *next < first + values.size(); ++next)
      values[*next - first] = std::abs(a[*next - first] - b[*next - first]);
  });
  print(drawInTerminal(errors, kMapRows, terminalSize().columns));
}

void compare(Workspace &workspace, std::string_view text) {
  Operands operands(workspace, text, {"--atol=", "--rtol=", "--json"});
  std::vector<Expression> sides = operands.expressions(2);
  Value left = evaluate(workspace, sides[0]), right = evaluate(workspace, sides[1]);
  Array got = toArray(workspace, left, right, sides[0].range);
  Array wanted = toArray(workspace, right, left, sides[1].range);
  std::optional<double> absolute = operands.number("--atol"), relative = operands.number("--rtol");
  std::optional<Tolerance> given;
  if (absolute || relative)
    given = {absolute.value_or(0), relative.value_or(0)};
  Comparison comparison(got, wanted, given);
  const Tolerance &tolerance = comparison.tolerance;

  std::string figures =
      concat(formatted("largest error %.3g", comparison.largestError),
             comparison.largestError && got.count() > 1
                 ? " at " + indexText(got.indexOf(comparison.largestAt))
                 : "",
             formatted(", relative error %.3g", comparison.relativeError),
             tolerance.absolute || tolerance.relative
                 ? formatted(" (tolerance %.2g + %.2g |x|)", tolerance.absolute, tolerance.relative)
                 : "",
             comparison.sharedNans ? concat("; ", comparison.sharedNans, " are NaN in both") : "");
  if (operands.wantsJson())
    printLine(dump({{"elements", got.count()},
                    {"mismatches", comparison.wrong.size()},
                    {"largest_error", comparison.largestError},
                    {"relative_error", comparison.relativeError},
                    {"atol", tolerance.absolute},
                    {"rtol", tolerance.relative}}));
  else if (comparison.wrong.empty())
    printLine(styled(Style::Green, "match") + ": " + figures);
  else if (got.shape().size() > 1)
    drawErrors(comparison, got, wanted);
  if (comparison.wrong.empty())
    return;

  Failure failure("mismatch",
                  concat(comparison.wrong.size(), " of ", counted(got.count(), "element"),
                         comparison.wrong.size() == 1 ? " differs: " : " differ: ", figures));
  failure.diagnostics[0].notes = whereErrorsLie(comparison, got, wanted);
  for (Note &note : whoWroteThem(workspace, comparison, got, sides[0]))
    failure.diagnostics[0].notes.push_back(std::move(note));
  throw Failure(failure);
}

const CommandRegistration registration({
    .name = "compare",
    .operands = "GOT WANTED [--atol A] [--rtol R] [--json]",
    .summary = "check that two arrays agree, and show where they do not",
    .example = ":compare c matmul_reference(a, b)",
    .section = Section::Data,
    .run = compare,
    .completes = Completes::Expressions,
    .keywords = "--atol --rtol --json",
    .details =
        "An element agrees within A + R |wanted|. By default R suits the coarser type, and A is\n"
        "R times the typical size in its row and column; errors that lean one way are then a\n"
        "mismatch too. A mismatch fails a script.",
});

} // namespace
} // namespace repl
