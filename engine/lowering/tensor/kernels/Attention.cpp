// Attention without the matrix of scores in memory. A block keeps a tile of queries, and goes over
// the keys a tile at a time. Each row carries its largest score so far, the sum of its weights, and
// its weighted values; when the largest score grows, the other two are scaled down to match.
#include "lowering/tensor/kernels/Attention.h"

#include "dialects/Diagnostics.h"
#include "dialects/iree/Analyses.h"
#include "dialects/iree/ops/IreeOps.h"
#include "dialects/tile/Tile.h"
#include "lowering/gpu/KernelFacts.h"
#include "lowering/tensor/Placement.h"
#include "lowering/tensor/kernels/LoopTile.h"
#include "lowering/tensor/kernels/Multiply.h"
#include "lowering/tensor/schedule/Configs.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

#include <numbers>

using namespace mlir;

namespace heddle::tensors {
namespace {

/// The longest head whose queries stay in workgroup memory as one tile, in bytes.
constexpr int64_t kWidestHead = 512;

struct Attention {
  explicit Attention(Operation *op) : op(op) {
    auto maps = op->getAttrOfType<ArrayAttr>("indexing_maps").getAsValueRange<AffineMapAttr>();
    for (auto [value, map] : llvm::zip(op->getOperands(), maps))
      operands.push_back({value, map});
    outputs = ArrayRef(operands).take_back(isa<iree::OnlineAttentionOp>(op) ? 3 : 1);
    if (iree::inferAttentionDims(op)->m.empty())
      addQueryLoop();
    nest = Nest::of(operands);
    for (int loop : llvm::seq(nest.size()))
      classify(loop);
  }

  /// IREE drops the loop over a single query. It comes back as a last one, which never moves.
  void addQueryLoop() {
    unsigned loop = q().map.getNumDims();
    for (IndexedOperand &access : operands) {
      SmallVector<AffineExpr> indices(access.map.getResults());
      if (!indices.empty() && (&access == &q() || &access >= outputs.begin()))
        indices.back() = indices.back() + getAffineDimExpr(loop, op->getContext());
      access.map = AffineMap::get(loop + 1, 0, indices, op->getContext());
    }
  }

  const IndexedOperand &q() const { return operands[0]; }
  const IndexedOperand &k() const { return operands[1]; }
  const IndexedOperand &v() const { return operands[2]; }
  const IndexedOperand &scale() const { return operands[3]; }
  const IndexedOperand *mask() const {
    return operands.size() - outputs.size() > 4 ? &operands[4] : nullptr;
  }
  bool isOnline() const { return outputs.size() == 3; }

  void classify(int loop) {
    std::array uses{q().uses(loop), k().uses(loop), v().uses(loop), outputs[0].uses(loop)};
    nest.loops[loop].isReduction = !uses[3];
    if (uses == std::array{true, false, false, true})
      queries.push_back(loop);
    else if (uses == std::array{true, true, false, false})
      head.push_back(loop);
    else if (uses == std::array{false, true, true, false})
      keys.push_back(loop);
    else if (uses == std::array{false, false, true, true})
      values.push_back(loop);
    else
      isWellFormed &= uses[3];
  }

  Operation *op;
  SmallVector<IndexedOperand> operands;
  ArrayRef<IndexedOperand> outputs;
  Nest nest;
  /// IREE calls these m, k1, k2 and n.
  Loops queries, head, keys, values;
  bool isWellFormed = true;
};

/// For one of the two matmuls: with the instruction that `decomposition_config` names, if any.
Schedule scheduleOfMatmul(Operation *op, StringRef key, Schedule schedule) {
  std::optional<iree::LoweringConfig> config =
      schedule.isBinding ? iree::matmulConfig(op, key) : std::nullopt;
  const Intrinsic *instruction = config ? config->intrinsic : nullptr;
  schedule.isBinding = instruction && instruction->c().layout && !instruction->isScaledMfma() &&
                       !config->kind.isDataTiled();
  SmallVector<StringRef> unused{"thread", "lane_basis"};
  if (!schedule.isBinding)
    unused.append({"mma_kind", "subgroup_basis"});
  if (config)
    remarkOnUnused(op, *config, unused, "attention's " + key.str());
  if (!schedule.isBinding)
    return schedule;
  schedule.intrinsic = instruction;
  schedule.isColumnMajor = config->kind.isColumnMajor() && canBeColumnMajor(*instruction);
  int64_t teams = schedule.threads() / (instruction->subgroupSize * instruction->subgroups);
  schedule.warpRows =
      std::gcd(teams, schedule.tile[schedule.row] / instruction->m) * instruction->subgroups;
  return schedule;
}

class AttentionKernel {
public:
  AttentionKernel(const Attention &attention, Kernel &kernel, int head)
      : attention(attention), kernel(kernel), b(kernel.b), row(kernel.schedule.row),
        column(kernel.schedule.column), key(kernel.schedule.depth), head(head),
        scoring(scheduleOfMatmul(attention.op, "qk_attrs", kernel.schedule)),
        weighting(scheduleOfMatmul(attention.op, "pv_attrs", kernel.schedule)) {
    real = getElementTypeOrSelf(attention.q().value).isF64() ? b.getF64Type() : b.getF32Type();
  }

