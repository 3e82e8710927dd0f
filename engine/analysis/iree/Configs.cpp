// IREE's configs in the editor: each finding on the entry at fault, and the words that can be
// typed.
#include "analysis/Check.h"
#include "analysis/Completion.h"
#include "hardware/IreeEnums.h"
#include "lowering/iree/rules/Rules.h"

namespace heddle::iree {
namespace {

const CheckRegistration check([](mlir::Operation *op, const CheckContext &context) {
  for (const ConfigFinding &finding : findConfigProblems(op, context.document.namedTarget(op))) {
    const auto &[owner, path] = finding.entry;
    auto [key, value] = context.findEntry(owner, llvm::to_vector_of<std::string_view>(path));
    bool hasValue = value.begin != value.end;
    Diagnostic diagnostic{finding.severity, finding.code, finding.message,
                          finding.blamesKey || !hasValue ? key : value};
    SourceRange replaced = diagnostic.range;
    if (finding.replacement.find(" = ") != std::string::npos)
      replaced.end = value.end;
    if (!finding.replacement.empty() && (hasValue || finding.blamesKey))
      diagnostic.fixes.push_back(
          {"Change to " + finding.replacement, replaced, finding.replacement});
    context.report(std::move(diagnostic));
  }
});

void offerValues(const Field &field, Items &items) {
  // Intrinsics are offered by target, elsewhere.
  if (field.name == llvm::StringRef("intrinsic"))
    return;
  for (const std::string &word :
       field.kind == Field::Boolean ? std::vector<std::string>{"true", "false"} : field.words) {
    const IreeEnumCase *pipeline = ireeEnum("DispatchLoweringPassPipeline").find(word);
    items.push_back(
        {.kind = ItemKind::EnumCase,
         .label = word.find('-') == word.npos ? word : '"' + word + '"',
         .detail = pipeline && field.name == llvm::StringRef("pipeline") ? pipeline->meaning : ""});
  }
}

const WordRegistration words([](const WordPlace &place, Items &items) {
  const RecordSpec *spec = findRecordSpec(llvm::StringRef(place.owner).drop_front());
  if (!spec)
    return;
  if (place.owner == "#iree_gpu.lowering_config") {
    if (place.key.empty())
      for (const auto &[key, meaning] : configKeys())
        items.push_back({.kind = ItemKind::Key, .label = key, .detail = meaning});
    return;
  }
  for (const Field &field : spec->fields) {
    bool hasKey = !field.has(Field::Positional) || spec->parse;
    if (place.key == field.name || (place.key.empty() && !hasKey))
      offerValues(field, items);
    else if (place.key.empty() && field.kind != Field::Dictionary)
      items.push_back({.kind = ItemKind::Key, .label = field.name});
  }
});

} // namespace
} // namespace heddle::iree
