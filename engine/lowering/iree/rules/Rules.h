// What the files of rules share.
#pragma once

#include "lowering/iree/CheckConfigs.h"
#include "lowering/iree/Schedule.h"
#include "strings/Text.h"

namespace heddle::iree {

/// A target's figures, from IREE's attribute or from Heddle's table.
struct Limits {
  std::string name;
  int64_t threads = 0;
  int64_t sharedBytes = 0;
  llvm::SmallVector<int64_t> workgroupSizes, subgroupSizes;
  /// The names that IREE's attribute lists, if the figures are from that.
  std::optional<llvm::SmallVector<llvm::StringRef>> intrinsics;
  /// May be null if the figures are IREE's.
  const Target *hardware = nullptr;
};

class Review {
public:
  Review(mlir::Operation *op, const Target *target);

  template <typename... Parts>
  ConfigFinding &error(Entry entry, const Parts &...parts) {
    return findings.emplace_back(
        ConfigFinding{.entry = std::move(entry), .message = concat(parts...)});
  }
  template <typename... Parts>
  ConfigFinding &warning(Entry entry, const Parts &...parts) {
    ConfigFinding &finding = error(std::move(entry), parts...);
    finding.severity = Severity::Warning;
    return finding;
  }
  bool hasErrors() const;

  mlir::Operation *op;
  std::optional<Limits> limits;
  /// Where the config and the translation info that apply to the op are written.
  Entry config, translation;
  std::vector<ConfigFinding> findings;
};

/// Such as "[64, 128, 0]".
std::string listText(llvm::ArrayRef<int64_t> numbers);
/// The list that sets a loop's tile, with that changed to `elements`.
std::string withTile(const Schedule &schedule, size_t index, int64_t elements);

/// The keys of a config, and the form of their values.
void checkEntries(Review &review, const LoweringConfig &config, const Entry &where);
/// The lists against the op's loops, whatever the instruction.
void checkLists(Review &review, const Schedule &schedule);
/// The instruction against the target, the types, the tiles and the threads.
void checkMatmuls(Review &review, const Schedule &schedule);
/// The promoted tiles against the memory, and against the threads that copy them.
void checkPromotions(Review &review, const Schedule &schedule);
/// What does not hang on one op's config: translation infos, targets and allocations.
void checkDispatch(Review &review);
/// The mapped scf.forall loops of a dispatch that IREE has begun to distribute.
void checkMappedLoops(Review &review);

/// The keys that a config may have, each with what it means.
std::span<const std::pair<std::string, std::string>> configKeys();

} // namespace heddle::iree
