#include "session/worker/debugger/Condition.h"

#include "strings/Text.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace heddle::debugger {

struct Condition::Node {
  /// An operator, a function, a name, "," for a tuple, or empty for a number.
  std::string word;
  std::vector<Node> operands;
  double number = 0;
};

namespace {

using Node = Condition::Node;

/// From the loosest to the tightest.
const std::vector<std::vector<StringRef>> kOperators = {
    {"||", "or"}, {"&&", "and"}, {"==", "!=", "<=", ">=", "<", ">"}, {"+", "-"}, {"*", "/", "% "}};
const std::vector<std::string> kNames = {"block",  "block.x",  "block.y",  "block.z",
                                         "thread", "thread.x", "thread.y", "thread.z",
                                         "warp",   "lane",     "iteration"};
const std::vector<std::string> kFunctions = {"isnan", "isinf", "abs", "not"};
constexpr int kDeepest = 64;

class Parser {
public:
  explicit Parser(StringRef text) : text(text), rest(text) {}

  Node whole() {
    if (text.size() > 1000)
      fail("something shorter");
    Node node = binary(0);
    if (!rest.trim().empty())
      fail("an operator");
    return node;
  }

private:
  bool take(StringRef word) { return (rest = rest.ltrim()).consume_front(word); }

  [[noreturn]] void fail(const char *wanted) const {
    throw Error(Code::Syntax,
                concat("expected ", wanted, " at column ", text.size() - rest.ltrim().size() + 1,
                       " of '", text.str(), "'"));
  }

  Node binary(size_t level) {
    if (level == kOperators.size())
      return primary();
    Node left = binary(level + 1);
    for (const std::vector<StringRef> &words = kOperators[level];;) {
      auto word = llvm::find_if(words, [&](StringRef each) { return take(each); });
      if (word == words.end())
        return left;
      left = {(level < 2 ? words[0] : word->rtrim()).str(), {std::move(left), binary(level + 1)}};
    }
  }

  std::vector<Node> list(StringRef closer) {
    std::vector<Node> all;
    do
      all.push_back(binary(0));
    while (take(","));
    if (!take(closer))
      fail("a closing bracket");
    return all;
  }

  Node primary() {
    if (++depth > kDeepest)
      fail("fewer brackets");
    llvm::scope_exit leave([&] { --depth; });
    if (take("-"))
      return {"-", {Node(), primary()}};
    if (take("!"))
      return {"not", {primary()}};
    if (take("(")) {
      std::vector<Node> parts = list(")");
      return parts.size() == 1 ? parts[0] : Node{",", parts};
    }
    Node node;
    if (auto [end, error] = std::from_chars(rest.begin(), rest.end(), node.number);
        error == std::errc() && !rest.starts_with("i")) {
      rest = rest.substr(end - rest.begin());
      return node;
    }
    node.word =
        rest.take_while([](char c) { return llvm::isAlnum(c) || StringRef("%$#._").contains(c); });
    if (node.word.empty())
      fail("a number or a name");
    rest = rest.substr(node.word.size());
    if (node.word == "inf")
      return {"", {}, INFINITY};
    if (llvm::is_contained(kFunctions, node.word))
      node.operands = {node.word == "not" ? binary(2) : primary()};
    else if (take("["))
      node.operands = list("]");
    return node;
  }

  StringRef text, rest;
  int depth = 0;
};

void checkNames(const Node &node, const Source &source) {
  if (node.word.size() > 1 && node.word[0] == '%' && !source.hasName(node.word))
    throw Error(Code::UnknownName, concat("no kernel of this call has a value '", node.word, "'"));
  if ((llvm::isAlpha(node.word[0]) || node.word[0] == '$') &&
      !llvm::is_contained(kNames, node.word) && !llvm::is_contained(kFunctions, node.word))
    throw Error(Code::UnknownName, concat("a condition knows no '", node.word,
                                          "'; it has %values, ", join(kNames, ", ")));
  for (const Node &operand : node.operands)
    checkNames(operand, source);
}

/// Any of these numbers. Nothing while the thread is not known.
using Numbers = std::optional<std::vector<double>>;

double apply(StringRef word, double x, double y) {
  if (word == "+" || word == "-")
    return word == "+" ? x + y : x - y;
  if (word == "*" || word == "/" || word == "%")
    return word == "*" ? x * y : word == "/" ? x / y : std::fmod(x, y);
  if (word == "abs" || word.starts_with("is"))
    return word == "abs" ? std::abs(x) : word == "isnan" ? std::isnan(x) : std::isinf(x);
  return word == "!=" ? x != y
                      : (word.contains('=') && x == y) || (word[0] == '<' && x < y) ||
                            (word[0] == '>' && x > y);
}

struct Evaluator {
  std::optional<bool> truth(const Node &node) const {
    Numbers all = evaluate(node);
    return all ? std::optional(llvm::any_of(*all, [](double each) { return each != 0; }))
               : std::nullopt;
  }

