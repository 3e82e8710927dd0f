#include "subcommands/Inputs.h"

#include "language/Evaluate.h"
#include "support/Strings.h"

namespace repl {
namespace {

/// At the commas that are outside all brackets.
std::vector<std::string> splitList(std::string_view text) {
  std::vector<std::string> items(!trim(text).empty());
  for (int depth = 0; char c : trim(text)) {
    depth += (c == '(' || c == '[') - (c == ')' || c == ']');
    if (c == ',' && depth == 0)
      items.emplace_back();
    else
      items.back() += c;
  }
  return items;
}

std::string madeUp(const Json &parameter, size_t position) {
  std::string type = parameter.at("type"), element = parameter.at("element");
  size_t open = type.find('<') + 1;
  std::string shape = type.substr(open, type.find_first_not_of("0123456789x?*", open) - open);
  if (!parameter.at("array") || shape.find_first_of("?*") != std::string::npos)
    throw Failure("argument", concat("nothing can be made up for argument ", position + 1,
                                     ", which is ", type, "; give it with --inputs"));
  // Integers that are 0 or 1 fit every type, and are safe as indices.
  bool isFloat = element.find('f') != std::string::npos;
  return concat(parameter.at("written") ? "zeros("
                : isFloat               ? "randn("
                                        : "randint(",
                shape, element, parameter.at("written") || isFloat ? ")" : ", 0, 2)");
}

} // namespace

std::vector<Value> makeInputs(Workspace &workspace, const Json &parameters,
                              const std::string &given) {
  std::vector<std::string> items = splitList(given);
  while (items.size() < parameters.size())
    items.push_back(madeUp(parameters[items.size()], items.size()));
  std::vector<Value> values;
  for (const std::string &item : items) {
    Source source{concat("<input ", values.size() + 1, ">"), std::string(trim(item))};
    if (toLower(source.text).ends_with(".npy")) {
      values.emplace_back(readNpy(workspace.session(), source.text));
      continue;
    }
    rememberSource(source);
    values.push_back(evaluate(workspace, parseStatement(source.text, {source.name, 1, 1}).value));
    if (!std::holds_alternative<Array>(values.back()))
      asNumber(values.back(), {source.name, 1, 1});
  }
  return values;
}

} // namespace repl
