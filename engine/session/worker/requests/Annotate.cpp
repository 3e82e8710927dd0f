// A program as a listing, with some ops underlined.

#include "dialects/Diagnostics.h"
#include "session/protocol/ModuleRequests.h"
#include "session/worker/Activity.h"
#include "session/worker/Handler.h"
#include "session/worker/Programs.h"
#include "source/text/Lexer.h"
#include "strings/Text.h"

#include "mlir/IR/AsmState.h"

using namespace mlir;

namespace heddle {
namespace {

/// The notes of the marked ops, by the line of the listing that they start on, counted from 1.
using Notes = std::map<int64_t, std::vector<std::string>>;

void visitWithPaths(Operation *op, const std::string &path,
                    function_ref<void(Operation *, const std::string &)> visit) {
  int number = 0;
  for (Region &region : op->getRegions())
    for (Operation &inner : region.getOps()) {
      std::string innerPath = concat(path, path.empty() ? "" : ".", number++);
      visit(&inner, innerPath);
      visitWithPaths(&inner, innerPath, visit);
    }
}

Notes placeMarks(Operation *root, ArrayRef<request::Annotate::Mark> marks,
                 const AsmState::LocationMap &printedAt) {
  Notes notes;
  for (const auto &[name, path, note, line] : marks) {
    bool isFound = false;
    visitWithPaths(root, "", [&](Operation *op, const std::string &own) {
      if ((!name.empty() && op->getName().getStringRef() != name) ||
          (!path.empty() && own != path) ||
          (line && sourceRange(op->getLoc()).begin.line != line) || !printedAt.contains(op))
        return;
      isFound = true;
      std::vector<std::string> &here = notes[printedAt.lookup(op).first];
      if (!note.empty())
        here.push_back(note);
    });
    if (!isFound)
      throw Error(Code::UnknownName, concat("there is no ", name.empty() ? "op" : name,
                                            line ? concat(" from line ", line) : "",
                                            path.empty() ? "" : " at " + path, " to mark"));
  }
  return notes;
}

std::string painted(std::string_view text, const char *colour) {
  return colour ? concat("\033[", colour, "m", text, "\033[0m") : std::string(text);
}

const char *colourOf(TokenKind kind, std::string_view spelling) {
  switch (kind) {
  case TokenKind::String:
    return "32";
  case TokenKind::Symbol:
  case TokenKind::Block:
    return "33";
  case TokenKind::Word:
    return spelling.find('.') == std::string_view::npos ? nullptr : "34";
  case TokenKind::Number:
    return "35";
  case TokenKind::Attribute:
  case TokenKind::Type:
    return "36";
  default:
    return nullptr;
  }
}

std::string coloured(std::string_view line) {
  std::string text;
  Lexer lexer(line);
  uint32_t done = 0;
  for (Token token = lexer.next(); !token.is(TokenKind::End); token = lexer.next()) {
    text += line.substr(done, token.begin - done);
    text += painted(lexer.spelling(token), colourOf(token.kind, lexer.spelling(token)));
    done = token.end;
  }
  return text += line.substr(done);
}

std::string layOut(StringRef text, const Notes &notes, const request::Annotate &options) {
  SmallVector<StringRef> lines;
  text.rtrim().split(lines, '\n');
  bool hasColour = options.colour;
  int64_t context = options.context, indent = options.indent;
  size_t digits = options.lineNumbers ? std::to_string(lines.size()).size() : 0;
  auto margin = [&](const std::string &number) {
    if (!digits)
      return std::string();
    return painted(std::string(digits - number.size(), ' ') + number + " | ",
                   hasColour ? "2" : nullptr);
  };

  std::string listing;
  bool isSkipping = false;
  for (auto [index, line] : llvm::enumerate(lines)) {
    int64_t number = index + 1;
    auto near = notes.lower_bound(number - context);
    bool isFar = context >= 0 && (near == notes.end() || near->first > number + context);
    if (isFar && !isSkipping)
      listing += margin("") + "...\n";
    isSkipping = isFar;
    if (isFar)
      continue;
    StringRef code = line.ltrim(' ');
    std::string space((line.size() - code.size()) / 2 * indent, ' ');
    listing +=
        margin(std::to_string(number)) + space + (hasColour ? coloured(code) : code.str()) + "\n";
    if (auto marked = notes.find(number); marked != notes.end()) {
      std::string underline = std::string(code.size(), '^') + (marked->second.empty() ? "" : " ") +
                              join(marked->second, "; ");
      listing += margin("") + space + painted(underline, hasColour ? "1;31" : nullptr) + "\n";
    }
  }
  return listing;
}

const Handler annotate([](const request::Annotate &request) {
  LoadedProgram program = loadProgram(request.program);
  const std::string &name = request.symbol;
  Operation *root = name.empty() ? *program.module : &findSymbol(*program.module, name);
  OpPrintingFlags flags;
  flags.enableDebugInfo(request.locations).printGenericOpForm(request.generic);
  if (!name.empty())
    flags.useLocalScope();

  Activity activity("the printer");
  AsmState::LocationMap printedAt;
  AsmState state(root, flags, &printedAt);
  std::string text;
  llvm::raw_string_ostream stream(text);
  root->print(stream, state);
  return layOut(text, placeMarks(root, request.marks, printedAt), request);
});

} // namespace
} // namespace heddle
