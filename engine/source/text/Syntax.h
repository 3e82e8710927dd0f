// The shape of MLIR text, found without knowing any dialect: statements, regions and names.
//
// Each op has its own grammar, so only MLIR's parser can tell exactly where one ends. But people
// and printers start each op on a new line, and such a line is easy to tell from a continuation:
//
//     %sum = scf.for %i = %lo to %hi step %one      a statement; defines %sum, and %i inside
//         iter_args(%a = %zero) -> f32 {            a continuation, then a region
//       scf.yield %a : f32                          a statement in that region
//     } {tile.stages = 2}                           a dictionary, so still the first statement
//
// Two ops on one line count as one statement. That can cost precision in recovering from an error,
// never correctness, because what is valid is always decided by MLIR.
#pragma once

#include "source/text/Lexer.h"

#include <vector>

namespace heddle {

/// No token, statement or region.
inline constexpr int kNone = -1;

/// Brackets and aliases may nest this deep. MLIR's parser recurses without a limit of its own.
inline constexpr int kNestingLimit = 512;

struct Statement {
  enum Kind : uint8_t { Op, Label, Alias };

  Kind kind = Op;
  /// Its tokens, those of its regions included, are [first, end).
  int first = 0, end = 0;
  /// The token after the results: the op's name, if the text is right.
  int name = kNone;
  /// The region that it is in. Region 0 is the whole text.
  int parent = 0;
  int previous = kNone;
  std::vector<int> regions;
};

struct TextRegion {
  int owner = kNone;
  /// The token `{`, and the token after the last one inside, which is the `}` if it is closed.
  int open = kNone, close = 0;
  bool closed = true;
  std::vector<int> statements;
};

class Syntax {
public:
  enum Depth : uint8_t {
    Full,
    /// Enters modules only. The tokens in other regions are left out, and so are the names.
    Outline,
  };

  /// Borrows the text.
  explicit Syntax(std::string_view text, Depth depth = Full);

  std::string_view text;
  /// The last is End.
  std::vector<Token> tokens;
  /// In the order of their first tokens.
  std::vector<Statement> statements;
  std::vector<TextRegion> regions;
  /// The tokens `}` that close nothing.
  std::vector<int> strays;
  /// For each token, the innermost statement that holds it.
  std::vector<int> owners;
  /// For each Value and Block token, the token that defines the name, which may be itself.
  std::vector<int> definitions;

  std::string_view spelling(int token) const {
    return text.substr(tokens[token].begin, tokens[token].end - tokens[token].begin);
  }
  std::string_view spelling(const Statement &statement) const {
    uint32_t begin = tokens[statement.first].begin;
    return text.substr(begin, tokens[statement.end - 1].end - begin);
  }
  /// Without quotes. Empty if the statement is no op.
  std::string_view opName(const Statement &statement) const;
  /// The `@name` of a statement that is written like a function or a module.
  int definedSymbol(const Statement &statement) const;
  int parentOf(int statement) const { return regions[statements[statement].parent].owner; }

  /// The last token that starts at or before `offset`.
  int tokenBefore(uint32_t offset) const;
  /// The token that a cursor at `offset` touches. A name wins over punctuation.
  int tokenAt(uint32_t offset) const;
  /// The token that closes the bracket `open`, within its statement.
  int closerOf(int open) const;
  /// The innermost region around `offset`.
  int regionAt(uint32_t offset) const;

  /// Calls `visit` with each token of the statement that is outside its regions.
  template <typename Visit>
  void forOwnTokens(const Statement &statement, Visit &&visit) const {
    int token = statement.first;
    for (int index : statement.regions) {
      for (; token < regions[index].open; ++token)
        visit(token);
      token = regions[index].close + regions[index].closed;
    }
    for (; token < statement.end; ++token)
      visit(token);
  }

private:
  void resolveNames();
};

} // namespace heddle
