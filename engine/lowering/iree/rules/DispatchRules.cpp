// The rules for a whole function or executable.
#include "dialects/Search.h"
#include "dialects/iree/ops/IreeOps.h"
#include "lowering/iree/rules/Rules.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;

namespace heddle::iree {
namespace {

void checkWorkgroup(Review &review, const Translation &translation) {
  const Limits &limits = *review.limits;
  Entry sizes = review.translation / "workgroup_size";
  if (translation.threads() > limits.threads) {
    review
        .error(sizes, "a workgroup of ", heddle::join(translation.workgroupSize, "×"), " has ",
               translation.threads(), " threads, but ", limits.name, " allows ", limits.threads)
        .code = Code::LaunchLimit;
    return;
  }
  for (auto [axis, size, limit] :
       llvm::zip(StringRef("xyz"), translation.workgroupSize, limits.workgroupSizes))
    if (size > limit)
      review
          .error(sizes, "a workgroup has ", size, " threads along ", axis, ", but ", limits.name,
                 " allows ", limit)
          .code = Code::LaunchLimit;
}

void checkSubgroupSize(Review &review, const Translation &translation) {
  const Limits &limits = *review.limits;
  if (!translation.subgroupSize || limits.subgroupSizes.empty() ||
      llvm::is_contained(limits.subgroupSizes, translation.subgroupSize))
    return;
  // With a matrix instruction, the matmul rules report this more precisely.
  if (holds(review.op, [](Operation *op) {
        std::optional<Schedule> schedule = scheduleOf(op);
        return schedule && schedule->isContraction && schedule->config.kind.named;
      }))
    return;
  ConfigFinding &finding = review.error(
      review.translation / "subgroup_size", limits.name, " has subgroups of ",
      heddle::join(limits.subgroupSizes, " or "), " lanes, not ", translation.subgroupSize);
  finding.replacement = std::to_string(limits.subgroupSizes.front());
  // Code for single threads comes out right all the same.
  if (translation.pipeline != "LLVMGPUVectorDistribute")
    finding.severity = Severity::Warning;
}

void checkTranslation(Review &review, Attribute attribute) {
  std::optional<Translation> translation = readTranslation(attribute);
  if (!translation)
    return;
  Record options =
      Record::from(Record::from(attribute).entry("configuration", "gpu_pipeline_options"));
  if (options["prefetch_shared_memory"]) {
    std::string now = concat("prefetch_num_stages = ", translation->prefetchStages.value_or(0));
    ConfigFinding &finding = review.warning(
        review.translation / "gpu_pipeline_options" / "prefetch_shared_memory",
        "IREE has refused 'prefetch_shared_memory' since December 2025; write '", now, "'");
    finding.blamesKey = true;
    finding.replacement = now;
  }

  StringRef pipeline = translation->pipeline;
  auto variant = review.op->getParentOfType<VariantOp>();
  StringRef backend = variant ? Record::from(variant.getTarget()).text("backend") : "";
  if ((backend == "rocm" || backend == "cuda") && !pipeline.starts_with("LLVMGPU") &&
      !llvm::is_contained({"None", "Custom", "TransformDialectCodegen"}, pipeline))
    review.error(review.translation / "pipeline", "the ", backend.str(),
                 " back end runs only LLVMGPU pipelines, not ", pipeline.str());
  if (review.limits && pipeline.starts_with("LLVMGPU")) {
    checkWorkgroup(review, *translation);
    checkSubgroupSize(review, *translation);
  }
}

void checkAllocations(Review &review, func::FuncOp function) {
  int64_t total = 0;
  std::vector<std::string> terms;
  function.walk([&](memref::AllocOp alloc) {
    MemRefType type = alloc.getType();
    if (!gpu::GPUDialect::hasWorkgroupMemoryAddressSpace(type) ||
        !type.getElementType().isIntOrFloat())
      return;
    if (!type.hasStaticShape()) {
      review.error({alloc}, "IREE needs the size of workgroup memory to be static");
      return;
    }
    int64_t bytes =
        llvm::alignTo(bytesOf(type.getShape(), type.getElementType()),
                      std::clamp<uint64_t>(alloc.getAlignment().value_or(1), 1, INT32_MAX));
    total = times(total + bytes, 1);
    terms.push_back(std::to_string(bytes));
  });
  if (review.limits && total > review.limits->sharedBytes)
    review
        .error({function}, "the function allocates ", join(terms, " + "),
               terms.size() > 1 ? concat(" = ", total) : "", " bytes of workgroup memory, but ",
               review.limits->name, " has ", review.limits->sharedBytes)
        .code = Code::SharedMemoryLimit;
}

void checkCallees(Review &review, func::FuncOp function, const Translation &own) {
  function.walk([&](func::CallOp call) {
    Operation *callee = SymbolTable::lookupNearestSymbolFrom(call, call.getCalleeAttr());
    std::optional<Translation> other = callee ? translationOf(callee) : std::nullopt;
    auto padded = [](SmallVector<int64_t> sizes) {
      sizes.resize(3, 1);
      return sizes;
    };
    if (other &&
        ((own.threads() && other->threads() &&
          padded(own.workgroupSize) != padded(other->workgroupSize)) ||
         (own.subgroupSize && other->subgroupSize && own.subgroupSize != other->subgroupSize)))
      review.error({call}, "@", call.getCallee().str(),
                   " runs in its caller's workgroup, so its workgroup_size and subgroup_size have "
                   "to be the same");
  });
}

} // namespace

void checkDispatch(Review &review) {
  Operation *op = review.op;
  if (auto variant = dyn_cast<VariantOp>(op);
      variant && Record::from(variant.getTarget()).entry("configuration", "iree.gpu.target")) {
    ConfigFinding &finding = review.warning(Entry{op} / "iree.gpu.target",
                                            "IREE has ignored 'iree.gpu.target' since August 2025; "
                                            "it is now 'iree_codegen.target_info'");
    finding.blamesKey = true;
    finding.replacement = "iree_codegen.target_info";
  }

  if (Record both = Record::from(op->getDiscardableAttr("compilation_info"))) {
    if (review.translation.op == op)
      checkTranslation(review, both["translation_info"]);
    else
      review
          .warning(Entry{op} / "compilation_info",
                   "IREE ignores this, since the function has a translation_info of its own")
          .blamesKey = true;
  }
  if (auto function = dyn_cast<func::FuncOp>(op)) {
    Attribute attribute = op->getDiscardableAttr("translation_info");
    checkTranslation(review, attribute);
    if (std::optional<Translation> own = readTranslation(attribute))
      checkCallees(review, function, *own);
    if (attribute || op->getParentOfType<VariantOp>())
      checkAllocations(review, function);
  }
}

} // namespace heddle::iree
