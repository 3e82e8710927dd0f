#include "language/Syntax.h"

#include "support/Strings.h"

namespace repl {
namespace {

using Kind = Expression::Kind;

constexpr int kMaxDepth = 200;

bool isDigit(char c) { return c >= '0' && c <= '9'; }
bool startsName(char c) { return std::isalpha(static_cast<unsigned char>(c)) || c == '_'; }
bool continuesName(char c) { return startsName(c) || isDigit(c) || c == '.' || c == '$'; }

class Parser {
public:
  Parser(std::string_view text, const Range &start, bool spacesSeparate)
      : rest(text), here(start), spacesSeparate(spacesSeparate) {
    take(0);
  }

  Assignment statement() {
    Assignment assignment{list(""), {}};
    if (accept("=")) {
      for (const Expression &target : assignment.targets)
        if ((target.kind == Kind::Index ? target.operands[0] : target).kind != Kind::Name)
          throw Failure("syntax", "only a name or a slice can be assigned to", target.range);
        else if ((target.kind == Kind::Index ? target.operands[0] : target).text[0] == '%')
          throw Failure("syntax", "a value of a kernel cannot be assigned to", target.range);
      assignment.value = expression();
    } else if (assignment.targets.size() > 1) {
      fail("'='");
    } else {
      assignment.value = std::move(std::exchange(assignment.targets, {})[0]);
    }
    if (!rest.empty())
      fail("the end of the statement");
    return assignment;
  }

  std::vector<Expression> all() {
    std::vector<Expression> expressions;
    for (; !rest.empty(); accept(","))
      expressions.push_back(expression());
    return expressions;
  }

private:
  [[noreturn]] void fail(std::string_view expected) const {
    if (rest.starts_with("\xC2\xA0"))
      throw Failure("encoding", "this is a no-break space (U+00A0); type a plain one", here);
    if (!rest.empty() && (rest[0] & 0x80))
      throw Failure("encoding", "only comments and strings may hold characters outside ASCII",
                    here);
    throw Failure("syntax", concat("expected ", expected), here);
  }

  /// Takes a token, and the spaces and comments after it.
  std::string take(size_t size) {
    std::string token(rest.substr(0, size));
    tokenEnd = placeAfter(here, token);
    size_t end = size;
    while ((end = rest.find_first_not_of(" \t\r\n", end)) < rest.size() &&
           rest.substr(end).starts_with("//"))
      end = rest.find('\n', end);
    end = std::min(end, rest.size());
    followsSpace = end > size;
    here = placeAfter(here, rest.substr(0, end));
    rest.remove_prefix(end);
    return token;
  }

  bool accept(std::string_view token) {
    return rest.starts_with(token) && !take(token.size()).empty();
  }

  void expect(std::string_view token) {
    if (!accept(token))
      fail(concat("'", token, "'"));
  }

  Expression finish(Expression node) const {
    node.range.endLine = tokenEnd.line;
    node.range.endColumn = tokenEnd.column;
    return node;
  }

  /// Among a command's operands, `a [1]` and `a -1` are two things each.
  bool startsNextOperand() const { return spacesSeparate && brackets == 0 && followsSpace; }

  void descend() {
    if (++depth > kMaxDepth)
      throw Failure("input-limit", concat("this is nested more than ", kMaxDepth, " deep"), here);
  }

  /// Up to and including `close`. An empty `close` ends the list where its commas do.
  std::vector<Expression> list(std::string_view close,
                               Expression (Parser::*item)() = &Parser::expression) {
    std::vector<Expression> items;
    ++brackets;
    while (close.empty() || !rest.starts_with(close)) {
      items.push_back((this->*item)());
      if (!accept(","))
        break;
    }
    --brackets;
    if (!close.empty() && !accept(close))
      fail(concat("',' or '", close, "'"));
    return items;
  }

  Expression expression() { return chain("+-", &Parser::product); }
  Expression product() { return chain("*/@", &Parser::unary); }

  Expression chain(std::string_view operators, Expression (Parser::*operand)()) {
    int outer = depth;
    Expression left = (this->*operand)();
    while (!rest.empty() && operators.find(rest[0]) != std::string_view::npos &&
           !(startsNextOperand() && rest.size() > 1 && rest[1] != ' ')) {
      descend();
      Expression node{Kind::Arithmetic, take(1), left.range};
      node.operands.push_back(std::move(left));
      node.operands.push_back((this->*operand)());
      left = finish(std::move(node));
    }
    depth = outer;
    return left;
  }

  Expression unary() {
    int outer = depth;
    descend();
    Range start = here;
    bool isNumber = rest.size() > 1 && isDigit(rest[1]);
    Expression node = !isNumber && accept("-") ? finish({Kind::Arithmetic, "-", start, {unary()}})
                                               : finish(primary());
    while (!startsNextOperand() && accept("[")) {
      descend();
      bool wasInSubscript = std::exchange(isInSubscript, true);
      Expression index{Kind::Index, "", start, list("]", &Parser::subscript)};
      isInSubscript = wasInSubscript;
      index.operands.insert(index.operands.begin(), std::move(node));
      node = finish(std::move(index));
    }
    depth = outer;
    return node;
  }

