// An unchecked gather or scatter of a flat memref says where each element is, as a tile of pointers
// does. Most are much simpler than that. With i and j for the iotas of a 128x64 tile:
//
//     offsets                  mask              becomes
//     (r + i) * s + c + j      r + i < m         tile.load at [r, 0] of a view of m rows, s apart
//     rows[i] * s + j          any, of rows      tile.gather by rows, with wide accesses
//     anything else                              what it was
//
// A view's sizes and strides are kept free of block ids and counters where that is possible, since
// TMA can then describe it. A tile that only MMAs use is copied to a buffer, and so is pipelined.
#include "lowering/tile/windows/FindWindows.h"
#include "lowering/Passes.h"
#include "lowering/gpu/KernelFacts.h"
#include "lowering/tile/Shapes.h"
#include "lowering/tile/analysis/Stages.h"
#include "lowering/tile/windows/Steps.h"

#include "dialects/Search.h"
#include "values/ValueAnalysis.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/Dominance.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/CSE.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "mlir/Transforms/LoopInvariantCodeMotionUtils.h"

using namespace mlir;

namespace heddle::tile {
namespace {

constexpr int64_t kWidestAccess = 16;

bool isFlat(auto op) {
  MemRefType type = op.getMemory().getType();
  return op.getUnchecked() && op.getScope() == Scope::Cta && type.getRank() == 1 &&
         type.getLayout().isIdentity() && !type.getMemorySpace() &&
         isa<TensorType>(op.getIndices().front().getType());
}

/// Where an access finds its tile, whose axes it has in another order.
struct Site {
  Value view;
  SmallVector<Value> indices;
  /// Of rows, if the first index is a tile.
  Value mask;
  Axes order;
  bool isWindow = false;
};

class SiteFinder {
public:
  SiteFinder(Operation *access, Polynomials &algebra, ValueAnalysis &values)
      : b(access->getLoc(), access), algebra(algebra), values(values) {}

  std::optional<Site> find(auto op, Value tile) {
    Value index = op.getIndices().front();
    if (shapeOf(index) != shapeOf(tile) || (op.getMask() && shapeOf(op.getMask()) != shapeOf(tile)))
      return std::nullopt;
    memory = op.getMemory();
    shape = shapeOf(tile);
    offsets = algebra.of(index);
    mask = algebra.conjunctsOf(op.getMask());
    if (isa<GatherOp>(*op))
      unwrap(tile, offsets, mask, algebra);

    // The axis that steps by one element goes last.
    Axes order = llvm::to_vector<4>(llvm::seq<int64_t>(shape.size()));
    auto inner = llvm::find_if(llvm::reverse(order), [&](int64_t axis) {
      return algebra.strideAlong(offsets, axis) == Polynomial(1);
    });
    bool hasRuns = inner != order.rend();
    if (hasRuns)
      std::rotate(inner.base() - 1, inner.base(), order.end());
    if (llvm::all_of(order, [&](int64_t axis) { return isStrided(axis); }))
      return window(order);
    return hasRuns && isStrided(order.back()) ? std::optional(rows(order)) : std::nullopt;
  }

  KernelBuilder b;

private:
  /// The elements along one axis are [index, index + extent) of a view of `size`.
  struct Span {
    Polynomial index, size;
  };

  bool isStrided(int64_t axis) {
    return algebra.strideAlong(offsets, axis) && llvm::all_of(mask, [&](const Conjunct &each) {
             return each.axis || !llvm::is_contained(each.condition.axes, axis);
           });
  }

  bool isFixedAtLaunch(const Term &term) const {
    return llvm::all_of(term, [&](int each) {
      auto argument = dyn_cast<BlockArgument>(algebra[each].value);
      return argument && isKernelOp(argument.getOwner()->getParentOp());
    });
  }