  void emit(const Point &origin) {
    LoopTile rows(kernel, origin, row), result(kernel, origin, {row, column});
    ArrayRef<IndexedOperand> outputs = attention.outputs;
    Steps::Values initial{result.constant(number(0)),
                          rows.constant(number(std::numeric_limits<float>::lowest())),
                          rows.constant(number(0))};
    if (attention.isOnline())
      for (auto [value, output] : llvm::zip(initial, outputs)) {
        LoopTile &loopTile = &output == outputs.begin() ? result : rows;
        value = loopTile.convert(loopTile.read(output), real);
      }
    if (llvm::all_of(attention.head, [&](int loop) {
          return kernel.nest.likelyExtent(loop) <= kernel.schedule.tile[loop];
        }))
      queries = stage(attention.q(), origin, {row, head});

    Steps steps(kernel, withoutUnits(attention.keys));
    scf::ForOp loop = steps.loop(initial, [&](Value counter, ValueRange carried) {
      return absorb(steps.at(origin, counter), carried[0], carried[1], carried[2]);
    });
    if (kernel.schedule.stages > 1 && queries.tile)
      loop->setAttr(tile::TileDialect::kStages, b.getI64IntegerAttr(kernel.schedule.stages));

    Steps::Values finals(loop.getResults());
    if (!attention.isOnline()) {
      // A row whose keys are all masked has no weights, and gives zeros.
      Value sum = arith::MaxNumFOp::create(
          b, finals[2], rows.constant(number(std::numeric_limits<float>::min())));
      finals[0] = arith::DivFOp::create(b, finals[0], widen(sum, result));
    }
    for (auto [index, output] : llvm::enumerate(outputs)) {
      LoopTile &loopTile = index ? rows : result;
      Value target = attention.op->getNumResults() ? attention.op->getResult(index) : output.value;
      loopTile.write(loopTile.convert(finals[index], getElementTypeOrSelf(target)),
                     {target, output.map});
    }
  }

private:
  FloatAttr number(double value) { return b.getFloatAttr(real, value); }

  Loops withoutUnits(Loops loops) const {
    llvm::erase_if(loops, [&](int loop) {
      return kernel.nest.extent(loop) == 1 && loop != key && loop != head;
    });
    return loops;
  }

  Value widen(Value perRow, const LoopTile &to) {
    return tile::BroadcastOp::create(b, to.typeOf(real), perRow, 1);
  }

  Operand stage(const IndexedOperand &access, const Point &point, ArrayRef<int> axes) {
    LoopTile::Window from = LoopTile(kernel, point, axes).window(access);
    Value buffer = kernel.buffer(from.shape, getElementTypeOrSelf(access.value));
    tile::CopyOp::create(b, from.memory, from.indices, buffer, ValueRange());
    return {buffer, from.isTransposed};
  }

  Value rawScores(const Point &point, LoopTile &scores) {
    auto add = [&](const Point &at, Operand left, Value acc) {
      return multiplyTiles(b, scoring, left, stage(attention.k(), at, {head, key}), acc);
    };
    Value zero = scores.constant(number(0));
    if (queries.tile)
      return add(point, queries, zero);
    Steps steps(kernel, withoutUnits(attention.head));
    auto step = [&](Value counter, ValueRange acc) {
      Point at = steps.at(point, counter);
      return Steps::Values{add(at, stage(attention.q(), at, {row, head}), acc.front())};
    };
    return steps.loop(zero, step).getResult(0);
  }

