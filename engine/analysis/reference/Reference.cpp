#include "analysis/reference/Reference.h"

#include "lowering/Pipeline.h"
#include "strings/Text.h"

#include "mlir/Pass/PassRegistry.h"
#include "llvm/ADT/StringExtras.h"

using llvm::StringRef;

namespace heddle {
namespace {

// An entry is six strings, each ended by a NUL. tools/ExtractReference.cpp writes them.
constexpr char kUpstream[] =
#include "analysis/reference/Upstream.inc"
    ;
constexpr char kOwn[] =
#include "analysis/reference/Own.inc"
    ;

/// These are defined in C++ alone.
constexpr ReferenceEntry kWithoutTableGen[] = {
    {ItemKind::Type, "!gpu.async.token", "The completion of an asynchronous GPU operation",
     "An `async` op returns one, and others list it in brackets to run after that op."},
    {ItemKind::Type, "!gpu.mma_matrix", "A matrix that the lanes of a subgroup hold together",
     "`!gpu.mma_matrix<16x16xf16, \"AOp\">` is operand A of `gpu.subgroup_mma_compute`; the other "
     "roles are `BOp` and `COp`. Which lane holds which element is up to the target."},
    {ItemKind::Type, "!gpu.named_barrier", "A barrier for some of a workgroup's subgroups",
     "It is made by `gpu.initialize_named_barrier`, and waited on by `gpu.barrier named(...)`."},
    {ItemKind::Type, "!gpu.sparse.dntensor_handle", "A dense tensor, for the sparse library ops"},
    {ItemKind::Type, "!gpu.sparse.spmat_handle", "A sparse matrix, for the sparse library ops"},
    {ItemKind::Type, "!gpu.sparse.spgemmop_handle", "The state of a product of sparse matrices"}};

std::vector<ReferenceEntry> readEntries() {
  constexpr ItemKind kKinds[] = {ItemKind::Dialect, ItemKind::Op, ItemKind::Attribute,
                                 ItemKind::Type, ItemKind::Pass};
  std::vector<ReferenceEntry> entries(std::begin(kWithoutTableGen), std::end(kWithoutTableGen));
  for (StringRef rest :
       {StringRef(kUpstream, sizeof kUpstream - 1), StringRef(kOwn, sizeof kOwn - 1)}) {
    auto next = [&] {
      StringRef text;
      std::tie(text, rest) = rest.split('\0');
      return text;
    };
    while (!rest.empty())
      entries.push_back(
          {kKinds[StringRef("doatp").find(next())], next(), next(), next(), next(), next()});
  }
  auto identity = [](const ReferenceEntry &entry) { return std::pair(entry.name, entry.kind); };
  std::ranges::sort(entries, {}, identity);
  entries.erase(std::ranges::unique(entries, {}, identity).begin(), entries.end());
  return entries;
}

void writeProse(StringRef markdown, Prose &page) {
  if (page.isMarkdown())
    return page.verbatim(markdown);
  std::string plain;
  bool inCode = false;
  for (StringRef line : llvm::split(markdown, '\n')) {
    if (line.ltrim().starts_with("```"))
      inCode = !inCode;
    else
      plain += ((inCode ? "    " : "") + (inCode ? line : line.ltrim('#')) + "\n").str();
  }
  page.verbatim(plain);
}

/// Appends one piece of an assembly format, spaced as MLIR's printer would.
void appendSpaced(std::string &text, StringRef piece) {
  if (piece.empty())
    return;
  if (!StringRef("([<").contains(text.back()) && !StringRef(",)]>").contains(piece[0]) &&
      !(StringRef("([<").contains(piece[0]) && piece.size() == 1 && llvm::isAlnum(text.back())))
    text += ' ';
  text += piece;
}

std::string fromFormat(std::string text, StringRef format) {
  while (!(format = format.ltrim(" \n\t^")).empty()) {
    if (format.consume_front("`")) {
      StringRef literal;
      std::tie(literal, format) = format.split('`');
      appendSpaced(text, literal == "\\n" ? "" : literal.trim());
      continue;
    }
    StringRef word =
        format.take_while([](char c) { return llvm::isAlnum(c) || StringRef("$_-").contains(c); });
    format = format.drop_front(std::max<size_t>(word.size(), 1));
    if (word.starts_with("$")) {
      appendSpaced(text, word);
    } else if (word == "type" || word == "functional-type" || word == "ref") {
      if (word != "ref")
        appendSpaced(text, word == "type" ? "type" : "(types) -> types");
      format = format.split(')').second;
    } else if (word == "custom") {
      format = format.split('>').second;
    } else if (word == "operands" || word == "params" || word == "regions") {
      appendSpaced(text, word);
    }
  }
  return text;
}

} // namespace

std::vector<ReferenceField> ReferenceEntry::fields() const {
  std::vector<ReferenceField> all;
  for (StringRef line : llvm::split(packedFields, '\n')) {
    if (line.empty())
      continue;
    llvm::SmallVector<StringRef> parts;
    line.drop_front().split(parts, '\t');
    all.push_back(
        {ReferenceField::Role(line[0]), parts[0], parts[1], {parts.begin() + 2, parts.end()}});
  }
  return all;
}

std::span<const ReferenceEntry> referenceEntries() {
  static const std::vector<ReferenceEntry> entries = readEntries();
  return entries;
}

std::span<const ReferenceEntry> referenceEntriesStartingWith(std::string_view prefix) {
  return std::ranges::equal_range(referenceEntries(), prefix, {}, [&](const ReferenceEntry &entry) {
    return entry.name.substr(0, prefix.size());
  });
}

const ReferenceEntry *lookUpReference(ItemKind kind, std::string_view name) {
  for (const ReferenceEntry &entry :
       std::ranges::equal_range(referenceEntries(), name, {}, &ReferenceEntry::name))
    if (entry.kind == kind)
      return &entry;
  return nullptr;
}

std::string synopsis(const ReferenceEntry &entry) {
  std::string text(entry.name);
  if (!entry.format.empty())
    return fromFormat(text, entry.format);
  const char *separator = " $";
  for (const ReferenceField &field : entry.fields())
    if (field.role == ReferenceField::Operand)
      text += concat(std::exchange(separator, ", $"), field.name);
  return text;
}

void writeBrief(const ReferenceEntry &entry, Prose &page) {
  writeProse(entry.summary, page);
  if (StringRef first = StringRef(entry.description).split("\n\n").first;
      !first.contains("```") && !first.ends_with(":"))
    writeProse(first, page);
}

void writeReference(const ReferenceEntry &entry, Prose &page) {
  writeProse(entry.summary, page);
  if (entry.kind == ItemKind::Op && !entry.format.empty())
    page.code(synopsis(entry));
  writeProse(entry.description, page);
  for (auto [role, title] :
       {std::pair(ReferenceField::Operand, "Operands"),
        {ReferenceField::Attribute, entry.kind == ItemKind::Op ? "Attributes" : "Parameters"},
        {ReferenceField::Result, "Results"},
        {ReferenceField::Option, "Options"}}) {
    for (const ReferenceField &field : entry.fields()) {
      if (field.role != role)
        continue;
      if (title)
        page.heading(std::exchange(title, nullptr));
      std::string meaning =
          field.cases.empty() ? std::string(field.summary) : join(field.cases, ", ");
      page.bullet(concat(field.name, field.name.empty() || meaning.empty() ? "" : ": ", meaning));
    }
  }
}

Items findInReference(std::string_view name, bool markdown) {
  StringRef wanted = StringRef(name).ltrim('-');
  Items found;
  std::vector<std::string> names;
  for (const ReferenceEntry &entry : referenceEntries()) {
    StringRef bare = StringRef(entry.name).ltrim("#!");
    names.emplace_back(bare);
    if (!wanted.equals_insensitive(entry.name) && !wanted.equals_insensitive(bare))
      continue;
    Prose page(markdown);
    writeReference(entry, page);
    found.push_back(
        {entry.kind, {}, std::string(entry.name), std::string(entry.summary), page.take()});
  }
  // Heddle's own passes are not written in TableGen.
  registerPasses();
  const mlir::PassRegistryEntry *pass = mlir::PassInfo::lookup(wanted);
  if (!pass)
    pass = mlir::PassPipelineInfo::lookup(wanted);
  if (pass && !lookUpReference(ItemKind::Pass, wanted)) {
    Prose page(markdown);
    page.paragraph(pass->getPassDescription());
    found.push_back(
        {ItemKind::Pass, {}, wanted.str(), pass->getPassDescription().str(), page.take()});
  }
  if (found.empty())
    throw Error(Code::UnknownName, concat("no op, attribute, type, dialect or pass is named '",
                                          name, "'", didYouMean(wanted.ltrim("#!"), names)));
  return found;
}

} // namespace heddle
