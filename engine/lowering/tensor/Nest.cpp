#include "lowering/tensor/Nest.h"

#include "lowering/tensor/Views.h"

#include "llvm/ADT/Sequence.h"

using namespace mlir;

namespace heddle::tensors {
namespace {

bool isLinearExpression(AffineExpr expression) {
  if (auto constant = dyn_cast<AffineConstantExpr>(expression))
    return constant.getValue() >= 0;
  auto binary = dyn_cast<AffineBinaryOpExpr>(expression);
  if (!binary)
    return isa<AffineDimExpr>(expression);
  bool isScaling =
      binary.getKind() == AffineExprKind::Mul && isa<AffineConstantExpr>(binary.getRHS());
  return (isScaling || binary.getKind() == AffineExprKind::Add) &&
         isLinearExpression(binary.getLHS()) && isLinearExpression(binary.getRHS());
}

/// The last axis that a loop moves along, or -1.
int lastAxisOf(const IndexedOperand &access, int loop) {
  int axis = access.map.getNumResults();
  while (axis-- && !access.map.getResult(axis).isFunctionOfDim(loop)) {
  }
  return axis;
}

/// Whether a step of `outer` goes exactly where `inner` ends.
bool runsOn(const IndexedOperand &access, int outer, int inner, const Loop &run) {
  if (!access.uses(outer) || !access.uses(inner))
    return access.uses(outer) == access.uses(inner);
  int64_t far = access.stride(outer), near = access.stride(inner);
  if (!ShapedType::isDynamicShape({far, near, run.extent}))
    return far == near * run.extent;
  int top = run.absorbed.empty() ? inner : run.absorbed.back();
  return access.memoryType().getLayout().isIdentity() && access.map.isProjectedPermutation() &&
         lastAxisOf(access, outer) + 1 == lastAxisOf(access, top);
}

Loops loopsOfKind(const Nest &nest, bool isReduction) {
  return llvm::filter_to_vector<4>(llvm::seq(nest.size()), [&](int loop) {
    return nest.loops[loop].isReduction == isReduction && nest.extent(loop) != 1;
  });
}

} // namespace

bool IndexedOperand::isLinear() const { return llvm::all_of(map.getResults(), isLinearExpression); }

int64_t IndexedOperand::coefficient(int axis, int loop) const {
  SmallVector<int64_t> point(map.getNumDims(), 0);
  int64_t start = map.compose(point)[axis];
  if (loop == kNoLoop)
    return start;
  point[loop] = 1;
  return map.compose(point)[axis] - start;
}

int64_t IndexedOperand::stride(int loop) const {
  int64_t sum = 0;
  for (auto [axis, distance] : llvm::enumerate(memoryType().getStridesAndOffset().first)) {
    int64_t steps = coefficient(axis, loop);
    if (steps && ShapedType::isDynamic(distance))
      return ShapedType::kDynamic;
    sum += steps * distance;
  }
  return sum;
}

MemRefType IndexedOperand::memoryType() const { return memoryTypeOf(value); }

Nest Nest::of(ArrayRef<IndexedOperand> operands) {
  Nest nest;
  std::map<int, int64_t> extents;
  for (const IndexedOperand &access : operands) {
    auto shaped = dyn_cast<ShapedType>(access.value.getType());
    if (!shaped)
      continue;
    nest.accesses.push_back(access);
    for (auto [position, size] : llvm::zip(access.map.getResults(), shaped.getShape()))
      if (auto loop = dyn_cast<AffineDimExpr>(position)) {
        int64_t &extent = extents.try_emplace(loop.getPosition(), size).first->second;
        extent = std::max(extent, size);
      }
  }
  nest.loops.resize(operands.front().map.getNumDims());
  for (auto [loop, extent] : extents)
    nest.loops[loop].extent = extent;
  return nest;
}

int64_t Nest::likelyExtent(int loop) const {
  return ShapedType::isDynamic(extent(loop)) ? loops[loop].guess
                                             : std::max<int64_t>(extent(loop), 1);
}

Loops Nest::parallelLoops() const { return loopsOfKind(*this, false); }
Loops Nest::reductionLoops() const { return loopsOfKind(*this, true); }

int Nest::innermost(const Loops &among) const {
  for (int loop : llvm::reverse(among))
    if (extent(loop) != 1)
      return loop;
  return among.back();
}

int Nest::longest(const Loops &among) const {
  return *llvm::max_element(llvm::reverse(among),
                            [&](int a, int b) { return likelyExtent(a) < likelyExtent(b); });
}

Loops Nest::loopsByStride(const IndexedOperand &access) const {
  Loops used = llvm::filter_to_vector<4>(
      llvm::seq(size()), [&](int loop) { return access.uses(loop) && extent(loop) != 1; });
  // Dynamic strides are taken to be larger than static ones, and row-major among themselves.
  auto order = [&](int loop) {
    return std::tuple(uint64_t(access.stride(loop)), -lastAxisOf(access, loop), -loop);
  };
  llvm::sort(used, [&](int a, int b) { return order(a) > order(b); });
  return used;
}

void Nest::mergeLoops(function_ref<bool(int)> mayGo, const IndexedOperand &gathered) {
  auto fits = [&](int outer, int inner) {
    return outer != inner && extent(outer) != 1 && extent(inner) != 1 && mayGo(outer) &&
           loops[outer].isReduction == loops[inner].isReduction;
  };
  for (bool merged = true; std::exchange(merged, false);)
    for (int inner : llvm::reverse(llvm::seq(size())))
      for (int outer : llvm::reverse(llvm::seq(size()))) {
        Loop &run = loops[inner];
        if (!fits(outer, inner) || !llvm::all_of(accesses, [&](const IndexedOperand &access) {
              return access.value == gathered.value && access.map == gathered.map
                         ? access.uses(outer) && access.uses(inner)
                         : runsOn(access, outer, inner, run);
            }))
          continue;
        bool isDynamic = ShapedType::isDynamicShape({run.extent, extent(outer)});
        run.guess = std::min<double>(double(likelyExtent(inner)) * likelyExtent(outer), 1 << 30);
        run.extent = isDynamic ? ShapedType::kDynamic : run.extent * extent(outer);
        run.absorbed.push_back(outer);
        run.absorbed.append(loops[outer].absorbed);
        loops[outer] = {.isReduction = run.isReduction};
        merged = true;
      }
}

} // namespace heddle::tensors