  /// Scaled, changed by the region and masked, as powers of two.
  Value scoresAt(const Point &point, LoopTile &scores) {
    Value scale = LoopTile(kernel, point, {}).convert(attention.scale().value, real);
    Value raw = arith::MulFOp::create(b, rawScores(point, scores), scores.splat(scale));
    if (Region &region = attention.op->getRegion(0); !region.empty()) {
      IRMapping values;
      values.map(region.getArgument(0), scores.convert(raw, region.getArgument(0).getType()));
      raw = scores.convert(
          scores.evaluate(region.front().back().getOperand(0), region.front(), values), real);
    }
    if (const IndexedOperand *mask = attention.mask()) {
      Value given = scores.read(*mask);
      if (Type type = getElementTypeOrSelf(given); isa<FloatType>(type)) {
        raw = arith::AddFOp::create(b, raw, scores.convert(given, real));
      } else {
        Value isSeen = arith::CmpIOp::create(b, arith::CmpIPredicate::ne, given,
                                             scores.constant(b.getZeroAttr(type)));
        raw = arith::SelectOp::create(b, isSeen, raw, scores.constant(number(-INFINITY)));
      }
    }
    raw = arith::MulFOp::create(b, raw, scores.constant(number(std::numbers::log2e)));
    return scores.mask(raw, key, number(-INFINITY));
  }

  Steps::Values absorb(const Point &point, Value weighted, Value largest, Value sum) {
    LoopTile scores(kernel, point, {row, key}), result(kernel, point, {row, column});
    auto alongRows = [&](tile::Combiner combiner, Value tile) -> Value {
      return tile::ReduceOp::create(b, largest.getType(), combiner, tile, 1);
    };
    Value raw = scoresAt(point, scores);
    Value larger = arith::MaxNumFOp::create(b, largest, alongRows(tile::Combiner::Max, raw));
    Value decay = math::Exp2Op::create(b, arith::SubFOp::create(b, largest, larger));
    Value weights = math::Exp2Op::create(b, arith::SubFOp::create(b, raw, widen(larger, scores)));
    sum = arith::AddFOp::create(b, arith::MulFOp::create(b, sum, decay),
                                alongRows(tile::Combiner::Add, weights));
    weighted = arith::MulFOp::create(b, weighted, widen(decay, result));
    Operand left{scores.convert(weights, getElementTypeOrSelf(attention.v().value))};
    return {multiplyTiles(b, weighting, left, stage(attention.v(), point, {key, column}), weighted),
            larger, sum};
  }

