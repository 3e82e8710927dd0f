// [bank-conflict], where it is certain and large enough to be worth an edit.
#include "analysis/Check.h"
#include "analysis/kernels/SharedAccess.h"
#include "dialects/Diagnostics.h"
#include "lowering/gpu/KernelFacts.h"
#include "strings/Text.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace heddle {
namespace {

/// Small tiles often have a few lanes wrap around, at little cost. Hover still shows those.
constexpr int64_t kWorthReporting = 4;

/// The type with the shortest longer rows that do best, if that at least halves the conflict.
std::optional<std::pair<MemRefType, BankConflicts>> bestPadding(const SharedAccess &access,
                                                                MemRefType type, int64_t ways) {
  if (type.getRank() < 2 || !type.hasStaticShape() || !type.getLayout().isIdentity())
    return std::nullopt;
  int64_t bytes = elementBytes(type.getElementType());
  int64_t step = std::max<int64_t>(1, access.accessBytes / bytes);
  std::optional<std::pair<MemRefType, BankConflicts>> best;
  SmallVector<int64_t> shape(type.getShape());
  for (int64_t added = step;
       added * bytes < access.model.banks * access.model.bankBytes && ways > 1; added += step) {
    shape.back() += step;
    auto padded = MemRefType::get(shape, type.getElementType(), AffineMap(), type.getMemorySpace());
    if (auto conflicts = access.conflicts(padded); conflicts && conflicts->ways * 2 <= ways) {
      best.emplace(padded, *conflicts);
      ways = conflicts->ways;
    }
  }
  return best;
}

/// Whether the alias is the buffer's type, and is written only where that buffer is.
bool isOnlyFor(Value buffer, const Unit &alias, const CheckContext &context) {
  const Unit &unit = context.unit;
  SourceFile &file = context.document.file();
  auto type = dyn_cast_or_null<TypeAttr>(parseFragment(unit, alias.aliasName(), file.context()));
  size_t mentions = llvm::count_if(llvm::seq(unit.syntax().tokens.size()), [&](int token) {
    return unit.syntax().spelling(token) == alias.aliasName();
  });
  return type && type.getValue() == buffer.getType() && mentions == 1 + buffer.getNumUses() &&
         llvm::none_of(file.units(), [&](const std::unique_ptr<Unit> &other) {
           return other.get() != &unit && other.get() != &alias &&
                  llvm::is_contained(other->aliases, &alias);
         });
}

/// Respells the type wherever the unit has it, if that changes this buffer alone and nothing sees
/// the longer rows.
std::optional<Fix> paddingFix(const CheckContext &context, Value buffer, MemRefType padded) {
  const Unit &unit = context.unit;
  auto argument = dyn_cast<BlockArgument>(buffer);
  auto function = argument ? dyn_cast<gpu::GPUFuncOp>(argument.getOwner()->getParentOp()) : nullptr;
  bool isOwn = function   ? argument.getArgNumber() >= function.getNumArguments()
               : argument ? isa<gpu::LaunchOp>(argument.getOwner()->getParentOp())
                          : isa<memref::AllocOp, memref::AllocaOp>(buffer.getDefiningOp());
  if (!isOwn || unit.damaged ||
      !llvm::all_of(buffer.getUsers(), [](Operation *user) { return indexedAccessOf(user); }))
    return std::nullopt;
  std::string from = printed(buffer.getType()), to = printed(padded);
  StringRef text = unit.text;
  for (auto [token, other] : namedValues(unit))
    if (other != buffer && other.getType() == buffer.getType())
      return std::nullopt;
  std::string title = concat("Pad the rows to ", padded.getShape().back(), " elements");
  for (const Unit *alias : unit.aliases)
    if (alias && isOnlyFor(buffer, *alias, context)) {
      const std::vector<Token> &tokens = alias->syntax().tokens;
      return Fix{title, alias->rangeOf(Span{tokens[2].begin, tokens.end()[-2].end}), to};
    }
  if (text.count(from) != 1 + buffer.getNumUses())
    return std::nullopt;
  Span span{uint32_t(text.find(from)), uint32_t(text.rfind(from) + from.size())};
  SmallVector<StringRef> between;
  text.slice(span.begin, span.end).split(between, from);
  return Fix{title, unit.rangeOf(span), llvm::join(between, to)};
}

void checkBanks(Operation *op, const CheckContext &context) {
  std::optional<SharedAccess> access = sharedAccessOf(op, context.document, context.unit);
  if (!access)
    return;
  auto type = cast<MemRefType>(access->memory.getType());
  std::optional<BankConflicts> conflicts = access->conflicts(type);
  if (!conflicts || conflicts->ways < kWorthReporting)
    return;
  Diagnostic warning{Severity::Warning, Code::BankConflict,
                     concat(access->isAssumed ? "in a full subgroup, " : "", "this access has ",
                            describeConflicts(*conflicts), ", and takes ", conflicts->passes,
                            " passes instead of ", conflicts->idealPasses, "; "),
                     sourceRange(op->getLoc())};
  if (auto best = bestPadding(*access, type, conflicts->ways)) {
    warning.message += concat("padding the rows to ", heddle::join(best->first.getShape(), "x"),
                              " leaves ", describeConflicts(best->second));
    if (std::optional<Fix> fix = paddingFix(context, access->memory, best->first))
      warning.fixes.push_back(std::move(*fix));
  } else {
    warning.message += "let neighbouring lanes take neighbouring elements, or pad so that they are "
                       "an odd number of words apart";
  }
  context.report(std::move(warning));
}

CheckRegistration registration(checkBanks);

} // namespace
} // namespace heddle
