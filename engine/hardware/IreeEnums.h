// The enums of IREE's iree_codegen and iree_gpu dialects, with the values that IREE 3.10 gives
// them.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace heddle {

struct IreeEnumCase {
  std::string name;
  int64_t value = 0;
  /// How an attribute writes it.
  std::string spelling;
  std::string meaning;
};

struct IreeEnum {
  std::string name;
  std::string summary;
  std::vector<IreeEnumCase> cases;

  std::vector<std::string> spellings() const;
  /// For an enum of flags: the spellings of those that are set.
  std::vector<std::string> spellingsIn(uint32_t flags) const;
  /// By name or spelling. Null if there is none.
  const IreeEnumCase *find(std::string_view word) const;
};

std::span<const IreeEnum> allIreeEnums();
/// The name has to be one of theirs.
const IreeEnum &ireeEnum(std::string_view name);

} // namespace heddle
