#include "session/worker/tuner/Sites.h"

#include "dialects/Diagnostics.h"
#include "dialects/iree/ops/IreeOps.h"
#include "lowering/Passes.h"
#include "lowering/iree/CheckConfigs.h"
#include "lowering/tensor/Placement.h"
#include "lowering/tensor/schedule/Configs.h"
#include "session/worker/Devices.h"
#include "session/worker/Handler.h"
#include "session/worker/tuner/EditAttributes.h"
#include "source/DeclaredTarget.h"
#include "strings/Text.h"

#include "mlir/Pass/PassManager.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace heddle::tensors;

namespace heddle::tuner {
namespace {

constexpr StringLiteral kId = "heddle.tuner_id";
/// More than any search gets through, and those beyond are far off the best.
constexpr size_t kMostCandidates = 600;

Written describe(Operation *op) {
  Written written{.place = sourceRange(op->getLoc()), .name = op->getName().getStringRef().str()};
  auto function = op->getParentOfType<FunctionOpInterface>();
  if (!function)
    return written;
  written.functionPlace = sourceRange(function.getLoc());
  written.function = function.getName();
  written.isInConfiguredFunction = function->hasAttr("translation_info");
  function.walk([&](Operation *other) {
    written.sharesTranslation |=
        written.isInConfiguredFunction && other != op && other->hasAttr("lowering_config");
  });
  return written;
}

/// Whether the checks that a user's config gets have nothing against a candidate.
bool passesChecks(Operation *root, const std::string &candidate, const Target &target) {
  Operation *function = root->getParentOfType<FunctionOpInterface>();
  DictionaryAttr own = root->getDiscardableAttrDictionary();
  Attribute translation = function->removeDiscardableAttr("translation_info");
  root->removeDiscardableAttr("lowering_config");
  root->setDiscardableAttr("compilation_info", parseCandidate(candidate, root->getContext()));
  bool passes = llvm::none_of(iree::findConfigProblems(root, &target), [](const auto &finding) {
    return finding.severity == Severity::Error;
  });
  root->setDiscardableAttrs(own);
  if (translation)
    function->setDiscardableAttr("translation_info", translation);
  return passes;
}

std::vector<std::string> candidatesFor(const Subject &subject, const Extents &extents,
                                       const Target &target) {
  std::vector<std::string> candidates{""};
  for (std::string &text : subject.candidates(extents, 2 * kMostCandidates))
    if (candidates.size() <= kMostCandidates && passesChecks(subject.root(), text, target))
      candidates.push_back(std::move(text));
  return candidates;
}

const Handler list([](const ListCandidates &request) {
  Sites sites(request.problem.program);
  Device &device = sites.judge();
  Listing listing{device.name(), device.target().name, onlyEstimates(device)};
  for (const auto &[id, subject] : sites.kernels) {
    const Written &written = sites.ops[id];
    Extents extents = extentsOf(*subject, request.problem.extents);
    std::vector<std::string> candidates = candidatesFor(*subject, extents, device.target());
    if (candidates.size() == 1)
      continue;
    if (written.sharesTranslation) {
      warn({{Severity::Warning, Code::LoweringConfig,
             "this op is not tuned, since other ops' configs rely on its function's "
             "translation_info; give each op a compilation_info instead",
             written.place}});
      continue;
    }
    listing.ops.push_back({id,
                           written.name,
                           written.function,
                           written.place,
                           iree::configOf(subject->root()).has_value(),
                           {extents.begin(), extents.end()},
                           candidates});
  }
  return listing;
});

/// The two halves of a candidate, as MLIR prints them.
ConfigText halvesOf(const std::string &candidate, MLIRContext *context) {
  auto both = iree::Record::from(parseCandidate(candidate, context));
  return {llvm::formatv("{0}", both["lowering_config"]),
          llvm::formatv("{0}", both["translation_info"])};
}

const Handler apply([](const ApplyWinners &request) {
  Program source = request.problem.program;
  Sites before(source);
  std::string text = *textsOf(source).at(0);
  AttributeEditor editor(text);
  for (auto [id, winner] : request.winners) {
    before.subject(id);
    std::string candidate = winner;
    if (candidate.empty())
      continue;
    // A file from a recent IREE has to go back to one, which knows only the later spelling.
    constexpr StringLiteral kBaseline = "LLVMGPUTileAndFuse";
    if (size_t at = candidate.find(kBaseline);
        at != std::string::npos && StringRef(text).contains("#iree_gpu.pipeline<"))
      candidate.replace(at, kBaseline.size(), "#iree_gpu.pipeline<TileAndFuse>");
    const Written &op = before.ops[id];
    ConfigText halves = halvesOf(candidate, before.program.context.get());
    if (op.sharesTranslation)
      throw Error(Code::LoweringConfig,
                  "other ops' configs rely on the translation_info of this op's function",
                  op.place);
    if (op.isInConfiguredFunction) {
      editor.setOnOp(op.place, "lowering_config", halves.lowering);
      editor.setOnFunction(op.functionPlace, "translation_info", halves.translation);
    } else {
      editor.setOnOp(op.place, "compilation_info", candidate, "lowering_config");
    }
  }
  // A program's first config would send its other ops to the host, unless they say otherwise.
  source.texts = {SharedText::of(editor.result())};
  Sites after(source);
  for (size_t id : llvm::make_first_range(before.kernels))
    if (!after.kernels.contains(id))
      editor.setOnOp(before.ops[id].place, kRunOn, "\"device\"");
  return editor.result();
});

} // namespace

Sites::Sites(const Program &source)
    : program(loadProgram(source)), target(program.target()),
      declaresTarget(firstDeclaredTarget(*program.module) || !source.commentTarget.empty()) {
  Builder b(program.context.get());
  program.module->walk([&](Operation *op) {
    if (!isa<linalg::LinalgOp, linalg::SoftmaxOp, iree::AttentionOp, iree::OnlineAttentionOp>(op))
      return;
    op->setDiscardableAttr(kId, b.getIndexAttr(ops.size()));
    ops.push_back(describe(op));
  });
  DiagnosticCollector diagnostics(b.getContext(), Code::Unsupported);
  PassManager passes(b.getContext());
  passes.addPass(iree::kLowerIreeOps.create(&target));
  diagnostics.require(passes.run(*program.module));
  FailureOr<SmallVector<Group>> groups = placeOps(*program.module);
  diagnostics.require(groups);
  const Target &judged = judge().target();
  program.module->walk([&](Operation *op) {
    auto id = op->getAttrOfType<IntegerAttr>(kId);
    if (id && isInHostCode(op, *program.module) && !iree::ukernelOf(op))
      if (std::unique_ptr<Subject> attention = subjectOfAttention(op, judged))
        kernels.emplace(id.getInt(), std::move(attention));
  });
  for (const Group &group : *groups)
    if (auto id = group.root()->getAttrOfType<IntegerAttr>(kId);
        id && !iree::ukernelOf(group.root()))
      kernels.emplace(id.getInt(), subjectOf(group, judged));
}

const Subject &Sites::subject(size_t id) const {
  if (!kernels.contains(id))
    throw Error(Code::Argument, concat("no op with the id ", id, " becomes a kernel"));
  return *kernels.at(id);
}

Extents extentsOf(const Subject &subject, std::vector<int64_t> given) {
  if (given.empty())
    given = {Loop().guess};
  Extents extents;
  size_t next = 0;
  for (const Loop &loop : subject.nest().loops)
    extents.push_back(ShapedType::isStatic(loop.extent)
                          ? loop.extent
                          : given[std::min(next++, given.size() - 1)]);
  return extents;
}

Device &Sites::judge() const {
  Device &selected = selectedDevice();
  if (onlyEstimates(selected) || (declaresTarget && target.kind != selected.target().kind))
    return sharedDevice("cpu", {.target = &target, .profile = true});
  return selected;
}

} // namespace heddle::tuner
