// The rules for the tiles that a config copies into shared memory.
#include "lowering/iree/rules/Rules.h"

using namespace mlir;

namespace heddle::iree {
namespace {

constexpr int64_t kLoadBits = 128;

/// The promoted tiles that are alive together, and their bytes written out as a sum.
struct Footprint {
  int64_t bytes = 0;
  std::vector<std::string> terms;
};

Footprint footprintOf(const Schedule &schedule) {
  // Attention is done with Q's buffer before its loop begins, and results come after the loop.
  std::array<Footprint, 2> phases;
  for (size_t operand = 0; operand < schedule.operands.size(); ++operand) {
    std::optional<Shape> tile = schedule.tileOf(operand);
    if (!tile || !llvm::is_contained(schedule.config.promoteOperands, operand))
      continue;
    Type type = schedule.operands[operand].elementType;
    Footprint &phase =
        phases[operand >= schedule.inputCount || (schedule.isAttention && operand == 0)];
    phase.bytes += bytesOf(*tile, type);
    std::erase(*tile, 1);
    phase.terms.push_back(
        concat(tile->empty() ? "1" : join(*tile, "×"), "×", bytesOf({8}, type) / 8.0));
  }
  return phases[phases[1].bytes > phases[0].bytes];
}

/// The elements in one thread's load: the widest that leaves no thread idle.
int64_t loadWidth(const Shape &tile, Type element, int64_t threads) {
  int64_t widest = std::max<int64_t>(kLoadBits / element.getIntOrFloatBitWidth(), 1);
  int64_t elements = productOf(tile);
  if (elements % threads)
    return std::gcd(widest, tile.back());
  int64_t width = std::min(widest, elements / threads);
  return tile.back() % width == 0 ? width : width % tile.back() == 0 ? tile.back() : 1;
}

/// VectorDistribute deals the threads out along each axis in turn, from the innermost. Says where
/// that does not come out even, or nothing.
std::string unevenCopy(Shape tile, Type element, int64_t threads) {
  int64_t width = loadWidth(tile, element, threads), left = threads;
  std::string whole = join(tile, "×");
  tile.back() /= width;
  for (const int64_t &count : llvm::reverse(tile)) {
    if (count % left == 0)
      break;
    if (left % count == 0) {
      left /= count;
      continue;
    }
    std::string start = concat(threads, " threads cannot copy a tile of ", whole, " evenly: ");
    if (&count == &tile.back())
      return concat(start, "a row is ", count, " loads of ", width, ", and neither of ", count,
                    " and ", threads, " divides the other");
    return concat(start, "they take ", left, " rows at once, in loads of ", width,
                  ", and neither of ", count, " and ", left, " divides the other");
  }
  return "";
}

std::string unevenCopy(Operation *op, const Schedule &schedule) {
  for (size_t operand = 0; operand < schedule.inputCount; ++operand) {
    std::optional<Shape> tile = schedule.tileOf(operand);
    Type element = schedule.operands[operand].elementType;
    // What another op computes is dealt out by that op's loops.
    if (!schedule.config.promotesPlainly(operand) || !tile || tile->empty() ||
        !element.isIntOrFloat() || op->getOperand(operand).getDefiningOp<linalg::LinalgOp>())
      continue;
    if (std::string problem = unevenCopy(*tile, element, schedule.translation->threads());
        !problem.empty())
      return concat("for operand ", operand, ", ", problem);
  }
  return "";
}

/// Points a finding at the nearest step of a reduction that `cures` it, which leaves the rest of
/// the config as it is.
void suggestStep(const Review &review, const Schedule &schedule, ConfigFinding &finding,
                 function_ref<bool(const Schedule &)> cures) {
  constexpr int64_t kSearched = 64;
  for (auto [index, loop] : llvm::enumerate(schedule.loops)) {
    if (!loop.isReduction || loop.tileKey.empty())
      continue;
    // Without an instruction, or with attention's own, a step stays a multiple of 16 if it is one.
    int64_t unit = loop.instruction > 1 ? loop.instruction : std::gcd<int64_t>(loop.tile, 16);
    Schedule changed = schedule;
    int64_t best = 0;
    for (int64_t count = 1; count <= kSearched; ++count) {
      int64_t tile = changed.loops[index].tile = count * unit;
      bool divides = ShapedType::isDynamic(loop.bound) || schedule.config["padding"]
                         ? llvm::isPowerOf2_64(count)
                         : loop.bound % tile == 0;
      if (divides && (!best || std::abs(tile - loop.tile) < std::abs(best - loop.tile)) &&
          cures(changed))
        best = tile;
    }
    if (!best)
      continue;
    finding.entry = review.config / loop.tileKey;
    finding.replacement = withTile(schedule, index, best);
    finding.message += concat("; ", loop.tileKey.str(), " = ", finding.replacement, " would fit");
    return;
  }
}

} // namespace

void checkPromotions(Review &review, const Schedule &schedule) {
  // The operands of inner_tiled have inner tiles, which its maps do not cover.
  if (schedule.config["expand_dims"] ||
      (!isa<linalg::LinalgOp>(review.op) && !schedule.isAttention))
    return;
  int64_t limit = review.limits ? review.limits->sharedBytes : INT64_MAX;
  const std::optional<Translation> &translation = schedule.translation;
  // Later versions of IREE mask what is left over.
  bool dealsEvenly = schedule.isVectorDistribute && translation && translation->threads() &&
                     !translation->hasLaterSpelling && !schedule.isImplicitGemm;
  auto unevenness = [&](const Schedule &each) {
    return dealsEvenly ? unevenCopy(review.op, each) : "";
  };

  Entry entry = review.config / "promote_operands";
  if (Footprint footprint = footprintOf(schedule); footprint.bytes > limit)
    review
        .error(entry, "the promoted tiles take ", join(footprint.terms, " + "), " = ",
               footprint.bytes, " bytes, but ", review.limits->name, " has ", limit)
        .code = Code::SharedMemoryLimit;
  else if (std::string problem = unevenness(schedule); !problem.empty())
    review.error(entry, problem);
  else
    return;
  suggestStep(review, schedule, review.findings.back(), [&](const Schedule &each) {
    return footprintOf(each).bytes <= limit && unevenness(each).empty();
  });
}

} // namespace heddle::iree
