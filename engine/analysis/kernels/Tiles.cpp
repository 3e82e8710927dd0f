#include "analysis/kernels/Tiles.h"

#include "analysis/kernels/Launches.h"
#include "dialects/tile/Tile.h"
#include "dialects/triton/TritonGpu.h"
#include "lowering/matrix/RecognizeIntrinsic.h"
#include "strings/Text.h"
#include "workarounds/Guarded.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;

namespace heddle {
namespace {

/// A program with copies of a unit and of what it refers to, in copies of their modules.
class Excerpt {
public:
  Excerpt(Document &document, const Unit &unit)
      : root(ModuleOp::create(UnknownLoc::get(&document.file().context()))) {
    llvm::SetVector<const Unit *> needed;
    needed.insert(&unit);
    for (size_t next = 0; next < needed.size(); ++next)
      needed.insert_range(needed[next]->references);
    for (const Unit *part : needed) {
      isSound &= !part->damaged;
      if (part->kind == Unit::Kind::Container)
        bodyOf(part);
      else
        copy(*part, document);
    }
    // A statement that is being typed, and defines nothing, need not hide the others' layouts.
    root->walk([](Operation *op) {
      if (isHole(op) && op->use_empty() && op->getNumRegions() == 0 && op->getNextNode())
        op->erase();
    });
  }

  ModuleOp program() {
    auto only =
        llvm::hasSingleElement(*root->getBody()) ? dyn_cast<ModuleOp>(root->front()) : ModuleOp();
    return only ? only : *root;
  }

  bool isSound = true;

private:
  Block &bodyOf(const Unit *container) {
    if (!container)
      return *root->getBody();
    if (Block *made = bodies.lookup(container))
      return *made;
    Operation *shell = container->ops[0]->cloneWithoutRegions();
    bodyOf(container->parent).push_back(shell);
    return *(bodies[container] = &shell->getRegion(0).emplaceBlock());
  }

  void copy(const Unit &part, Document &document) {
    IRMapping mapping;
    for (Operation *op : part.ops) {
      Operation *clone = op->clone(mapping);
      bodyOf(part.parent).push_back(clone);
      // The launch is left behind, so the kernel has to say how many threads it has.
      auto kernel = dyn_cast<gpu::GPUFuncOp>(clone);
      if (!kernel || !kernel.isKernel())
        continue;
      if (KnownLaunch launch = launchesOf(op, document, part).front(); launch.threads())
        kernel.setKnownBlockSize(ArrayRef{int32_t(*launch.block[0]), int32_t(*launch.block[1]),
                                          int32_t(*launch.block[2])});
      else
        isSound = false;
    }
  }

  OwningOpRef<ModuleOp> root;
  DenseMap<const Unit *, Block *> bodies;
};

tile::Report makeReport(Document &document, const Unit &unit, const Target &target) {
  Excerpt excerpt(document, unit);
  {
    ScopedDiagnosticHandler ignore(&document.file().context(), [](mlir::Diagnostic &) {});
    if (failed(verifyGuarded(excerpt.program())))
      return {};
  }
  tile::Report report = tile::reportTiles(excerpt.program(), target);
  if (!excerpt.isSound)
    report.diagnostics.clear();
  return report;
}

std::optional<ValueLayout> asOperandOf(Operation *op, size_t index, Value value,
                                       const Target *target) {
  const Intrinsic *intrinsic = op ? recognizeIntrinsic(op, target) : nullptr;
  auto type = dyn_cast<VectorType>(value.getType());
  if (!intrinsic || !type)
    return std::nullopt;
  bool isResult = value.getDefiningOp() == op;
  if (isResult)
    index = intrinsic->isProduct() ? 2 : 0;
  if (index > 2 || (!isResult && !intrinsic->isProduct()))
    return std::nullopt;
  const IntrinsicOperand &operand = intrinsic->operands[index];
  if (!operand.layout || operand.length() != type.getNumElements())
    return std::nullopt;
  return ValueLayout{*operand.layout, concat("operand ", operand.name, " of ", intrinsic->name)};
}

} // namespace

const tile::Report &tileReportOf(Document &document, const Unit &unit) {
  static const tile::Report none;
  if (unit.kind != Unit::Kind::Ops || unit.ops.empty() || !StringRef(unit.text).contains("tile."))
    return none;
  const Target &target = document.target(unit.ops[0]);
  std::shared_ptr<const tile::Report> &report = document.tileReportSlot(unit);
  if (!report)
    report = std::make_shared<tile::Report>(makeReport(document, unit, target));
  return *report;
}

const tile::OpReport *tileReportOf(Document &document, const Unit &unit, Operation *op) {
  // A pipelined op is there once for each stage, and the last is the one inside the loop.
  for (const tile::OpReport &entry : llvm::reverse(tileReportOf(document, unit).ops))
    if (entry.location == op->getLoc() && entry.name == op->getName().getStringRef())
      return &entry;
  return nullptr;
}

std::optional<ValueLayout> layoutOfValue(Document &document, const Unit &unit, Value value) {
  if (std::optional<Layout> written = layoutInType(value.getType()))
    return ValueLayout{*written};
  if (isa<VectorType>(value.getType())) {
    const Target *target = document.namedTarget(value.getParentBlock()->getParentOp());
    for (OpOperand &use : value.getUses())
      if (auto found = asOperandOf(use.getOwner(), use.getOperandNumber(), value, target))
        return found;
    return asOperandOf(value.getDefiningOp(), 0, value, target);
  }
  if (auto argument = dyn_cast<BlockArgument>(value))
    if (auto loop = dyn_cast<scf::ForOp>(argument.getOwner()->getParentOp()))
      value = loop.getTiedLoopResult(argument);
  auto result = dyn_cast_or_null<OpResult>(value);
  if (!result || !isa<ShapedType>(result.getType()))
    return std::nullopt;
  const tile::OpReport *entry = tileReportOf(document, unit, result.getOwner());
  if (!entry || result.getResultNumber() >= entry->layouts.size() ||
      !entry->layouts[result.getResultNumber()])
    return std::nullopt;
  return ValueLayout{*entry->layouts[result.getResultNumber()]};
}

std::optional<Layout> layoutInType(Type type) {
  if (RankedTensorType tensor = ttg::encodedTensorOf(type)) {
    try {
      Layout layout = ttg::layoutOf(tensor);
      requireListable(layout);
      return layout;
    } catch (const Error &) {
      return std::nullopt;
    }
  }
  if (isa<RankedTensorType>(type))
    return tile::layoutOf(type);
  auto map = dyn_cast<nvgpu::TensorMapDescriptorType>(type);
  if (!map || map.getSwizzle() == nvgpu::TensorMapSwizzleKind::SWIZZLE_NONE)
    return std::nullopt;
  MemRefType box = map.getTensor();
  auto fitsBox = [](int64_t extent) { return extent > 0 && extent <= 256; };
  if (!llvm::all_of(box.getShape(), fitsBox) || box.getRank() > 5 ||
      !box.getElementType().isIntOrFloat() ||
      !llvm::is_contained({8, 16, 32, 64}, box.getElementTypeBitWidth()))
    return std::nullopt;
  int rowBytes = 16 << int(map.getSwizzle());
  return Layout::rowMajor(box.getShape().vec())
      .with(Swizzle::ofWidth(rowBytes, box.getElementTypeBitWidth()));
}

} // namespace heddle
