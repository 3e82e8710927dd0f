#include "analysis/kernels/Tiles.h"

#include "analysis/kernels/Launches.h"
#include "dialects/Search.h"
#include "dialects/tile/Tile.h"
#include "dialects/triton/TritonGpu.h"
#include "lowering/matrix/RecognizeIntrinsic.h"
#include "strings/Text.h"
#include "workarounds/Guarded.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;

namespace heddle {
namespace {

llvm::SetVector<const Unit *> unitsNeededBy(const Unit &unit) {
  llvm::SetVector<const Unit *> needed;
  needed.insert(&unit);
  for (size_t next = 0; next < needed.size(); ++next)
    needed.insert_range(needed[next]->references);
  return needed;
}

/// A program with copies of a unit and of what it refers to, in copies of their modules.
class Excerpt {
public:
  Excerpt(Document &document, const Unit &unit)
      : root(ModuleOp::create(UnknownLoc::get(&document.file().context()))) {
    for (const Unit *part : unitsNeededBy(unit)) {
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

bool hasTiles(const Unit &unit) {
  auto mentionsTiles = [](const Unit *each) { return StringRef(each->text).contains("tile."); };
  return mentionsTiles(&unit) ||
         (isa<gpu::GPUFuncOp>(unit.ops[0]) && llvm::any_of(unitsNeededBy(unit), mentionsTiles));
}

/// A helper has layouts only as part of a kernel. Gives the first that calls it, or else `unit`.
const Unit &kernelAround(Document &document, const Unit &unit) {
  llvm::SetVector<const Unit *> callers;
  callers.insert(&unit);
  for (size_t next = 0; next < callers.size(); ++next) {
    const Unit *helper = callers[next];
    if (helper->ops.empty() || !isa<func::FuncOp>(helper->ops[0]) || !isDeviceCode(helper->ops[0]))
      return *helper;
    for (const std::unique_ptr<Unit> &caller : document.file().units())
      if (llvm::is_contained(caller->references, helper))
        callers.insert(caller.get());
  }
  return unit;
}

/// What a call's result or a helper's parameter stands for once the helper is inlined.
Value afterInlining(Document &document, const Unit &kernel, Value value) {
  SymbolTableCollection &tables = document.file().symbolTables();
  auto calleeOf = [&](func::CallOp call) {
    return tables.lookupNearestSymbolFrom<func::FuncOp>(call, call.getCalleeAttr());
  };
  if (auto call = value.getDefiningOp<func::CallOp>()) {
    func::FuncOp helper = calleeOf(call);
    size_t number = cast<OpResult>(value).getResultNumber();
    if (!helper || helper.isExternal() || helper.front().empty() ||
        number >= helper.front().back().getNumOperands())
      return value;
    Value returned = helper.front().back().getOperand(number);
    auto parameter = dyn_cast<BlockArgument>(returned);
    return parameter && parameter.getArgNumber() < call.getNumOperands()
               ? call.getOperand(parameter.getArgNumber())
               : returned;
  }
  auto parameter = dyn_cast<BlockArgument>(value);
  Value passed = value;
  if (parameter && isa<func::FuncOp>(parameter.getOwner()->getParentOp()))
    for (const Unit *caller : unitsNeededBy(kernel))
      caller->walk([&](Operation *op) {
        if (auto call = dyn_cast<func::CallOp>(op);
            call && calleeOf(call) == parameter.getOwner()->getParentOp() &&
            parameter.getArgNumber() < call.getNumOperands())
          passed = call.getOperand(parameter.getArgNumber());
      });
  return passed;
}

} // namespace

const tile::Report &tileReportOf(Document &document, const Unit &unit) {
  static const tile::Report none;
  if (unit.kind != Unit::Kind::Ops || unit.ops.empty() || !hasTiles(unit))
    return none;
  const Target &target = document.target(unit.ops[0]);
  std::shared_ptr<const tile::Report> &report = document.tileReportSlot(unit);
  if (!report)
    report = std::make_shared<tile::Report>(makeReport(document, unit, target));
  return *report;
}

const tile::OpReport *tileReportOf(Document &document, const Unit &unit, Operation *op) {
  // A pipelined op is there once for each stage, and the last is the one inside the loop.
  for (const tile::OpReport &entry :
       llvm::reverse(tileReportOf(document, kernelAround(document, unit)).ops))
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
  const Unit &kernel = kernelAround(document, unit);
  // Helpers may recurse, as long as the text is being typed.
  for (int steps = 0; value && steps < 64; ++steps)
    value = afterInlining(document, kernel, value);
  if (auto argument = dyn_cast<BlockArgument>(value))
    if (auto loop = dyn_cast<scf::ForOp>(argument.getOwner()->getParentOp()))
      value = loop.getTiedLoopResult(argument);
  auto result = dyn_cast_or_null<OpResult>(value);
  if (!result || !isa<ShapedType>(result.getType()))
    return std::nullopt;
  const tile::OpReport *entry = tileReportOf(document, kernel, result.getOwner());
  if (!entry || result.getResultNumber() >= entry->layouts.size() ||
      !entry->layouts[result.getResultNumber()])
    return std::nullopt;
  bool varies = llvm::any_of(tileReportOf(document, kernel).ops, [&](const tile::OpReport &other) {
    return other.location == entry->location && other.name == entry->name &&
           other.layouts != entry->layouts;
  });
  return ValueLayout{*entry->layouts[result.getResultNumber()],
                     varies ? "in the helper's last call" : ""};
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
