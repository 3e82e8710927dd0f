// The manual of every dialect and pass, taken at build time from their TableGen files.
#pragma once

#include "analysis/Item.h"
#include "analysis/Prose.h"

namespace heddle {

struct ReferenceField {
  enum Role : char { Operand = 'o', Attribute = 'a', Result = 'r', Option = 'p' };

  Role role;
  std::string_view name, summary;
  /// The spellings that an enum allows.
  std::vector<std::string_view> cases;
};

struct ReferenceEntry {
  /// Dialect, Op, Attribute, Type or Pass.
  ItemKind kind;
  /// As it is written: "gpu.launch", "#gpu.address_space", "!gpu.async.token", "memref", "cse".
  std::string_view name;
  /// The description is Markdown. The format is TableGen's, and empty where the parser is custom.
  std::string_view summary, description, format;
  std::string_view packedFields;

  std::vector<ReferenceField> fields() const;
};

/// Sorted by name.
std::span<const ReferenceEntry> referenceEntries();
std::span<const ReferenceEntry> referenceEntriesStartingWith(std::string_view prefix);
/// May be null.
const ReferenceEntry *lookUpReference(ItemKind kind, std::string_view name);

/// How an op is written, from its format or else its fields: `arith.addi $lhs, $rhs : type`.
std::string synopsis(const ReferenceEntry &entry);

/// The summary, synopsis, description and fields.
void writeReference(const ReferenceEntry &entry, Prose &page);
/// The summary and the first paragraph.
void writeBrief(const ReferenceEntry &entry, Prose &page);

/// All entries of a name, whose `#`, `!` or `--` may be left out. Throws if there is none.
Items findInReference(std::string_view name, bool markdown);

} // namespace heddle
