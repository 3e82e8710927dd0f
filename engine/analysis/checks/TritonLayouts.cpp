// Whether each #ttg layout fits its tensor, and what moving between two of them costs.
#include "analysis/Check.h"
#include "analysis/Hover.h"
#include "analysis/kernels/SharedAccess.h"
#include "dialects/Diagnostics.h"
#include "dialects/triton/TritonGpu.h"
#include "hardware/Target.h"
#include "layout/Checked.h"
#include "layout/Conversion.h"
#include "strings/Text.h"

using namespace mlir;

namespace heddle {
namespace {

int bitsOf(Value value) {
  Type element = getElementTypeOrSelf(value);
  return element.isIntOrFloat() ? std::max(element.getIntOrFloatBitWidth(), 8U) : 64;
}

Layout layoutOf(Value value) {
  RankedTensorType tensor = ttg::encodedTensorOf(value.getType());
  if (!tensor)
    throw Error(Code::Unsupported, "it has no layout");
  return ttg::layoutOf(tensor);
}

std::string costOfConversion(ttg::ConvertLayoutOp op) {
  Layout from = layoutOf(op.getSource()), to = layoutOf(op.getResult());
  checked::requireConvertible(from, to);
  Conversion kind = classifyConversion(from, to);
  if (kind == Conversion::Free)
    return "this conversion is free: each thread only renames its registers";
  return concat("this conversion moves ", to.elementCount() * bitsOf(op) / 8, " bytes between ",
                kind == Conversion::WithinSubgroup ? "the lanes of each warp"
                                                   : "warps, through shared memory and a barrier");
}

std::string costOfAccess(Value tensor, Value memory, const Target &target) {
  Layout fragment = layoutOf(tensor), shared = layoutOf(memory);
  checked::requireAccess(fragment, shared);
  BankConflicts conflicts =
      conflictsOfAccess(fragment, shared, bitsOf(tensor), {target.sharedBanks, target.bankBytes});
  return concat("in plain accesses of ", conflicts.accessBits, " bits, this has ",
                describeConflicts(conflicts), ", and takes ", conflicts.passes, " passes where ",
                conflicts.idealPasses, " are the least");
}

/// Nothing for another op, or for a layout that Heddle cannot draw.
std::optional<std::pair<Code, std::string>> costOf(Operation *op, const Target &target) try {
  if (auto conversion = dyn_cast<ttg::ConvertLayoutOp>(op))
    return std::pair(Code::LayoutConversion, costOfConversion(conversion));
  return TypeSwitch<Operation *, std::optional<std::pair<Code, std::string>>>(op)
      .Case<ttg::LocalLoadOp, ttg::LocalStoreOp, ttg::LocalAllocOp>([&](auto access) {
        return access.getValue() ? std::optional(std::pair(
                                       Code::BankConflict,
                                       costOfAccess(access.getValue(), access.getMemory(), target)))
                                 : std::nullopt;
      })
      .Default(std::nullopt);
} catch (const Error &) {
  return std::nullopt;
}

/// Why the layout cannot be that of this tensor, or nothing.
std::string misfit(RankedTensorType tensor, Operation *op) try {
  Layout layout = ttg::layoutOf(tensor);
  auto module = op->getParentOfType<ModuleOp>();
  auto lanes = module ? module->getAttrOfType<IntegerAttr>("ttg.threads-per-warp") : nullptr;
  if (lanes && !layout.isShared() && layout.elementCount() > 1 &&
      lanes.getValue() != layout.size(Axis::Lane))
    return concat("the layout has ", layout.size(Axis::Lane),
                  " lanes, but the module's warps have ", lanes.getInt());
  return "";
} catch (const Error &error) {
  const Diagnostic &problem = error.diagnostics().front();
  return problem.code == Code::InvalidIr ? problem.message : "";
}

void check(Operation *op, const CheckContext &context) {
  for (auto tensor : llvm::make_filter_range(op->getResultTypes(), llvm::IsaPred<RankedTensorType>))
    if (std::string problem =
            ttg::encodedTensorOf(tensor) ? misfit(cast<RankedTensorType>(tensor), op) : "";
        !problem.empty())
      emitError(op->getLoc(), Code::InvalidIr) << problem;
  if (isa_and_nonnull<ttg::TtgDialect>(op->getDialect()))
    if (auto cost = costOf(op, context.document.target(op)))
      emitRemark(op->getLoc(), cost->first) << cost->second;
}

void describe(const HoverSubject &subject, Prose &page) {
  if (auto cost = subject.op ? costOf(subject.op, subject.target) : std::nullopt) {
    cost->second[0] = std::toupper(cost->second[0]);
    page.paragraph(cost->second + ".");
  }
}

CheckRegistration checks(check);
HoverRegistration costs(20, describe);

} // namespace
} // namespace heddle
