#include "lowering/tensor/kernels/LoopTile.h"

#include "dialects/tile/Tile.h"
#include "lowering/gpu/KernelFacts.h"
#include "lowering/tensor/Alignment.h"

#include "mlir/Dialect/Affine/Utils.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace heddle::tensors {

constexpr int64_t kMostStagedBytes = 64 << 10;

LoopTile::LoopTile(Kernel &kernel, Point origin, ArrayRef<int> loops, Attribute layout)
    : kernel(kernel), b(kernel.b), origin(std::move(origin)), layout(layout) {
  for (int loop : loops)
    if (loop != kNoLoop) {
      axes.push_back(loop);
      lengths.push_back(kernel.schedule.tile[loop]);
    }
}

Type LoopTile::typeOf(Type element) const {
  return axes.empty() ? element : RankedTensorType::get(lengths, element, layout);
}

Value LoopTile::splat(Value scalar) {
  return axes.empty() ? scalar : tensor::SplatOp::create(b, scalar, typeOf(scalar.getType()));
}

Value LoopTile::constant(TypedAttr scalar) {
  if (!axes.empty())
    scalar = DenseElementsAttr::get(cast<ShapedType>(typeOf(scalar.getType())), scalar);
  return arith::ConstantOp::create(b, scalar);
}

Value LoopTile::convert(Value value, Type element) {
  Type from = getElementTypeOrSelf(value), to = typeOf(element);
  if (from == element)
    return value;
  if (from.getIntOrFloatBitWidth() == element.getIntOrFloatBitWidth())
    return convert(convert(value, b.getF32Type()), element);
  bool widens = from.getIntOrFloatBitWidth() < element.getIntOrFloatBitWidth();
  if (isa<FloatType>(element))
    return widens ? Value(arith::ExtFOp::create(b, to, value))
                  : arith::TruncFOp::create(b, to, value);
  return widens ? Value(arith::ExtSIOp::create(b, to, value))
                : arith::TruncIOp::create(b, to, value);
}

Value LoopTile::flush(Value value) {
  Denormals mode = kernel.schedule.denormals;
  if (mode == Denormals::Keep || !getElementTypeOrSelf(value).isF32())
    return value;
  Value smallest = constant(b.getF32FloatAttr(std::numeric_limits<float>::min()));
  Value size = math::AbsFOp::create(b, value), zero = constant(b.getF32FloatAttr(0));
  Value isTiny = arith::CmpFOp::create(b, arith::CmpFPredicate::OLT, size, smallest);
  if (mode == Denormals::PreserveSign)
    zero = math::CopySignOp::create(b, zero, value);
  else
    isTiny = arith::AndIOp::create(b, isTiny,
                                   arith::CmpFOp::create(b, arith::CmpFPredicate::OGT, size, zero));
  return arith::SelectOp::create(b, isTiny, zero, value);
}

/// The mode holds for arithmetic, and not for ops that only move bits.
Value LoopTile::flushAround(Operation *op) {
  if (!isa<arith::ArithFastMathInterface>(op) ||
      isa<arith::NegFOp, math::AbsFOp, math::CopySignOp>(op))
    return op->getResult(0);
  OpBuilder::InsertionGuard restore(b);
  b.setInsertionPoint(op);
  for (OpOperand &operand : op->getOpOperands())
    operand.set(flush(operand.get()));
  b.setInsertionPointAfter(op);
  auto uses = llvm::to_vector(llvm::make_pointer_range(op->getResult(0).getUses()));
  Value flushed = flush(op->getResult(0));
  for (OpOperand *use : uses)
    use->set(flushed);
  return flushed;
}

Value LoopTile::indexAlong(int loop) {
  Value first = splat(origin[loop]);
  const auto *axis = llvm::find(axes, loop);
  if (axis == axes.end())
    return first;
  return arith::AddIOp::create(b, first,
                               tile::IotaOp::create(b, first.getType(), axis - axes.begin()));
}

