// Finds the ends of lines, and the extent of each MLIR definition.

#include "tree_sitter/parser.h"

#include <string.h>

enum Token { MLIR, LINE_END };

static void advance(TSLexer *lexer) { lexer->advance(lexer, false); }
static bool isOneOf(int32_t c, const char *set) { return c > 0 && c < 128 && strchr(set, c); }
static bool startsName(int32_t c) { return ((c | 32) >= 'a' && (c | 32) <= 'z') || c == '_'; }
static bool atLineEnd(TSLexer *lexer) { return lexer->eof(lexer) || lexer->lookahead == '\n'; }

/// Reads on into the definition, if the line starts with an alias, `module` or an op with a dot.
static bool startsDefinition(TSLexer *lexer) {
  if (isOneOf(lexer->lookahead, "#!")) {
    advance(lexer);
    return lexer->lookahead != '!';
  }
  bool isQuoted = lexer->lookahead == '"';
  if (isQuoted)
    advance(lexer);
  if (!startsName(lexer->lookahead))
    return false;
  const char *keyword = "module";
  bool hasDot = false;
  for (; startsName(lexer->lookahead) || isOneOf(lexer->lookahead, "0123456789$.");
       advance(lexer)) {
    hasDot |= lexer->lookahead == '.';
    keyword = keyword && *keyword == lexer->lookahead ? keyword + 1 : NULL;
  }
  if (isQuoted) {
    advance(lexer);
    return lexer->lookahead == '(';
  }
  while (lexer->lookahead == ' ')
    advance(lexer);
  return (hasDot || (keyword && !*keyword)) &&
         (startsName(lexer->lookahead) || isOneOf(lexer->lookahead, "@{"));
}

/// Returns how many more brackets the line opens than it closes.
static int skipLine(TSLexer *lexer) {
  int depth = 0;
  bool inString = false, inComment = false;
  for (int32_t last = 0; !atLineEnd(lexer); advance(lexer)) {
    int32_t c = lexer->lookahead;
    inComment |= !inString && c == '/' && last == '/';
    inString ^= !inComment && c == '"' && last != '\\';
    if (!inString && !inComment && c != '=') {
      depth += isOneOf(c, "([{<") - (isOneOf(c, ")]}") || (c == '>' && last != '-'));
    } else if (!inString && !inComment) {
      // That was <= or >=, not a bracket.
      depth += (last == '>') - (last == '<');
    }
    last = c == '\\' && last == '\\' ? 0 : c;
  }
  return depth;
}

bool tree_sitter_heddle_external_scanner_scan(void *state, TSLexer *lexer, const bool *valid) {
  (void)state;
  // Both are valid only while the parser recovers from an error.
  bool wantsMlir = valid[MLIR] && !valid[LINE_END];
  while (isOneOf(lexer->lookahead, wantsMlir ? " \t\r\n" : " \t\r"))
    lexer->advance(lexer, true);
  if (!wantsMlir) {
    lexer->result_symbol = LINE_END;
    return valid[LINE_END] && atLineEnd(lexer);
  }
  if (!startsDefinition(lexer))
    return false;
  lexer->result_symbol = MLIR;
  for (int depth = 0;;) {
    depth += skipLine(lexer);
    lexer->mark_end(lexer);
    while (isOneOf(lexer->lookahead, " \t\r\n"))
      advance(lexer);
    if (lexer->eof(lexer) || (depth <= 0 && lexer->lookahead != '{'))
      return true;
  }
}

// The scanner has no state.

void *tree_sitter_heddle_external_scanner_create(void) { return NULL; }
void tree_sitter_heddle_external_scanner_destroy(void *state) { (void)state; }

unsigned tree_sitter_heddle_external_scanner_serialize(void *state, char *buffer) {
  (void)state, (void)buffer;
  return 0;
}

void tree_sitter_heddle_external_scanner_deserialize(void *state, const char *buffer,
                                                     unsigned size) {
  (void)state, (void)buffer, (void)size;
}