  Numbers named(StringRef word) const {
    auto [name, axis] = word.split('.');
    if (name == "block")
      return {{double(block[axis.empty() ? 0 : axis[0] - 'x'])}};
    if (!view)
      return std::nullopt;
    int64_t thread = view->thread - view->firstThread();
    const Extent3 &size = view->trace.blockSize;
    return {{double(name == "iteration" ? view->iteration()
                    : name == "warp"    ? thread / view->trace.lanes
                    : name == "lane"    ? thread % view->trace.lanes
                    : axis == "x"       ? thread % size[0]
                    : axis == "y"       ? thread / size[0] % size[1]
                    : axis == "z"       ? thread / size[0] / size[1]
                                        : thread)}};
  }

  Numbers elements(const Node &node) const {
    if (!view)
      return std::nullopt;
    Value value = lookUp(node.word);
    std::vector<double> all;
    auto add = [&](const Coordinates &element) {
      if (std::optional<Number> number = view->read(value, element))
        all.push_back(number->real());
      return false;
    };
    Coordinates element;
    for (const Node &index : node.operands) {
      Numbers at = evaluate(index);
      element.push_back(at->size() == 1 && std::abs(at->front()) < 1e18 ? at->front() : -1);
    }
    // Each thread looks at its own part of a tile, so that the one that is found holds the element.
    if (value && element.empty())
      anyElement(view->shapeOf(value), [&](const Coordinates &each) {
        return view->holderOf(value, each) == view->thread && add(each);
      });
    else if (value)
      add(element);
    return all;
  }

  Numbers evaluate(const Node &node) const {
    StringRef word = node.word;
    if (word.empty())
      return {{node.number}};
    if (word.size() > 1 && word[0] == '%')
      return elements(node);
    if (node.operands.empty())
      return named(word);
    const Node &left = node.operands.front(), &right = node.operands.back();
    if (word == "not")
      return truth(left) ? Numbers({double(!*truth(left))}) : std::nullopt;
    if (word == "&&" || word == "||") {
      bool decisive = word == "||";
      std::optional<bool> first = truth(left), second = first == decisive ? first : truth(right);
      return second == decisive || (first && second) ? Numbers({double(*second)}) : std::nullopt;
    }
    if (right.word == "," && (word == "==" || word == "!=")) {
      Node all{"", {}, 1};
      for (size_t axis = 0; axis < std::min<size_t>(right.operands.size(), 3); ++axis)
        all = {"&&", {all, {"==", {{left.word + "." + "xyz"[axis]}, right.operands[axis]}}}};
      return evaluate(word == "==" ? all : Node{"not", {all}});
    }
    Numbers x = evaluate(left), y = &left == &right ? x : evaluate(right);
    if (!x || !y)
      return std::nullopt;
    std::vector<double> all(x->empty() || y->empty() ? 0 : std::max(x->size(), y->size()));
    for (auto [each, result] : llvm::enumerate(all))
      result = apply(word, (*x)[each % x->size()], (*y)[each % y->size()]);
    return all;
  }

  Extent3 block;
  const View *view = nullptr;
  function_ref<Value(const std::string &)> lookUp = nullptr;
};

} // namespace

ElementName ElementName::parse(std::string_view text) {
  Node node = Parser(text).whole();
  ElementName element{node.word};
  bool isPlain = node.word.size() > 1 && (node.word[0] == '%' || node.word[0] == '$');
  for (const Node &index : node.operands) {
    isPlain &=
        index.word.empty() && index.number < 1e18 && index.number == std::floor(index.number);
    element.indices.push_back(isPlain ? index.number : 0);
  }
  if (!isPlain)
    throw Error(Code::Syntax, concat("'", text, "' is no element, such as %x[1, 2]"));
  return element;
}

Condition::Condition(std::string_view text, const Source &source)
    : root(std::make_shared<Node>(StringRef(text).trim().empty() ? Node{"", {}, 1}
                                                                 : Parser(text).whole())) {
  checkNames(*root, source);
}

bool Condition::mayHoldIn(const Extent3 &block) const {
  return Evaluator{block}.truth(*root) != false;
}

bool Condition::holds(const View &view) const {
  auto lookUp = [&](const std::string &name) { return view.source.find(name, view.statement()); };
  return *Evaluator{view.trace.blocks[view.thread / view.trace.blockThreads()], &view, lookUp}
              .truth(*root);
}

} // namespace heddle::debugger