  std::optional<Polynomial> boundOf(int64_t axis, bool isUpper) {
    std::optional<Polynomial> tightest;
    for (const Conjunct &each : mask) {
      if (each.axis != axis || each.isUpper != isUpper || tightest == each.bound)
        continue;
      if (!tightest) {
        tightest = each.bound;
        continue;
      }
      Value first = algebra.build(b, *tightest), second = algebra.build(b, each.bound);
      tightest = algebra.of(isUpper ? b.make<arith::MinSIOp>(first, second)
                                    : b.make<arith::MaxSIOp>(first, second));
    }
    return tightest;
  }

  Span spanOf(int64_t axis, bool mayShift) {
    std::optional<Polynomial> lower = boundOf(axis, false), upper = boundOf(axis, true);
    Polynomial index = lower.value_or(0) * -1;
    // With no lower bound, the view may start any number of elements before the tile.
    if (upper && !lower && mayShift) {
      Polynomial before =
          upper->filter([&](const Term &term) { return !isFixedAtLaunch(term); }) * -1;
      index = algebra.isNonNegative(before) ? before : 0;
    }
    return {index, upper.value_or(shape[axis]) + index};
  }

  /// With `isNonNegative`, later passes can see that too.
  OpFoldResult build(const Polynomial &number, bool isNonNegative) {
    if (std::optional<int64_t> constant = number.constant())
      return b.getIndexAttr(isNonNegative ? std::max<int64_t>(*constant, 0) : *constant);
    Value value = algebra.build(b, number);
    return isNonNegative ? b.make<arith::MaxSIOp>(value, b.value(0)) : value;
  }

  Value buildIndex(const Polynomial &index) {
    return getValueOrCreateConstantIndexOp(b, b.getLoc(),
                                           build(index, algebra.isNonNegative(index)));
  }

  Value viewOf(const Polynomial &offset, ArrayRef<OpFoldResult> sizes,
               ArrayRef<OpFoldResult> strides) {
    // A type cannot hold a negative offset.
    OpFoldResult start =
        offset.constant() >= 0 ? build(offset, true) : OpFoldResult(buildIndex(offset));
    return memref::ReinterpretCastOp::create(b, memory, start, sizes, strides);
  }

  Site window(const Axes &order) {
    Site site{.order = order, .isWindow = true};
    Polynomial offset = offsets.filter([&](const Term &term) { return !algebra.varies(term); });
    SmallVector<OpFoldResult> sizes, strides;
    for (int64_t axis : order) {
      Polynomial stride = *algebra.strideAlong(offsets, axis);
      auto [index, size] = spanOf(axis, /*mayShift=*/true);
      offset = offset - index * stride;
      site.indices.push_back(buildIndex(index));
      sizes.push_back(build(size, /*isNonNegative=*/true));
      strides.push_back(build(stride, /*isNonNegative=*/false));
    }
    for (const Conjunct &each : mask)
      if (!each.axis)
        sizes[0] = b.select(each.condition.value,
                            getValueOrCreateConstantIndexOp(b, b.getLoc(), sizes[0]), b.value(0));
    site.view = viewOf(offset, sizes, strides);
    return site;
  }

  /// The view has a row at every multiple of `unit`, so its rows overlap.
  Site rows(const Axes &order) {
    int64_t inner = order.back();
    Axes outer(ArrayRef(order).drop_back());
    auto extents = llvm::map_to_vector(outer, [&](int64_t axis) { return shape[axis]; });
    auto [index, size] = spanOf(inner, /*mayShift=*/false);
    Polynomial starts = offsets - algebra.of(Factor{nullptr, {inner}}) - index;
    int64_t unit = std::max<int64_t>(kWidestAccess / elementBytes(getElementTypeOrSelf(memory)), 1);
    for (auto [term, multiple] : starts.terms) {
      for (int each : term)
        multiple = uint64_t(multiple) *
                   (algebra[each].axes.empty() ? values.multipleOf(algebra[each].value) : 1);
      unit = std::gcd(unit, multiple % unit);
    }
    Value start = algebra.build(b, starts, extents, outer);
    Site site{viewOf(0, {b.value(INT64_MAX), build(size, true)},
                     {b.getIndexAttr(unit), b.getIndexAttr(1)}),
              {b.make<arith::ShRSIOp>(start, constantOf(b, start.getType(), llvm::Log2_64(unit))),
               buildIndex(index)},
              nullptr,
              order};
    for (const Conjunct &each : mask) {
      if (each.axis == inner)
        continue;
      if (each.condition.value) {
        site.mask = b.both(site.mask, spreadOver(b, each.condition, extents, outer));
        continue;
      }
      Polynomial excess = algebra.of(Factor{nullptr, {*each.axis}}) - each.bound;
      Value tile = algebra.build(b, excess, extents, outer);
      site.mask = b.both(site.mask, b.make<arith::CmpIOp>(arith::CmpIPredicate::slt, tile,
                                                          b.zero(tile.getType())));
    }
    return site;
  }

