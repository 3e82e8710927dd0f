#include "session/worker/debugger/Source.h"

#include "dialects/Diagnostics.h"
#include "dialects/observe/Observe.h"
#include "source/text/Lines.h"
#include "strings/Text.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

using namespace mlir;

namespace heddle::debugger {
namespace {

bool isInName(char c) { return llvm::isAlnum(c) || StringRef("_$.-%").contains(c); }

/// `%a, %b:2 = ` gives %a, %b#0 and %b#1. The text ends where the op's name begins.
std::vector<std::string> resultsNamedBy(StringRef text) {
  std::vector<std::string> names;
  for (char separator = '='; (text = text.rtrim()).consume_back(StringRef(&separator, 1));
       separator = ',') {
    text = text.rtrim();
    size_t start = text.rfind('%');
    auto [name, count] = text.substr(start).split(':');
    unsigned results = 1;
    if (start == StringRef::npos || !llvm::all_of(name, isInName) ||
        (!count.empty() && count.getAsInteger(10, results)))
      break;
    while (results--)
      names.insert(names.begin(), count.empty() ? name.str() : concat(name.str(), "#", results));
    text = text.take_front(start);
  }
  return names;
}

LocationAttr innermost(Location location) {
  auto call = dyn_cast<CallSiteLoc>(location);
  return call ? innermost(call.getCallee()) : LocationAttr(location);
}

class Namer {
public:
  explicit Namer(const std::map<std::string, std::string> &texts) : texts(texts) {}

  /// Python's names are in the locations. MLIR's are read from the text.
  std::string nameOf(const observe::Subject::Name &name) {
    auto marker = dyn_cast_or_null<observe::NameOp>(name.from);
    auto result = dyn_cast<OpResult>(name.value);
    if (auto given = dyn_cast<NameLoc>(innermost(name.location)))
      return marker ? "%" + given.getName().str() : "";
    SourceRange site = sourceRange(name.location);
    auto text = texts.find(site.file);
    if (text == texts.end() || !site.begin.line)
      return "";
    size_t offset = lines.try_emplace(site.file, text->second).first->second.offsetOf(site.begin);
    StringRef before = StringRef(text->second).take_front(offset),
              rest = StringRef(text->second).substr(offset);
    if (rest.starts_with('%'))
      return marker || !result ? rest.take_while(isInName).str() : "";
    // Lowering gives the ops that it makes the location of the one that they came from.
    StringRef written = rest.ltrim('"').take_while(isInName);
    if (!marker && result && !result.getOwner()->getName().getStringRef().ends_with(written))
      return isa<ShapedType>(result.getType())
                 ? concat("%", result.getOwner()->getName().stripDialect().str(), ".", ++made)
                 : "";
    std::vector<std::string> results = resultsNamedBy(before);
    size_t number = marker ? marker.getResultNumber() : result ? result.getResultNumber() : 0;
    if (!marker && !result && results.size() != 1)
      return isa<ShapedType>(name.value.getType())
                 ? concat("%arg", cast<BlockArgument>(name.value).getArgNumber())
                 : "";
    return number < results.size() ? results[number] : "";
  }

private:
  const std::map<std::string, std::string> &texts;
  std::map<std::string, Lines> lines;
  int made = 0;
};

} // namespace

Frames framesOf(Location location) {
  if (auto named = dyn_cast<NameLoc>(location))
    return framesOf(named.getChildLoc());
  auto call = dyn_cast<CallSiteLoc>(location);
  if (!call)
    return {sourceRange(location)};
  Frames frames = framesOf(call.getCaller());
  llvm::append_range(frames, framesOf(call.getCallee()));
  return frames;
}

size_t commonDepth(const Frames &first, const Frames &second) {
  auto isSameLine = [](const SourceRange &x, const SourceRange &y) {
    return x.begin.line == y.begin.line && x.file == y.file;
  };
  return std::ranges::mismatch(first, second, isSameLine).in1 - first.begin();
}

Source::Source(const observe::Subject &subject, const std::map<std::string, std::string> &texts)
    : subject(subject) {
  for (Operation *op : subject.statements)
    framesByStatement.push_back(framesOf(op->getLoc()));
  Namer namer(texts);
  // Where a name has been kept for an argument of the kernel, it needs none made up.
  DenseSet<Value> renamed;
  for (const observe::Subject::Name &name : subject.names)
    if (isa_and_nonnull<observe::NameOp>(name.from) && framesOf(name.location).size() == 1 &&
        name.block->isEntryBlock() && isa<gpu::GPUFuncOp>(name.block->getParentOp()))
      renamed.insert(name.value);
  for (const observe::Subject::Name &name : subject.names)
    if (std::string text = namer.nameOf(name);
        !text.empty() &&
        (name.from || !renamed.contains(name.value) || !text.starts_with("%arg"))) {
      names.push_back({name, text, framesOf(name.location)});
      firstNames.try_emplace(name.value, text);
    }
}

bool Source::isVisible(int statement) const {
  Operation *own = op(statement);
  auto kernel = own->getParentOfType<gpu::GPUFuncOp>();
  bool isWritten = own->getLoc() != kernel.getLoc() || !isMemoryEffectFree(own);
  return frames(statement).back().begin.line && isWritten &&
         (!own->hasTrait<OpTrait::IsTerminator>() || isa<gpu::ReturnOp>(own));
}

std::optional<int> Source::numberOf(Value value) const {
  auto entry = subject.numbers.find(value);
  return entry == subject.numbers.end() ? std::nullopt : std::optional(entry->second);
}

bool Source::hasName(const std::string &name) const {
  return llvm::any_of(names, [&](const Named &each) { return each.text == name; });
}

std::vector<std::pair<std::string, Value>> Source::scope(int statement, size_t depth) const {
  Operation *here = op(statement);
  std::vector<std::pair<std::string, Value>> visible;
  for (const Named &name : names) {
    Operation *first = name.from ? name.from : &name.block->front();
    bool isDefined =
        first->getParentOfType<gpu::GPUFuncOp>() == here->getParentOfType<gpu::GPUFuncOp>() &&
        (name.from ? dominance.properlyDominates(first, here, /*enclosingOpOk=*/false)
                   : dominance.dominates(first, here));
    if (!isDefined || name.frames.size() != depth + 1 ||
        commonDepth(name.frames, frames(statement)) < depth)
      continue;
    std::erase_if(visible, [&](const auto &each) { return each.first == name.text; });
    visible.emplace_back(name.text, name.value);
  }
  return visible;
}

Value Source::find(const std::string &name, int statement) const {
  auto [entry, isNew] = found.try_emplace({statement, name});
  for (size_t depth = 0; isNew && depth < frames(statement).size(); ++depth)
    for (const auto &[text, value] : scope(statement, depth))
      entry->second = text == name ? value : entry->second;
  return entry->second;
}

} // namespace heddle::debugger
