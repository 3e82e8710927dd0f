#include "commands/Operands.h"

#include "support/Strings.h"

namespace repl {
namespace {

void checkCount(size_t count, size_t fewest, size_t most) {
  if (count < fewest || count > most)
    throw UsageError{count < fewest ? "an operand is missing" : "there are too many operands"};
}

} // namespace

Operands::Operands(Workspace &workspace, std::string_view text,
                   std::initializer_list<std::string_view> options)
    : workspace(workspace), rest(text), start(workspace.placeOf(text)) {
  for (std::string_view remaining = text; !remaining.empty();) {
    std::string_view from = remaining;
    std::string word = takeWord(remaining), name = word.substr(0, word.find('='));
    bool takesValue = std::ranges::count(options, name + "=");
    if (!takesValue && !std::ranges::count(options, word)) {
      if (from.starts_with("--") && word.size() > 2 && std::isalpha(uint8_t(word[2])))
        throw UsageError{"there is no option '" + word + "'"};
      continue;
    }
    const char *value = word == name ? remaining.data() : from.data() + name.size() + 1;
    if (takesValue && word == name && takeWord(remaining).empty())
      throw UsageError{name + " needs a value"};
    const char *end = from.data() + from.size() - remaining.size();
    given[name] = takesValue ? trim({value, end}) : "";
    std::fill_n(rest.begin() + (from.data() - text.data()), end - from.data(), ' ');
  }
}

std::string Operands::word(const std::string &option) const {
  std::string_view value = has(option) ? given.at(option) : "";
  return takeWord(value);
}

std::optional<double> Operands::number(const std::string &option) const {
  if (!has(option))
    return std::nullopt;
  std::string_view text = given.at(option);
  Expression value = parseStatement(text, workspace.placeOf(text)).value;
  double number = asNumber(evaluate(workspace, value), value.range);
  if (!(number >= 0))
    throw Failure("argument", option + " cannot be negative", value.range);
  return number;
}

std::vector<std::string> Operands::words(size_t fewest, size_t most) const {
  std::vector<std::string> all;
  for (std::string_view remaining = trim(rest); !remaining.empty();)
    all.push_back(takeWord(remaining));
  checkCount(all.size(), fewest, most);
  return all;
}

std::vector<Expression> Operands::expressions(size_t count) const {
  std::vector<Expression> all = parseExpressions(rest, start);
  checkCount(all.size(), count, count);
  return all;
}

Array Operands::array() const {
  Expression expression = expressions(1)[0];
  return asArray(evaluate(workspace, expression), expression.range);
}

Call Operands::call() const { return prepareCall(workspace, expressions(1)[0]); }

} // namespace repl