  Polynomials &algebra;
  ValueAnalysis &values;
  Value memory;
  ArrayRef<int64_t> shape;
  Polynomial offsets;
  SmallVector<Conjunct> mask;
};

bool onlyFeedsMmas(Value tile) {
  return !tile.use_empty() && llvm::all_of(tile.getUses(), [](OpOperand &use) {
    Operation *user = use.getOwner();
    return isa<MmaOp>(user) ? use.getOperandNumber() < 2
                            : isa<TransposeOp>(user) && onlyFeedsMmas(user->getResult(0));
  });
}

void feedMmas(Value tile, Value buffer, bool isTransposed) {
  for (OpOperand &use : llvm::make_early_inc_range(tile.getUses())) {
    auto mma = dyn_cast<MmaOp>(use.getOwner());
    if (!mma) {
      feedMmas(use.getOwner()->getResult(0), buffer, !isTransposed);
      continue;
    }
    if (use.getOperandNumber() == 0)
      mma.setTransposeA(mma.getTransposeA() != isTransposed);
    else
      mma.setTransposeB(mma.getTransposeB() != isTransposed);
    use.set(buffer);
  }
}

void rewrite(GatherOp op, const Site &site, KernelBuilder &b) {
  SmallVector<int64_t> shape = applyPermutation(shapeOf(op), site.order);
  Type element = op.getType().getElementType(), type = tileType(shape, element);
  Value padding = op.getPadding(), tile;
  bool padsWithZero =
      !padding || matchPattern(padding, m_Zero()) || matchPattern(padding, m_PosZeroFloat());
  if (padsWithZero && onlyFeedsMmas(op)) {
    Value buffer = AllocOp::create(b, bufferType(shape, element), LayoutAttr());
    if (auto loop = dyn_cast<scf::ForOp>(op->getParentOp()); loop && stagesOf(loop) > 1)
      buffer.getDefiningOp()->moveBefore(loop);
    if (site.isWindow)
      CopyOp::create(b, site.view, site.indices, buffer, ValueRange());
    else
      GatherCopyOp::create(b, site.view, site.indices, site.mask, buffer).setUnchecked(true);
    return feedMmas(op, buffer, site.order[0] != 0);
  }
  if (site.isWindow)
    tile = LoadOp::create(b, type, site.view, site.indices, padding);
  else
    tile =
        GatherOp::create(b, type, site.view, site.indices, site.mask, padding, /*unchecked=*/true);
  op.replaceAllUsesWith(permuted(b, tile, invertPermutationVector(site.order)));
}

void rewrite(ScatterOp op, const Site &site, KernelBuilder &b) {
  Value tile = permuted(b, op.getValue(), site.order);
  if (site.isWindow)
    StoreOp::create(b, tile, site.view, site.indices);
  else
    ScatterOp::create(b, tile, site.view, site.indices, site.mask, /*unchecked=*/true);
}

/// Whether it could be a tile.atomic_add, which adds whole vectors.
bool onlyAdds(AtomicOp op, const Target &target) {
  return target.features.tma && op.getKind() == Update::addf && op->use_empty() &&
         op.getAmong().value_or("device") == "device";
}

/// Nothing sees the old values, so there is nothing to acquire.
void rewrite(AtomicOp op, const Site &site, KernelBuilder &b) {
  Value tile = permuted(b, op->getOperand(0), site.order);
  if (llvm::is_contained({"release", "acq_rel"}, op.getOrder().value_or("relaxed"))) {
    BarrierOp::create(b, Scope::Cta);
    LLVM::FenceOp::create(b, LLVM::AtomicOrdering::release, "device");
  }
  AtomicAddOp::create(b, tile, site.view, site.indices);
}

void rewriteAccesses(Operation *kernel, const Target &target) {
  Polynomials algebra;
  ValueAnalysis values(KnownLaunch::of(kernel), target);
  // Both remember values by address, so nothing is erased until the end.
  SmallVector<Operation *> replaced;
  auto visit = [&](auto op, Value tile) {
    SiteFinder finder(op, algebra, values);
    if (std::optional<Site> site = isFlat(op) ? finder.find(op, tile) : std::nullopt;
        site && (site->isWindow || !isa<AtomicOp>(*op))) {
      rewrite(op, *site, finder.b);
      replaced.push_back(op);
    }
  };
  // The loads first, since they look at the masks of the stores.
  kernel->walk([&](GatherOp op) { visit(op, op.getResult()); });
  kernel->walk([&](ScatterOp op) { visit(op, op.getValue()); });
  if (kernel->removeAttr(kSanitizedAttr))
    checkOverflows(kernel, algebra);
  else
    kernel->walk([&](AtomicOp op) {
      if (onlyAdds(op, target))
        visit(op, op->getOperand(0));
    });
  for (Operation *op : replaced) {
    SmallVector<Operation *> transposes(op->getUsers());
    for (size_t each = 0; each < transposes.size(); ++each)
      llvm::append_range(transposes, transposes[each]->getUsers());
    for (Operation *transpose : llvm::reverse(transposes))
      transpose->erase();
    op->erase();
  }
}

void simplify(Operation *kernel) {
  MLIRContext *context = kernel->getContext();
  RewritePatternSet patterns(context);
  scf::ForOp::getCanonicalizationPatterns(patterns, context);
  scf::IfOp::getCanonicalizationPatterns(patterns, context);
  scf::WhileOp::getCanonicalizationPatterns(patterns, context);
  (void)applyPatternsGreedily(kernel, std::move(patterns));
  IRRewriter rewriter(context);
  DominanceInfo dominance;
  eliminateCommonSubExpressions(rewriter, dominance, kernel);
}

/// Tiles stay where they are, since they would hold registers throughout the loop.
void hoistScalars(LoopLikeOpInterface loop) {
  moveLoopInvariantCode(
      loop.getLoopRegions(),
      [&](Value value, Region *) { return loop.isDefinedOutsideOfLoop(value); },
      [](Operation *op, Region *) {
        return isPure(op) && llvm::none_of(op->getResultTypes(), llvm::IsaPred<TensorType>);
      },
      [&](Operation *op, Region *) { loop.moveOutOfLoop(op); });
}

bool isUnchecked(Operation *op) {
  return isa<TileOp>(op) && op->getInherentAttr("unchecked").value_or(nullptr);
}

LogicalResult run(ModuleOp program, const Target &target) {
  program.walk([&](FunctionOpInterface kernel) {
    if (!isDeviceCode(kernel) || !holds(kernel, isUnchecked))
      return;
    simplify(kernel);
    kernel.walk(carryScalars);
    simplify(kernel);
    rewriteAccesses(kernel, target);
    kernel.walk([](LLVM::AssumeOp op) { op.erase(); });
    simplify(kernel);
    kernel.walk<WalkOrder::PreOrder>(dropIdleValues);
    simplify(kernel);
    kernel.walk(hoistScalars);
    recomputeIndexTiles(kernel);
  });
  return success();
}

} // namespace

const NamedPass kFindWindows("tile-find-windows",
                             "Turn unchecked gathers and scatters into strided accesses", run);

} // namespace heddle::tile