Value LoopTile::mask(Value value, int loop, TypedAttr outside) {
  int64_t extent = kernel.nest.extent(loop);
  if (ShapedType::isStatic(extent) && extent % kernel.schedule.tile[loop] == 0 &&
      kernel.schedule.padding.empty())
    return value;
  // What is left of the loop is at most a tile long, so the comparison needs only 32 bits.
  Value left = arith::SubIOp::create(b, kernel.extent(loop), origin[loop]);
  left = arith::MinSIOp::create(b, left, kernel.b.value(kernel.schedule.tile[loop]));
  Value limit = splat(arith::IndexCastOp::create(b, b.getI32Type(), left));
  Value place = tile::IotaOp::create(b, limit.getType(), llvm::find(axes, loop) - axes.begin());
  Value inside = arith::CmpIOp::create(b, arith::CmpIPredicate::slt, place, limit);
  return arith::SelectOp::create(b, inside, value, constant(outside));
}

LoopTile::Window LoopTile::window(const IndexedOperand &access) {
  Loops loops = kernel.nest.loopsByStride(access);
  Loops own = llvm::filter_to_vector<4>(axes, [&](int loop) { return access.uses(loop); });
  Window window;
  // Those of extent 1 are not among `loops`, and stay where they are.
  auto stored =
      llvm::filter_to_vector(loops, [&](int loop) { return llvm::is_contained(own, loop); });
  int *next = stored.begin();
  for (int &loop : own)
    if (llvm::is_contained(stored, loop)) {
      window.isTransposed |= loop != *next;
      loop = *next++;
    }
  window.loops = own;
  llvm::erase_if(loops, [&](int loop) { return llvm::is_contained(own, loop); });
  loops.append(own);
  window.memory = kernel.view(access, loops);
  for (int loop : loops)
    window.indices.push_back(origin[loop]);
  for (int loop : own)
    window.shape.push_back(kernel.schedule.tile[loop]);
  return window;
}

/// Of an operand that is the same throughout the loop tile.
std::pair<Value, Point> LoopTile::element(const IndexedOperand &access) {
  const Nest &nest = kernel.nest;
  bool isMerged = llvm::any_of(nest.loops, [](const Loop &loop) { return !loop.absorbed.empty(); });
  if (axes.empty() && (!isMerged || access.map.getNumResults() == 0)) {
    auto indices = affine::expandAffineMap(b, b.getLoc(), access.map, origin);
    return {kernel.memoryOf(access.value), Point(indices->begin(), indices->end())};
  }
  Loops loops = nest.loopsByStride(access);
  Point indices;
  // A tile may lie wholly past the edge. What it then reads does not matter, but has to exist.
  for (int loop : loops)
    indices.push_back(
        axes.empty() ? origin[loop]
                     : b.createOrFold<arith::MinUIOp>(
                           origin[loop], kernel.b.value(kernel.b.index(kernel.extent(loop)) - 1)));
  return {kernel.view(access, loops), indices};
}

Value LoopTile::read(const IndexedOperand &access, bool isPromoted) {
  if (Value known = computed.lookup(access.value))
    return known;
  if (Value supplied = supply ? supply(*this, access.value) : nullptr)
    return computed[access.value] = supplied;
  Value &value = loaded[{access.value, access.map}];
  return value ? value : value = load(access, isPromoted);
}

Value LoopTile::load(const IndexedOperand &access, bool isPromoted) {
  if (!isa<ShapedType>(access.value.getType()))
    return splat(access.value);
  if (llvm::none_of(axes, [&](int loop) { return access.uses(loop); })) {
    auto [memory, indices] = element(access);
    return splat(memref::LoadOp::create(b, memory, indices));
  }
  Window from = window(access);
  Type type = typeOf(getElementTypeOrSelf(access.value));
  bool isDirect = from.shape.size() == axes.size() && !from.isTransposed;
  Type stored = isDirect ? type : RankedTensorType::get(from.shape, getElementTypeOrSelf(type));
  Value loaded =
      kernel.loadTile(from.memory, from.indices, cast<RankedTensorType>(stored), isPromoted);
  if (isDirect)
    return loaded;
  if (from.isTransposed)
    return tile::TransposeOp::create(b, type, loaded);
  return tile::BroadcastOp::create(b, type, loaded, access.uses(axes[0]) ? 1 : 0);
}

