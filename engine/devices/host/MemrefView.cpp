#include "devices/host/MemrefView.h"

#include "lowering/gpu/KernelFacts.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

#include <bit>

using namespace mlir;

namespace heddle {

MemrefView MemrefView::read(BaseMemRefType type, const int64_t *slots) {
  int64_t rank = type.hasRank() ? type.getRank() : slots[0];
  if (!type.hasRank())
    slots = std::bit_cast<const int64_t *>(slots[1]);
  return {type.getElementType(),
          elementBytes(type.getElementType()),
          std::bit_cast<std::byte *>(slots[0]),
          std::bit_cast<std::byte *>(slots[1]),
          slots[2],
          {slots + 3, slots + 3 + rank},
          {slots + 3 + rank, slots + 3 + 2 * rank}};
}

MemrefView MemrefView::dense(Type element, ArrayRef<int64_t> sizes) {
  return {.element = element,
          .elementSize = elementBytes(element),
          .sizes = llvm::to_vector(sizes),
          .strides = computeStrides(sizes)};
}

MemrefView::Slots MemrefView::slots() const {
  Slots all = {std::bit_cast<int64_t>(allocated), std::bit_cast<int64_t>(aligned), offset};
  all.append(sizes);
  all.append(strides);
  return all;
}

int64_t MemrefView::count() const { return llvm::product_of(sizes); }

bool MemrefView::isDense() const {
  for (auto [size, stride, dense] : llvm::zip(sizes, strides, computeStrides(sizes)))
    if (size > 1 && stride != dense)
      return count() == 0;
  return true;
}

std::span<std::byte> MemrefView::extent() const {
  if (count() == 0)
    return {data(), 0};
  int64_t lowest = 0, highest = 0;
  for (auto [size, stride] : llvm::zip(sizes, strides))
    (stride < 0 ? lowest : highest) += (size - 1) * stride;
  return {data() + lowest * elementSize, size_t((highest - lowest + 1) * elementSize)};
}

void forEachRun(const MemrefView &first, const MemrefView &second,
                function_ref<void(std::byte *, std::byte *, int64_t)> visit) {
  int64_t run = 1;
  int64_t outer = first.rank();
  while (outer > 0 && (first.sizes[outer - 1] == 1 ||
                       (first.strides[outer - 1] == run && second.strides[outer - 1] == run)))
    run *= first.sizes[--outer];
  for (int64_t number = 0; number * run < first.count(); ++number) {
    int64_t inFirst = 0, inSecond = 0;
    for (int64_t axis = outer - 1, rest = number; axis >= 0; rest /= first.sizes[axis--]) {
      inFirst += rest % first.sizes[axis] * first.strides[axis];
      inSecond += rest % first.sizes[axis] * second.strides[axis];
    }
    visit(first.data() + inFirst * first.elementSize, second.data() + inSecond * second.elementSize,
          run);
  }
}

} // namespace heddle