  const Attention &attention;
  Kernel &kernel;
  KernelBuilder &b;
  int row, column, key, head;
  /// Of the two matmuls.
  Schedule scoring, weighting;
  FloatType real;
  /// Set if the whole head is one tile.
  Operand queries;
};

const char *obstacleTo(const Attention &attention) {
  if (requestedPlace(attention.op) == "host")
    return "it runs only as a kernel, and not on the host";
  if (!attention.isWellFormed || attention.queries.empty() || attention.head.empty() ||
      attention.keys.empty() || attention.values.empty())
    return "it needs a loop each for the queries, the keys, the head and the values' columns";
  for (const IndexedOperand &access : attention.nest.accesses)
    if (!isa<FloatType>(getElementTypeOrSelf(access.value)) &&
        !(attention.mask() && access.value == attention.mask()->value))
      return "all its operands but the mask have to be floats";
    else if (!access.memoryType().isStrided())
      return "its memrefs have to be strided";
  if (attention.op->getNumResults() % attention.outputs.size())
    return "it mixes tensors and memrefs";
  auto isPerRow = [&](const IndexedOperand &each) {
    return llvm::all_of(llvm::seq(attention.nest.size()), [&](int loop) {
      return each.uses(loop) ==
             (attention.outputs[0].uses(loop) && !llvm::is_contained(attention.values, loop));
    });
  };
  if (!llvm::all_of(attention.outputs.drop_front(), isPerRow))
    return "its maximum and its sum need one element for each row";
  if (attention.mask() && llvm::any_of(llvm::concat<const int>(attention.head, attention.values),
                                       [&](int loop) { return attention.mask()->uses(loop); }))
    return "its mask needs one element for each score";
  Region &region = attention.op->getRegion(0);
  if (!region.empty() &&
      (region.getNumArguments() != 1 || !isa<FloatType>(region.getArgument(0).getType()) ||
       region.front().empty() || region.front().back().getNumOperands() != 1 ||
       !isa<FloatType>(region.front().back().getOperand(0).getType()) ||
       !worksOnTiles(region.front())))
    return "its region has to compute a score from a score, with arith and math ops";
  return nullptr;
}

Schedule scheduleOf(const Attention &attention, int head, const Target &target) {
  const Nest &nest = attention.nest;
  Schedule schedule{.strategy = Strategy::Tiles,
                    .block = {4 * target.subgroupSize, 1, 1},
                    .tile = SmallVector<int64_t>(nest.size(), 1),
                    .row = nest.innermost(attention.queries),
                    .column = nest.innermost(attention.values),
                    .depth = nest.innermost(attention.keys),
                    .rowsFirst = true,
                    .stages = 2};
  auto fit = [&](int loop, int64_t most) {
    schedule.tile[loop] =
        std::clamp<int64_t>(llvm::PowerOf2Ceil(nest.likelyExtent(loop)), 32, most);
  };
  int64_t bytes = std::max<int64_t>(elementBytes(getElementTypeOrSelf(attention.q().value)), 2);
  int64_t widest = (target.maxSharedBytes > 96 << 10 ? kWidestHead : kWidestHead / 2) / bytes;
  fit(head, widest);
  fit(schedule.column, widest);
  fit(schedule.depth, bytes > 2 ? 32 : 64);
  schedule.tile[schedule.row] = 64;
  if ((target.features.wgmma || target.features.tcgen05) && bytes == 2 &&
      nest.likelyExtent(schedule.row) >= 1024) {
    schedule.tile[schedule.row] = 128;
    schedule.block[0] *= 2;
  }

  std::optional<iree::LoweringConfig> config = iree::configOf(attention.op);
  std::optional<iree::Translation> translation = iree::translationOf(attention.op);
  if (!followsPipeline(attention.op, translation) || !config)
    return schedule;
  if (translation)
    applyTranslation(*translation, schedule);
  schedule.isBinding = true;
  applyWorkgroupTiles(*config, nest, schedule);
  for (const auto &sizes : {config->reduction, config->partialReduction})
    if (schedule.depth < std::ssize(sizes) && sizes[schedule.depth] > 0)
      schedule.tile[schedule.depth] = std::min(sizes[schedule.depth], kLargestEntry);
  remarkOnUnused(attention.op, *config, {"serial", "thread", "subgroup", "lane", "padding"},
                 "attention");
  return schedule;
}

} // namespace

std::optional<AttentionPlan> planAttention(Operation *op, const Target &target,
                                           ArrayRef<int64_t> guesses) {
  if (!isa<iree::AttentionOp, iree::OnlineAttentionOp>(op) ||
      iree::inferAttentionDims(op)->m.empty())
    return std::nullopt;
  Attention attention(op);
  if (obstacleTo(attention))
    return std::nullopt;
  for (auto [loop, guess] : llvm::zip(attention.nest.loops, guesses))
    loop.guess = guess;
  return AttentionPlan{attention.operands, attention.outputs.size(), attention.nest,
                       scheduleOf(attention, attention.nest.longest(attention.head), target)};
}

LogicalResult replaceAttention(Operation *op, const Target &target) {
  Attention attention(op);
  if (const char *obstacle = obstacleTo(attention))
    return emitError(op->getLoc(), Code::Unsupported) << "this attention cannot run: " << obstacle;
  int head = attention.nest.longest(attention.head);
  Schedule schedule = scheduleOf(attention, head, target);
  Kernel kernel(attention.nest, schedule, target, op, op);
  for (auto [result, output] : llvm::zip(op->getResults(), attention.outputs))
    kernel.allocateResult(result, output.value);
  kernel.launch({schedule.row, schedule.column}, [&](const Point &origin) {
    AttentionKernel(attention, kernel, head).emit(origin);
  });
  for (Value result : op->getResults())
    kernel.replaceResult(result);
  op->erase();
  return success();
}

} // namespace heddle::tensors