void LoopTile::write(Value value, const IndexedOperand &access) {
  if (axes.empty()) {
    auto [memory, indices] = element(access);
    memref::StoreOp::create(b, value, memory, indices);
    return;
  }
  Window to = window(access);
  if (to.isTransposed)
    value = tile::TransposeOp::create(
        b, RankedTensorType::get(to.shape, getElementTypeOrSelf(value)), value);
  // TMA cannot store such rows, and a lane's part of an accumulator would fill no sector.
  if (kernel.schedule.intrinsic && !kernel.schedule.isBinding && kernel.target.features.wgmma &&
      to.shape.size() == 2 && hasUnalignedRows(cast<MemRefType>(to.memory.getType())) &&
      llvm::product_of(to.shape) * elementBytes(getElementTypeOrSelf(value)) <= kMostStagedBytes) {
    Value staged = kernel.buffer(to.shape, getElementTypeOrSelf(value));
    tile::StoreOp::create(b, value, staged, ValueRange());
    tile::CopyOp::create(b, staged, ValueRange(), to.memory, to.indices);
    return;
  }
  tile::StoreOp::create(b, value, to.memory, to.indices);
}

Value LoopTile::evaluate(Value value, Block &body, IRMapping &values, const Member *member) {
  if (Value known = values.lookupOrNull(value))
    return known;
  Operation *op = value.getDefiningOp();
  Value result;
  if (TypedAttr scalar; matchPattern(value, m_Constant(&scalar))) {
    result = constant(scalar);
  } else if (value.getParentBlock() != &body) {
    result = splat(value);
  } else if (!op) {
    linalg::LinalgOp owner = member->op;
    OpOperand *operand = owner.getMatchingOpOperand(cast<BlockArgument>(value));
    // A matmul promotes whole factors, and a consumer's operands have numbers of their own.
    bool isPromoted = kernel.schedule.strategy == Strategy::Tiles && !isFinishing &&
                      kernel.schedule.promotes(operand);
    result = read(member->read(*operand), isPromoted);
  } else if (auto index = dyn_cast<linalg::IndexOp>(op)) {
    auto loop = dyn_cast<AffineDimExpr>(member->loops.getResult(index.getDim()));
    result = loop ? indexAlong(loop.getPosition()) : constant(b.getIndexAttr(0));
  } else {
    for (Value operand : op->getOperands())
      evaluate(operand, body, values, member);
    Operation *copy = b.clone(*op, values);
    for (Value each : copy->getResults())
      each.setType(typeOf(each.getType()));
    values.map(op->getResult(0), flushAround(copy));
    return values.lookup(value);
  }
  values.map(value, result);
  return result;
}

Value LoopTile::evaluate(Value value, const Member &member) {
  IRMapping values;
  return evaluate(value, member.op->getRegion(0).front(), values, &member);
}

Steps::Values LoopTile::apply(const Member &member, ValueRange outputs) {
  linalg::LinalgOp op = member.op;
  IRMapping values;
  for (auto [argument, output] : llvm::zip(op.getRegionOutputArgs(), outputs))
    if (output)
      values.map(argument, output);
  if (axes.empty())
    return applyToScalars(member, values);
  return llvm::map_to_vector(op.getBlock()->getTerminator()->getOperands(), [&](Value yielded) {
    return evaluate(yielded, *op.getBlock(), values, &member);
  });
}

/// Any body will do here, so it is copied whole and then fitted to the kernel.
Steps::Values LoopTile::applyToScalars(const Member &member, IRMapping &values) {
  Block &body = member.op->getRegion(0).front();
  for (BlockArgument argument : body.getArguments())
    if (!argument.use_empty())
      evaluate(argument, body, values, &member);
  SmallVector<Operation *> copies;
  for (Operation &op : body)
    b.clone(op, values)->walk([&](Operation *inner) { copies.push_back(inner); });
  Operation *yield = copies.pop_back_val();

  for (Operation *op : copies) {
    OpBuilder::InsertionGuard restore(b);
    b.setInsertionPoint(op);
    Value instead;
    if (auto index = dyn_cast<linalg::IndexOp>(op))
      instead = affine::expandAffineExpr(b, op->getLoc(), member.loops.getResult(index.getDim()),
                                         origin, {});
    else if (auto extract = dyn_cast<tensor::ExtractOp>(op))
      instead = memref::LoadOp::create(b, op->getLoc(), kernel.memoryOf(extract.getTensor()),
                                       extract.getIndices());
    else if (auto size = dyn_cast<tensor::DimOp>(op))
      instead = memref::DimOp::create(b, kernel.memoryOf(size.getSource()), size.getIndex());
    else if (op->getNumResults() == 1)
      flushAround(op);
    if (instead) {
      op->getResult(0).replaceAllUsesWith(instead);
      op->erase();
    }
  }
  Steps::Values yielded(yield->getOperands());
  yield->erase();
  return yielded;
}

