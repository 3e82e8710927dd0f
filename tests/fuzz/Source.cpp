// The front end: decoding, splitting, recovery, linking and formatting.
#include "FuzzContext.h"
#include "Fuzzer.h"

#include "source/SourceFile.h"
#include "source/text/Encoding.h"
#include "source/text/Expectations.h"
#include "source/text/Format.h"

using namespace heddle;

namespace {

std::vector<std::string_view> tokensOf(std::string_view text) {
  std::vector<std::string_view> tokens;
  Lexer lexer(text);
  for (Token token = lexer.next(); !token.is(TokenKind::End); token = lexer.next())
    tokens.push_back(lexer.spelling(token));
  return tokens;
}

void analyse(const std::string &text) {
  SourceFile file(fuzzContext(), "file");
  file.update(text);
  Diagnostics fresh = file.diagnostics();
  if (text.size() % 4 == 0) {
    file.update(text.substr(0, text.size() / 3) + text.substr(text.size() / 2));
    file.update(text);
    require(file.diagnostics() == fresh, "diagnostics depend on the text, not on the edits");
  }
  applyExpectations(file.text(), file.lines(), file.name(), fresh);
}

} // namespace

static void fuzz(std::string_view input) {
  try {
    std::string text = decodeSource(input, "file");
    analyse(text);
    std::string formatted = formatSource(text, "file", "  ");
    require(tokensOf(formatted) == tokensOf(text), "formatting keeps every token");
  } catch (const Error &error) {
    require(error.diagnostics().front().code != Code::Internal, "bad input is no internal error");
  }
}
