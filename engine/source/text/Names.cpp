// Links each use of a value or block name to its definition, from the text alone, so that it also
// works in ops that do not parse. MLIR forbids shadowing, so a name in the head of an op with
// regions, if it is not visible there already, is an argument of those regions.
#include "source/text/Syntax.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/StringRef.h"

namespace heddle {
namespace {

class Resolver {
public:
  explicit Resolver(Syntax &syntax) : syntax(syntax) {}

  void resolveRegion(const TextRegion &region) {
    size_t outerNames = shadowed.size(), outerUses = pending.size();
    for (int index : region.statements)
      resolveStatement(syntax.statements[index]);
    // Blocks, and the values of blocks further down, are used before their definitions.
    auto settled = [&](int token) {
      int definition = visible.lookup_or(name(token), kNone);
      if (definition > region.open)
        syntax.definitions[token] = definition;
      return definition > region.open || syntax.tokens[token].is(TokenKind::Block);
    };
    pending.erase(std::remove_if(pending.begin() + outerUses, pending.end(), settled),
                  pending.end());
    forgetFrom(outerNames);
  }

private:
  llvm::StringRef name(int token) const { return syntax.spelling(token); }

  void define(int token) {
    int &entry = visible.try_emplace(name(token), kNone).first->second;
    shadowed.emplace_back(name(token), entry);
    entry = syntax.definitions[token] = token;
  }

  void forgetFrom(size_t count) {
    for (; shadowed.size() > count; shadowed.pop_back())
      visible[shadowed.back().first] = shadowed.back().second;
  }

  void use(int token) {
    if (syntax.tokens[token].is(TokenKind::Value))
      syntax.definitions[token] = visible.lookup_or(name(token), kNone);
    if (syntax.definitions[token] == kNone)
      pending.push_back(token);
  }

  bool isName(int token) const {
    return syntax.tokens[token].is(TokenKind::Value) || syntax.tokens[token].is(TokenKind::Block);
  }

  void resolveStatement(const Statement &statement) {
    int afterResults = statement.first;
    if (statement.kind == Statement::Label)
      afterResults = statement.end;
    else if (syntax.tokens[statement.first].is(TokenKind::Value))
      while (afterResults < statement.end && afterResults != statement.name &&
             !syntax.tokens[afterResults].is('='))
        ++afterResults;

    size_t outerNames = shadowed.size();
    bool isFunction = syntax.definedSymbol(statement) != kNone;
    int token = afterResults;
    for (int index : statement.regions) {
      const TextRegion &region = syntax.regions[index];
      for (; token < region.open; ++token) {
        if (syntax.tokens[token].is(TokenKind::Value) &&
            (isFunction || syntax.tokens[token + 1].is('=') ||
             (visible.lookup_or(name(token), kNone) == kNone && !syntax.tokens[token - 1].is('='))))
          define(token);
        else if (isName(token))
          use(token);
      }
      resolveRegion(region);
      token = region.close;
    }
    forgetFrom(outerNames);
    for (; token < statement.end; ++token)
      if (isName(token))
        use(token);
    for (token = statement.first; token < afterResults; ++token)
      if (isName(token))
        define(token);
  }

  Syntax &syntax;
  llvm::DenseMap<llvm::StringRef, int> visible;
  /// What each definition replaced in `visible`.
  std::vector<std::pair<llvm::StringRef, int>> shadowed;
  std::vector<int> pending;
};

} // namespace

void Syntax::resolveNames() {
  definitions.assign(tokens.size(), kNone);
  Resolver(*this).resolveRegion(regions[0]);
}

} // namespace heddle