  Expression subscript() {
    auto optional = [&] {
      return rest.empty() || std::string_view(":,]").find(rest[0]) != std::string_view::npos
                 ? Expression{}
                 : expression();
    };
    Expression slice{Kind::Slice, "", here};
    slice.operands.push_back(rest.starts_with(":") ? Expression{} : expression());
    if (!accept(":"))
      return slice.operands[0];
    slice.operands.push_back(optional());
    slice.operands.push_back(accept(":") ? optional() : Expression{});
    return finish(slice);
  }

  Expression argument() {
    Expression value = expression();
    if (value.kind != Kind::Name || !accept("="))
      return value;
    return finish({Kind::Keyword, value.text, value.range, {expression()}});
  }

  Expression primary() {
    Range start = here;
    if (accept("(")) {
      std::vector<Expression> items = list(")");
      return items.size() == 1 ? items[0] : Expression{Kind::Tuple, "", start, items};
    }
    if (accept("[")) {
      Expression literal{Kind::List, "", start, list("]")};
      if (accept(":"))
        literal.text = primary().text;
      return literal;
    }
    if (rest.starts_with('"') || rest.starts_with('\'')) {
      size_t end = rest.find(rest[0], 1);
      if (end == std::string_view::npos)
        throw Failure("syntax", "this string has no closing quote", here);
      return {Kind::String, take(end + 1).substr(1, end - 1), start};
    }
    if (!rest.empty() && (isDigit(rest[0]) || rest[0] == '.' || rest[0] == '-'))
      return numberOrType();
    if (accept("memref<") || accept("tensor<")) {
      Expression type = primary();
      expect(">");
      return type;
    }
    // A value of a kernel, such as %0 or %pair#1.
    if (rest.starts_with('%')) {
      size_t end = 1;
      while (end < rest.size() && (continuesName(rest[end]) || rest[end] == '#'))
        ++end;
      return {Kind::Name, take(end), start};
    }
    accept("@");
    if (rest.empty() || !startsName(rest[0]))
      fail("a name, a number or an array");
    return nameOrCall(start);
  }

  Expression numberOrType() {
    size_t end = 1;
    while (end < rest.size() &&
           (continuesName(rest[end]) || ((rest[end] == '-' || rest[end] == '+') &&
                                         (rest[end - 1] == 'e' || rest[end - 1] == 'E'))))
      ++end;
    Range start = here;
    std::string word = take(end);
    size_t digits = word.find_first_not_of("0123456789");
    bool isType = digits < word.size() && word[digits] == 'x';
    if (!isType && !toNumber(word))
      throw Failure("syntax", "'" + word + "' is neither a number nor a type like 4x8xf32", start);
    return {isType ? Kind::Type : Kind::Number, word, start};
  }

  Expression nameOrCall(const Range &start) {
    size_t end = 1;
    // "module::kernel" is one name, but "a[i::step]" holds two.
    while (end < rest.size() &&
           (continuesName(rest[end]) || (!isInSubscript && rest.substr(end).starts_with("::"))))
      end += rest[end] == ':' ? 2 : 1;
    Expression node{Kind::Name, take(end), start};
    if (accept("<<<")) {
      node.launch = list(">>>", &Parser::argument);
      if (node.launch.empty() || !rest.starts_with('('))
        fail(node.launch.empty() ? "a grid and a block, as in <<<4, 128>>>" : "'('");
    }
    if ((!node.launch.empty() || !startsNextOperand()) && accept("(")) {
      node.kind = Kind::Call;
      node.operands = list(")", &Parser::argument);
    }
    return node;
  }

  std::string_view rest;
  Range here, tokenEnd;
  bool spacesSeparate, followsSpace = false, isInSubscript = false;
  int depth = 0, brackets = 0;
};

} // namespace

Assignment parseStatement(std::string_view text, const Range &start) {
  return Parser(text, start, /*spacesSeparate=*/false).statement();
}

std::vector<Expression> parseExpressions(std::string_view text, const Range &start) {
  return Parser(text, start, /*spacesSeparate=*/true).all();
}

bool isName(std::string_view text) {
  return !text.empty() && startsName(text[0]) && std::ranges::all_of(text, continuesName);
}

std::string toName(std::string text) {
  std::ranges::replace_if(text, std::not_fn(continuesName), '_');
  return isName(text) ? text : "_" + text;
}

Range placeAfter(Range start, std::string_view passed) {
  for (char c : passed) {
    start.line += c == '\n';
    start.column = c == '\n' ? 1 : start.column + 1;
  }
  start.endLine = start.line;
  start.endColumn = start.column;
  return start;
}

} // namespace repl
