#include "language/Evaluate.h"

#include "Workspace.h"
#include "language/Builtins.h"
#include "language/Slices.h"
#include "support/Restore.h"
#include "support/Strings.h"
#include "support/Terminal.h"

#include <cmath>

namespace repl {
namespace {

using Kind = Expression::Kind;

ArrayType parseType(std::string_view text, const Range &range) {
  ArrayType type;
  while (!text.empty() && std::isdigit(static_cast<unsigned char>(text[0]))) {
    std::string_view word = text.substr(0, text.find('x'));
    std::optional<int64_t> extent = toInteger(word);
    if (!extent)
      throw Failure("syntax", concat("'", word, "' is not the size of an axis"), range);
    type.shape.push_back(*extent);
    text.remove_prefix(std::min(word.size() + 1, text.size()));
  }
  type.element = text;
  return type;
}

bool looksLikeElementType(std::string_view name) {
  std::string_view letters = name.substr(0, name.find_first_of("0123456789"));
  return name == "index" ||
         (letters != name && (letters == "i" || letters == "ui" || letters == "f" ||
                              letters == "bf" || letters == "tf"));
}

Value lookUp(Workspace &workspace, const Expression &expression) {
  const std::string &name = expression.text;
  if (auto found = workspace.variables.find(name); found != workspace.variables.end())
    return found->second.value;
  if (name.starts_with('%'))
    return workspace.stoppedDebugger().value(name);
  if (name == "_" && workspace.lastPrinted)
    return *workspace.lastPrinted;
  if (name == "inf" || name == "nan")
    return name == "inf" ? double(INFINITY) : double(NAN);
  if (name == "true" || name == "false")
    return int64_t(name == "true");
  if (looksLikeElementType(name))
    return ArrayType{{}, name};
  std::string hint = didYouMean(name, workspace.variableNames());
  if (workspace.hasFunction(name))
    hint = concat("; call the function as ", name, "(...), or see it with :ir ", name);
  else if (allCommands().contains(name))
    hint = "; did you mean ':" + name + "'?";
  throw Failure("unknown-name", concat("there is no array or number '", name, "'", hint),
                expression.range);
}

void flatten(Workspace &workspace, const Expression &item, std::span<const int64_t> shape,
             std::vector<std::pair<Value, const Range *>> &elements) {
  if (shape.empty() ? item.kind == Kind::List
                    : item.kind != Kind::List || int64_t(item.operands.size()) != shape[0])
    throw Failure("argument", "this is not shaped like the first of its list", item.range);
  if (shape.empty())
    elements.emplace_back(evaluate(workspace, item), &item.range);
  else
    for (const Expression &inner : item.operands)
      flatten(workspace, inner, shape.subspan(1), elements);
}

Array literal(Workspace &workspace, const Expression &list) {
  Shape shape;
  for (const Expression *first = &list; first && first->kind == Kind::List;
       first = first->operands.empty() ? nullptr : first->operands.data())
    shape.push_back(first->operands.size());
  std::vector<std::pair<Value, const Range *>> elements;
  flatten(workspace, list, shape, elements);
  ArrayType type = parseType(list.text, list.range);
  if (!type.shape.empty() && type.shape != shape)
    throw Failure("argument", concat("the list is ", join(shape, "x"), ", not ", list.text),
                  list.range);
  auto isInteger = [](auto &element) { return std::holds_alternative<int64_t>(element.first); };
  if (type.element.empty())
    type.element = std::ranges::all_of(elements, isInteger) ? "i32" : "f32";
  Array array(workspace.session(), type.element, shape);
  for (size_t number = 0; number < elements.size(); ++number)
    setElement(array, number, elements[number].first, *elements[number].second);
  return array;
}

View select(Workspace &workspace, const Array &array, const Expression &index) {
  std::vector<Subscript> subscripts;
  auto bound = [&](const Expression &part) -> std::optional<int64_t> {
    if (part.kind == Kind::Missing)
      return std::nullopt;
    return asInteger(evaluate(workspace, part), part.range);
  };
  for (const Expression &item : std::span(index.operands).subspan(1)) {
    if (item.kind == Kind::Slice)
      subscripts.push_back({item.range, true, bound(item.operands[0]), bound(item.operands[1]),
                            bound(item.operands[2]).value_or(1)});
    else
      subscripts.push_back({item.range, false, bound(item)});
  }
  return viewOf(array, subscripts);
}

void readExtent(Workspace &workspace, const Expression &expression, int64_t (&extent)[3]) {
  Shape sizes;
  if (expression.kind == Kind::Tuple)
    for (const Expression &size : expression.operands)
      sizes.push_back(asInteger(evaluate(workspace, size), size.range));
  else if (Value value = evaluate(workspace, expression); std::holds_alternative<ArrayType>(value))
    sizes = std::get<ArrayType>(value).shape;
  else
    sizes = {asInteger(value, expression.range)};
  if (sizes.empty() || sizes.size() > std::size(extent) || std::ranges::min(sizes) < 1)
    throw Failure("launch-limit", "expected one to three sizes, each at least 1", expression.range);
  std::ranges::copy(sizes, extent);
}

heddle_call readLaunch(Workspace &workspace, const Expression &call) {
  const std::vector<std::string> keywords{"grid", "block", "shared", "cluster"};
  heddle_call launch{};
  for (size_t position = 0; position < call.launch.size(); ++position) {
    const Expression &item = call.launch[position];
    const Expression &value = item.kind == Kind::Keyword ? item.operands[0] : item;
    std::string keyword = item.kind == Kind::Keyword   ? item.text
                          : position < keywords.size() ? keywords[position]
                                                       : "";
    if (!std::ranges::count(keywords, keyword))
      throw Failure("argument", "a launch takes " + join(keywords, ", "), item.range);
    if (keyword == "shared")
      launch.dynamic_shared_bytes = asInteger(evaluate(workspace, value), value.range);
    else
      readExtent(workspace, value,
                 keyword == "grid"    ? launch.grid
                 : keyword == "block" ? launch.block
                                      : launch.cluster);
  }
  if (!call.launch.empty() && (!launch.grid[0] || !launch.block[0]))
    throw Failure("argument", "a launch needs a grid and a block, as in <<<4, 128>>>", call.range);
  return launch;
}

Array callBuiltin(Workspace &workspace, const Builtin &builtin, const Expression &call) {
  Arguments arguments{{}, call.range};
  for (const Expression &item : call.operands) {
    bool hasKeyword = item.kind == Kind::Keyword;
    arguments.entries.push_back({hasKeyword ? item.text : "",
                                 evaluate(workspace, hasKeyword ? item.operands[0] : item),
                                 item.range});
  }
  Array array = builtin.make(workspace, arguments);
  arguments.finish();
  return array;
}

const Builtin *findBuiltin(Workspace &workspace, const Expression &call) {
  auto found = std::ranges::find(allBuiltins(), call.text, &Builtin::name);
  if (call.kind != Kind::Call || found == allBuiltins().end() || !call.launch.empty() ||
      workspace.hasFunction(call.text))
    return nullptr;
  return &*found;
}

std::vector<Value> evaluateAll(Workspace &workspace, const Expression &expression) try {
  const std::vector<Expression> &operands = expression.operands;
  switch (expression.kind) {
  case Kind::Number:
    if (std::optional<int64_t> integer = toInteger(expression.text))
      return {*integer};
    return {*toNumber(expression.text)};
  case Kind::String:
    return {expression.text};
  case Kind::Name:
    return {lookUp(workspace, expression)};
  case Kind::Type:
    return {parseType(expression.text, expression.range)};
  case Kind::List:
    return {literal(workspace, expression)};
  case Kind::Index: {
    Array array = asArray(evaluate(workspace, operands[0]), operands[0].range);
    return {extract(array, select(workspace, array, expression))};
  }
  case Kind::Arithmetic: {
    Value first = evaluate(workspace, operands[0]);
    if (operands.size() == 1)
      return {negate(first, workspace.promotion)};
    Value second = evaluate(workspace, operands[1]);
    if (expression.text == "@")
      return {multiplyMatrices(asArray(first, operands[0].range),
                               asArray(second, operands[1].range), workspace.promotion)};
    return {calculate(expression.text[0], first, second, workspace.promotion)};
  }
  case Kind::Call: {
    if (const Builtin *builtin = findBuiltin(workspace, expression))
      return {callBuiltin(workspace, *builtin, expression)};
    Call call = prepareCall(workspace, expression);
    workspace.noteCall(call);
    return call.run(workspace.module()).results;
  }
  default:
    throw Failure("syntax", "this is not a value", expression.range);
  }
} catch (Failure &failure) {
  failure.placeAt(expression.range);
  throw;
}

/// Whether evaluating it again would only make the same array anew.
bool isRecipe(Workspace &workspace, const Expression &expression) {
  bool isOutside = expression.kind == Kind::String ||
                   (expression.kind == Kind::Name &&
                    (workspace.variables.contains(expression.text) || expression.text == "_" ||
                     expression.text.starts_with('%'))) ||
                   (expression.kind == Kind::Call && !findBuiltin(workspace, expression));
  return !isOutside && std::ranges::all_of(expression.operands, [&](const Expression &operand) {
    return isRecipe(workspace, operand);
  });
}

} // namespace

Value evaluate(Workspace &workspace, const Expression &expression) {
  std::vector<Value> values = evaluateAll(workspace, expression);
  if (values.size() != 1)
    throw Failure("argument", concat("expected one value, but this gives ", values.size()),
                  expression.range);
  return values[0];
}

Call prepareCall(Workspace &workspace, const Expression &expression) {
  const std::string &name = expression.text;
  if (expression.kind != Kind::Call || findBuiltin(workspace, expression))
    throw Failure("argument", "expected a call of one of your functions, such as f(a, b)",
                  expression.range);
  if (!workspace.hasFunction(name)) {
    std::vector<std::string> names = workspace.functionNames();
    for (const Builtin &builtin : allBuiltins())
      names.emplace_back(builtin.name);
    throw Failure("unknown-name",
                  concat("there is no function '", name, "'", didYouMean(name, names)),
                  expression.range);
  }
  Call call{workspace.session(), name, {}, readLaunch(workspace, expression)};
  for (const Expression &item : expression.operands) {
    if (item.kind == Kind::Keyword)
      throw Failure("argument", "a function's arguments have no names", item.range);
    if (!std::holds_alternative<Array>(call.arguments.emplace_back(evaluate(workspace, item))))
      asNumber(call.arguments.back(), item.range);
  }
  return call;
}

void runStatement(Workspace &workspace, std::string_view text, const Range &start) {
  auto [targets, value] = parseStatement(text, start);
  int64_t seed = workspace.nextSeed;
  bool isRepeatable = isRecipe(workspace, value);
  Restore promotion(workspace.promotion, isRepeatable && !targets.empty()
                                             ? workspace.recipePromotion
                                             : Promotion::NumPy);
  std::vector<Value> values = evaluateAll(workspace, value);
  if (!targets.empty() && targets.size() != values.size())
    throw Failure("argument",
                  concat("this gives ", counted(values.size(), "value"), ", not ", targets.size()),
                  value.range);
  for (size_t index = 0; index < values.size(); ++index) {
    if (targets.empty()) {
      page(formatValue(values[index]) + "\n");
      workspace.lastPrinted = values[index];
    } else if (const Expression &target = targets[index]; target.kind == Kind::Index) {
      Array array = asArray(evaluate(workspace, target.operands[0]), target.range);
      insert(array, select(workspace, array, target), values[index], value.range);
    } else {
      // Each name has an array of its own, so that a kernel's writes surprise nobody.
      if (const auto *array = std::get_if<Array>(&values[index]); array && value.kind == Kind::Name)
        values[index] = array->copy();
      workspace.assign(target.text,
                       {values[index], isRepeatable ? std::string(trim(text)) : "", seed});
    }
  }
}

} // namespace repl
