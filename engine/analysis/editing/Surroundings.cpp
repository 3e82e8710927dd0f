#include "analysis/editing/Surroundings.h"

#include "dialects/Diagnostics.h"
#include "strings/Text.h"
#include "workarounds/Guarded.h"

#include "mlir/AsmParser/AsmParser.h"
#include "mlir/AsmParser/CodeComplete.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace heddle {
namespace {

class KeywordListener : public AsmParserCodeCompleteContext {
public:
  explicit KeywordListener(const char *place)
      : AsmParserCodeCompleteContext(SMLoc::getFromPointer(place)) {}

  void completeExpectedTokens(ArrayRef<StringRef> tokens, bool) override {
    for (StringRef token : tokens)
      if (!token.empty() && llvm::isAlpha(token[0]))
        keywords.push_back(token.str());
  }
  void completeDialectName(StringRef) override {}
  void completeOperationName(StringRef) override {}
  void appendSSAValueCompletion(StringRef, std::string) override {}
  void appendBlockCompletion(StringRef) override {}
  void completeAttribute(const llvm::StringMap<Attribute> &) override {}
  void completeDialectAttributeOrAlias(const llvm::StringMap<Attribute> &) override {}
  void completeType(const llvm::StringMap<Type> &) override {}
  void completeDialectTypeOrAlias(const llvm::StringMap<Type> &) override {}

  std::vector<std::string> keywords;
};

} // namespace

std::vector<int> openBracketsAfter(const Syntax &syntax, int last) {
  std::vector<int> open;
  syntax.forOwnTokens(syntax.statements[syntax.owners[last]], [&](int index) {
    const Token &token = syntax.tokens[index];
    if (index > last || (token.isAnyOf("<>") && syntax.text.substr(token.end).starts_with('=')))
      return;
    if (token.isAnyOf("([{<"))
      open.push_back(index);
    else if (token.isAnyOf(")]}>") && !open.empty())
      open.pop_back();
  });
  return open;
}

const ReferenceEntry *referenceOfOp(const Syntax &syntax, const Statement &statement) {
  for (std::string_view dialect : {"", "func.", "builtin."})
    if (const ReferenceEntry *entry =
            lookUpReference(ItemKind::Op, concat(dialect, syntax.opName(statement))))
      return entry;
  return nullptr;
}

std::vector<std::string> expectedKeywords(const Unit &unit, const Statement &statement,
                                          uint32_t offset, MLIRContext &context) {
  if (unit.mentions->tooDeep)
    return {};
  uint32_t begin = unit.syntax().tokens[statement.first].begin;
  std::string text =
      concat(unit.aliasPrelude(), "\n", unit.text.substr(begin, offset - begin), " ");
  llvm::SourceMgr sources;
  sources.AddNewSourceBuffer(llvm::MemoryBuffer::getMemBuffer(text, "fragment"), {});
  KeywordListener listener(&text.back());
  DiagnosticCollector ignored(&context, Code::Syntax);
  Block block;
  runGuarded([&] {
    return parseAsmSourceFile(sources, &block, {&context, /*verifyAfterParse=*/false}, nullptr,
                              &listener);
  });
  return std::move(listener.keywords);
}

} // namespace heddle
