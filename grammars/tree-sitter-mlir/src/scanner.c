// Looks ahead for what MLIR's own parser learns from each op's definition. A wrong guess costs
// little: the text is then read as part of the op before, with no error.

#include "tree_sitter/parser.h"

#include <string.h>

enum Token { END, REGION_START, UNCLOSED, EXPECTING_DICTIONARY };

typedef struct {
  /// The part after the last dot, cut short if it is long.
  char last[32];
  bool hasDot;
} Word;

static void advance(TSLexer *lexer) { lexer->advance(lexer, false); }

static bool take(TSLexer *lexer, int32_t character) {
  if (lexer->lookahead != character)
    return false;
  advance(lexer);
  return true;
}

static bool isOneOf(int32_t c, const char *set) { return c > 0 && c < 128 && strchr(set, c); }
static bool startsWord(int32_t c) { return ((c | 32) >= 'a' && (c | 32) <= 'z') || c == '_'; }
static bool continuesWord(int32_t c) { return startsWord(c) || isOneOf(c, "0123456789$."); }

/// Skips spaces and comments, and tells whether they held a line break.
static bool skipBlank(TSLexer *lexer) {
  bool newLine = false;
  for (;;) {
    if (isOneOf(lexer->lookahead, " \t\r\n")) {
      newLine |= lexer->lookahead == '\n';
      advance(lexer);
    } else if (take(lexer, '/') && lexer->lookahead == '/') {
      while (!lexer->eof(lexer) && lexer->lookahead != '\n')
        advance(lexer);
    } else {
      return newLine;
    }
  }
}

static Word readWord(TSLexer *lexer) {
  Word word = {{0}, false};
  for (size_t size = 0; continuesWord(lexer->lookahead); advance(lexer)) {
    if (lexer->lookahead == '.') {
      word.hasDot = true;
      size = 0;
    } else if (size + 1 < sizeof word.last) {
      word.last[size++] = (char)lexer->lookahead;
    }
    word.last[size] = 0;
  }
  return word;
}

static bool endsIn(const Word *word, const char *name) { return strcmp(word->last, name) == 0; }

static bool isTerminator(const Word *word) {
  return endsIn(word, "return") || endsIn(word, "yield") || endsIn(word, "terminator");
}

/// A name with a sigil, such as %x or ^bb1.
static void skipName(TSLexer *lexer) {
  do
    advance(lexer);
  while (continuesWord(lexer->lookahead) || lexer->lookahead == '-');
  skipBlank(lexer);
}

static void skipString(TSLexer *lexer) {
  advance(lexer);
  while (!lexer->eof(lexer) && lexer->lookahead != '\n' && !take(lexer, '"')) {
    take(lexer, '\\');
    advance(lexer);
  }
}

/// `"dialect.op"(`
static bool atGenericOp(TSLexer *lexer) {
  skipString(lexer);
  skipBlank(lexer);
  return lexer->lookahead == '(';
}

/// `%a, %b:2 = name`. In mid-line the name needs a dot, since `%i = max ...` continues a loop.
static bool atResults(TSLexer *lexer, bool needsDot) {
  do {
    skipBlank(lexer);
    if (lexer->lookahead != '%')
      return false;
    skipName(lexer);
    if (lexer->lookahead == ':')
      skipName(lexer);
  } while (take(lexer, ','));
  if (!take(lexer, '='))
    return false;
  skipBlank(lexer);
  if (lexer->lookahead == '"')
    return atGenericOp(lexer);
  return startsWord(lexer->lookahead) && (readWord(lexer).hasDot || !needsDot);
}

/// `^name(...):`, which a branch to that block lacks.
static bool atBlockLabel(TSLexer *lexer) {
  skipName(lexer);
  if (take(lexer, '('))
    for (int depth = 1; depth > 0 && !lexer->eof(lexer); advance(lexer))
      depth += (lexer->lookahead == '(') - (lexer->lookahead == ')');
  skipBlank(lexer);
  return lexer->lookahead == ':';
}

static bool atNextStatement(TSLexer *lexer, bool newLine) {
  switch (lexer->lookahead) {
  case '}':
    return true;
  case '%':
    return atResults(lexer, !newLine);
  case '"':
    return newLine && atGenericOp(lexer);
  case '^':
    return newLine && atBlockLabel(lexer);
  case '#':
  case '!':
    skipName(lexer);
    return newLine && lexer->lookahead == '=';
  default:
    if (!startsWord(lexer->lookahead))
      return lexer->eof(lexer);
    Word word = readWord(lexer);
    // Some ops may be written without their dialect.
    return word.hasDot || endsIn(&word, "return") ||
           (newLine && (isTerminator(&word) || endsIn(&word, "module") || endsIn(&word, "call") ||
                        endsIn(&word, "call_indirect")));
  }
}

/// What no bracket but a brace can hold.
static bool atEndOfBrackets(TSLexer *lexer, bool newLine) {
  return lexer->lookahead == '}' || lexer->eof(lexer) || (newLine && atResults(lexer, true));
}

/// After a `{`: whether ops follow, not the entries of a dictionary.
static bool atRegionBody(TSLexer *lexer) {
  bool newLine = skipBlank(lexer);
  if (isOneOf(lexer->lookahead, "}^") || lexer->eof(lexer))
    return true;
  if (lexer->lookahead == '%')
    return newLine || atResults(lexer, false);
  if (lexer->lookahead == '"')
    return atGenericOp(lexer);
  if (!startsWord(lexer->lookahead))
    return false;
  Word word = readWord(lexer);
  skipBlank(lexer);
  // One word could be either: {gpu.container_module}, but { gpu.return }.
  if (lexer->lookahead == '}')
    return isTerminator(&word) || (newLine && word.hasDot);
  return !isOneOf(lexer->lookahead, "=,");
}

bool tree_sitter_mlir_external_scanner_scan(void *state, TSLexer *lexer, const bool *valid) {
  (void)state;
  // END is empty, and sticks to the op's last token, so comments after it stay outside.
  lexer->mark_end(lexer);
  lexer->result_symbol = END;
  bool newLine = false;
  for (; isOneOf(lexer->lookahead, " \t\r\n"); lexer->advance(lexer, true))
    newLine |= lexer->lookahead == '\n';

  bool afterComment = lexer->lookahead == '/';
  newLine |= skipBlank(lexer);
  if (valid[UNCLOSED] && !valid[END] && lexer->lookahead != '{') {
    lexer->result_symbol = UNCLOSED;
    return atEndOfBrackets(lexer, newLine);
  }
  if (!take(lexer, '{'))
    return valid[END] && atNextStatement(lexer, newLine);
  if (take(lexer, '-'))
    return valid[END] && lexer->lookahead == '#';
  if (afterComment || !valid[REGION_START] || valid[EXPECTING_DICTIONARY])
    return false;
  lexer->mark_end(lexer);
  lexer->result_symbol = REGION_START;
  return atRegionBody(lexer);
}

// The scanner has no state.

void *tree_sitter_mlir_external_scanner_create(void) { return NULL; }
void tree_sitter_mlir_external_scanner_destroy(void *state) { (void)state; }

unsigned tree_sitter_mlir_external_scanner_serialize(void *state, char *buffer) {
  (void)state, (void)buffer;
  return 0;
}

void tree_sitter_mlir_external_scanner_deserialize(void *state, const char *buffer, unsigned size) {
  (void)state, (void)buffer, (void)size;
}