Value LoopTile::start(const Group &group, const Member &member, int output) {
  if (Value scalar = group.startOf(member, output))
    return splat(scalar);
  return read(member.read(*linalg::LinalgOp(member.op).getDpsInitOperand(output)));
}

void LoopTile::finish(const Group &group, ValueRange results) {
  Location site = b.getLoc();
  isFinishing = true;
  for (const Member &member : group.members) {
    b.setLoc(member.op->getLoc());
    Steps::Values values =
        &member == group.members.begin() ? Steps::Values(results) : apply(member);
    for (auto [output, value] : llvm::enumerate(values))
      computed[member.written(output).value] = value;
    for (auto [output, value] : llvm::enumerate(values))
      if (group.escapes(member, output))
        write(value, member.written(output));
  }
  b.setLoc(site);
}

void LoopTile::finishAccumulator(const Group &group, Value acc) {
  Type accType = getElementTypeOrSelf(acc);
  if (kernel.schedule.promotes(group.root().getDpsInitOperand(0))) {
    Value buffer = kernel.buffer(shape(), accType);
    tile::StoreOp::create(b, acc, buffer, ValueRange());
    layout = nullptr;
    acc = tile::LoadOp::create(b, typeOf(accType), buffer, ValueRange(), nullptr);
  }
  Value filled = group.startOf(0);
  if (!filled || !(matchPattern(filled, m_AnyZeroFloat()) || matchPattern(filled, m_Zero()))) {
    Value first = convert(flush(start(group, 0)), accType);
    acc = isa<FloatType>(accType) ? Value(arith::AddFOp::create(b, first, acc))
                                  : arith::AddIOp::create(b, first, acc);
  }
  finish(group, convert(flush(acc), getElementTypeOrSelf(group.root().getDpsInits().front())));
}

Attribute threadLayout(Kernel &kernel, ArrayRef<int> axes, const Target &target) {
  const Schedule &schedule = kernel.schedule;
  auto loops = llvm::filter_to_vector(axes, [](int loop) { return loop != kNoLoop; });
  int64_t lanes = std::min<int64_t>(schedule.threads(), target.subgroupSize);
  if (schedule.threadTile.empty() || schedule.threads() % lanes)
    return {};
  Layout layout(LayoutParts{.shape = Shape(loops.size(), 1)});
  // As many of `count` as still fit along the loop. With 0, all that do.
  auto spread = [&](Axis axis, int loop, int64_t count) {
    if (int dim = llvm::find(loops, loop) - loops.begin(); dim < std::ssize(loops))
      layout = layout.repeat(axis, dim, std::gcd(count, schedule.tile[loop] / layout.shape()[dim]));
  };
  for (int loop : llvm::reverse(loops))
    spread(Axis::Register, loop, schedule.threadTile[loop]);
  for (auto [axis, total, given] : {std::tuple(Axis::Lane, lanes, &schedule.lanes),
                                    {Axis::Warp, schedule.threads() / lanes, &schedule.warps}}) {
    for (auto [loop, count] : *given)
      spread(axis, loop, std::gcd(count, total / layout.size(axis)));
    for (int loop : llvm::reverse(loops))
      spread(axis, loop, total / layout.size(axis));
    layout = layout.replicate(axis, total / layout.size(axis));
  }
  for (int loop : llvm::reverse(loops))
    spread(Axis::Register, loop, 0);
  return tile::LayoutAttr::get(kernel.b.getContext(), layout);
}

} // namespace heddle::tensors
