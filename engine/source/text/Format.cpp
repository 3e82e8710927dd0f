#include "source/text/Format.h"

#include "source/text/Mentions.h"
#include "source/text/Syntax.h"
#include "source/units/Outline.h"
#include "strings/Text.h"

#include "llvm/ADT/StringExtras.h"

using llvm::StringRef;

namespace heddle {
namespace {

/// FileCheck's directives are aligned among themselves, not with the code.
bool isDirective(StringRef comment) {
  StringRef rest = comment.drop_front(2).ltrim();
  StringRef word = rest.take_while(
      [](char c) { return llvm::isUpper(c) || llvm::isDigit(c) || c == '-' || c == '_'; });
  return word.starts_with("CHECK") || (word == "RUN" && rest.starts_with("RUN:")) ||
         (word.contains('-') && rest.drop_front(word.size()).starts_with(":")) ||
         comment.starts_with("// -----");
}

class Formatter {
public:
  Formatter(const Syntax &syntax, std::string_view unit, std::string_view lineEnd, bool keepBlanks,
            std::string &out)
      : syntax(syntax), unit(unit), lineEnd(lineEnd), keepBlanks(keepBlanks), out(out),
        depths(syntax.statements.size()) {
    for (size_t index = 0; index < depths.size(); ++index)
      if (int parent = syntax.parentOf(index); parent != kNone)
        depths[index] = depths[parent] + 1;
  }

  void write() {
    for (size_t token = 0; token < syntax.tokens.size(); ++token) {
      uint32_t begin = token ? syntax.tokens[token - 1].end : 0;
      StringRef gap = StringRef(syntax.text).slice(begin, syntax.tokens[token].begin);
      if (syntax.tokens[token].startsLine || syntax.tokens[token].is(TokenKind::End))
        writeLineBreaks(gap, token);
      else
        out += spaceBefore(token, gap);
      out += syntax.spelling(token);
      trackAngles(token);
    }
  }

private:
  std::string levels(int depth) const {
    std::string indent;
    for (int level = 0; level < depth; ++level)
      indent += unit;
    return indent;
  }

  bool closesRegion(int token) const {
    return llvm::any_of(syntax.statements[syntax.owners[token]].regions,
                        [&](int region) { return syntax.regions[region].close == token; });
  }

  std::string indentOf(int token) const {
    int owner = syntax.owners[token];
    if (owner == kNone)
      return "";
    const Statement &statement = syntax.statements[owner];
    if (token == statement.first)
      return levels(depths[owner] - (statement.kind == Statement::Label));
    if (closesRegion(token))
      return levels(depths[owner]);
    int extra = indentAt(syntax.text, syntax.tokens[token].begin) -
                indentAt(syntax.text, syntax.tokens[statement.first].begin);
    // Indenting a line that was level with its statement could change how the two are told apart.
    return levels(depths[owner]) + std::string(std::max(extra, 0), ' ');
  }

  void writeLineBreaks(StringRef gap, int token) {
    bool atEnd = syntax.tokens[token].is(TokenKind::End);
    std::string indent = indentOf(token), commentIndent = indent;
    if (!atEnd && closesRegion(token))
      commentIndent += unit;
    llvm::SmallVector<StringRef> lines;
    gap.split(lines, '\n');
    int blanks = 0;
    auto writeBlanks = [&] {
      for (int i = keepBlanks ? blanks : std::min(blanks, out.empty() ? 0 : 1); i > 0; --i)
        out += lineEnd;
      blanks = 0;
    };
    for (auto [number, line] : llvm::enumerate(lines)) {
      StringRef comment = line.substr(line.find("//")).rtrim();
      StringRef space = line.take_front(line.find("//"));
      if (number == 0 && token > 0) {
        if (!comment.empty())
          out.append(std::max<size_t>(space.count(' '), 1), ' ').append(comment);
        out += lineEnd;
      } else if (!comment.empty()) {
        writeBlanks();
        out.append(isDirective(comment) ? std::string(space.count(' '), ' ') : commentIndent);
        out.append(comment).append(lineEnd);
      } else if (number + 1 < lines.size()) {
        ++blanks;
      }
    }
    writeBlanks();
    out += indent;
  }

  StringRef spaceBefore(int index, StringRef gap) const {
    const Token &left = syntax.tokens[index - 1], &right = syntax.tokens[index];
    if (openAngles > 0 && gap.find_first_not_of(" \t") == StringRef::npos)
      return gap;
    if (openAngles > 0)
      return " ";
    if (right.isAnyOf(",)]") || left.isAnyOf("(["))
      return "";
    if (left.is(',') || left.is('=') || right.is('=') || left.is(TokenKind::Arrow) ||
        right.is(TokenKind::Arrow))
      return " ";
    bool isTight = right.is(':') || right.is(TokenKind::Number) || right.is(TokenKind::Symbol);
    if (left.is(':') && !isTight)
      return " ";
    const Statement &statement = syntax.statements[syntax.owners[index]];
    if (right.is('{') && llvm::any_of(statement.regions, [&](int region) {
          return syntax.regions[region].open == index;
        }))
      return " ";
    return gap.empty() ? "" : " ";
  }

  void trackAngles(int index) {
    const Token &token = syntax.tokens[index];
    int owner = syntax.owners[index];
    if (owner != kNone && syntax.statements[owner].first == index)
      openAngles = 0;
    if (token.isAnyOf("<>") && !(syntax.tokens[index + 1].is('=') && openAngles > 0))
      openAngles = std::max(0, openAngles + (token.is('<') ? 1 : -1));
  }

  const Syntax &syntax;
  std::string_view unit, lineEnd;
  bool keepBlanks;
  std::string &out;
  std::vector<int> depths;
  int openAngles = 0;
};

} // namespace

std::string formatSource(std::string_view text, const std::string &file, std::string_view indent) {
  size_t firstEnd = text.find('\n');
  bool isWindows = firstEnd != std::string_view::npos && firstEnd > 0 && text[firstEnd - 1] == '\r';
  // `expected-error @+2` and FileCheck's @LINE count lines.
  bool keepBlanks = StringRef(text).contains("@+") || StringRef(text).contains("@-") ||
                    StringRef(text).contains("@LINE");
  std::string out;
  for (const TextChunk &chunk : splitChunks(text)) {
    Syntax syntax(text.substr(chunk.span.begin, chunk.span.end - chunk.span.begin));
    auto refuse = [&](Code code, const std::string &why, uint32_t offset) {
      Lines lines(text);
      offset += chunk.span.begin;
      throw Error(code, "cannot format: " + why,
                  {file, lines.positionOf(offset), lines.positionOf(offset + 1)});
    };
    if (std::optional<Span> deep = findMentions(syntax.text).tooDeep)
      refuse(Code::InputLimit, concat("brackets are nested more than ", kNestingLimit, " deep"),
             deep->begin);
    for (int stray : syntax.strays)
      refuse(Code::Syntax, "this '}' closes nothing", syntax.tokens[stray].begin);
    for (const TextRegion &region : syntax.regions)
      if (!region.closed)
        refuse(Code::Syntax, "this '{' is never closed", syntax.tokens[region.open].begin);
    Formatter(syntax, indent, isWindows ? "\r\n" : "\n", keepBlanks, out).write();
  }
  while (out.ends_with("\n\n") || out.ends_with("\n\r\n"))
    out.resize(out.size() - (isWindows ? 2 : 1));
  return out;
}

} // namespace heddle
