#include "session/caller/Loan.h"

#include "strings/Text.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/STLFunctionalExtras.h"

#include <algorithm>
#include <cstring>

namespace heddle {
namespace {

/// From the lowest element to the end of the highest.
std::pair<std::byte *, std::byte *> extentOf(const Array &array) {
  int64_t lowest = 0, highest = 0, size = storageBytes(array.type);
  if (array.count == 0)
    return {array.data(), array.data()};
  for (auto [extent, stride] : llvm::zip(array.shape, array.strides))
    (stride < 0 ? lowest : highest) += (extent - 1) * stride;
  return {array.data() + lowest * size, array.data() + (highest + 1) * size};
}

bool mayOverlap(const Array &a, const Array &b) {
  auto [first, second] = std::pair(extentOf(a), extentOf(b));
  return std::max(first.first, second.first) < std::min(first.second, second.second);
}

/// Visits the contiguous runs of elements in row-major order, by their distance from the first
/// element and their length, in bytes.
void forEachRun(const Array &array, llvm::function_ref<void(int64_t, size_t)> visit) {
  int64_t run = 1, outer = array.shape.size(), size = storageBytes(array.type);
  while (outer > 0 && (array.shape[outer - 1] == 1 || array.strides[outer - 1] == run))
    run *= array.shape[--outer];
  auto descend = [&](auto &self, int64_t axis, int64_t at) -> void {
    if (axis == outer)
      return visit(at * size, run * size);
    for (int64_t index = 0; index < array.shape[axis]; ++index)
      self(self, axis + 1, at + index * array.strides[axis]);
  };
  if (array.count)
    descend(descend, 0, 0);
}

Error wroteReadOnly(size_t argument) {
  return Error(Code::Argument,
               concat("argument ", argument + 1, " is read-only, but the function wrote to it"));
}

} // namespace

void Loan::View::forEachPart(llvm::function_ref<void(int64_t, size_t)> visit) const {
  auto [begin, end] = extentOf(*array);
  isPointer ? visit(begin - array->data(), end - begin) : forEachRun(*array, visit);
}

Loan::Loan(Session &session, std::span<const CallArgument> arguments,
           std::span<const Parameter> parameters)
    : session(session) {
  for (auto [index, argument, parameter] : llvm::enumerate(arguments, parameters)) {
    const auto *given = std::get_if<std::shared_ptr<Array>>(&argument);
    if (!given)
      continue;
    const Array &array = **given;
    auto view = llvm::find_if(views, [&](const View &known) {
      auto key = [](const Array &a) {
        return std::tie(a.type, a.shape, a.strides, a.isReadOnly, a.mustNotChange);
      };
      return known.array->data() == array.data() && key(*known.array) == key(array) &&
             known.isTensor == parameter.isTensor && known.isPointer == parameter.isPointer;
    });
    if (view == views.end())
      view =
          views.insert(view, {*given, index, parameter.isTensor, parameter.isPointer, false, true});
    view->mayBeWritten |= parameter.mayBeWritten;
    view->keepsStrides &= parameter.describes(array.shape, array.strides) &&
                          std::bit_cast<uintptr_t>(array.data()) % storageBytes(array.type) == 0;
    viewOf[index] = view - views.begin();
  }

  auto interfere = [](const View &a, const View &b) {
    return &a != &b && (a.mayBeWritten || b.mayBeWritten) && mayOverlap(*a.array, *b.array);
  };
  // A tensor is a value, which no store can change.
  auto canShare = [](const View &view) { return view.keepsStrides && !view.isTensor; };
  for (View &view : views) {
    if (view.place.holder)
      continue;
    std::vector<View *> group{&view};
    for (size_t next = 0; next < group.size() && canShare(view); ++next)
      for (View &other : views)
        if (canShare(other) && !llvm::is_contained(group, &other) && interfere(*group[next], other))
          group.push_back(&other);
    bool isDisturbed =
        llvm::any_of(views, [&](const View &other) { return interfere(view, other); });
    if (!view.array->borrowed && group.size() == 1 && !(view.isTensor && isDisturbed))
      view.place = {view.array, 0, view.array->strides};
    else if (view.keepsStrides)
      copyTogether(group);
    else
      copyDensely(view);
  }
}

/// The array keeps it, so that the next call finds it mapped, and allocated on the device.
std::shared_ptr<Array> Loan::holderFor(Array &array, size_t bytes) {
  if (array.lastHolder.use_count() != 1 || array.lastHolder->bytes() != bytes)
    array.lastHolder = session.createArray(ElementType::I8, {int64_t(bytes)});
  return array.lastHolder;
}

void Loan::copyTogether(std::span<View *const> group) {
  auto [begin, end] = extentOf(*group[0]->array);
  size_t widest = 1;
  for (const View *view : group) {
    begin = std::min(begin, extentOf(*view->array).first);
    end = std::max(end, extentOf(*view->array).second);
    // A kernel may have been compiled for the alignment that its pointers have.
    widest = std::max(widest, view->isPointer ? 16 : storageBytes(view->array->type));
  }
  begin -= std::bit_cast<uintptr_t>(begin) % widest;
  std::shared_ptr<Array> holder = holderFor(*group[0]->array, end - begin);
  std::byte *copy = session.write(*holder);
  for (View *view : group) {
    Array &array = *view->array;
    const std::byte *from = array.borrowed ? array.data() : session.read(array);
    view->place = {holder, from - begin, array.strides};
    view->forEachPart([&](int64_t at, size_t bytes) {
      std::memcpy(copy + view->place.offset + at, from + at, bytes);
    });
  }
}

void Loan::copyDensely(View &view) {
  Array &array = *view.array;
  view.place = {holderFor(array, array.bytes()), 0, rowMajorStrides(array.shape)};
  std::byte *copy = session.write(*view.place.holder), *next = copy;
  forEachRun(array,
             [&](int64_t at, size_t bytes) { next = std::copy_n(array.data() + at, bytes, next); });
  if (view.mayBeWritten)
    view.before.assign(copy, next);
}

void Loan::giveBack() {
  auto copies = llvm::make_filter_range(
      views, [](const View &view) { return view.mayBeWritten && view.place.holder != view.array; });
  // Read-only views come last: by then, what other arguments wrote to them is no difference.
  for (bool isFrozen : {false, true})
    for (View &view : copies) {
      Array &array = *view.array;
      if (!view.keepsStrides || array.mustNotChange != isFrozen)
        continue;
      const std::byte *copy = session.read(*view.place.holder) + view.place.offset;
      std::byte *own = array.borrowed ? array.data() : session.write(array);
      view.forEachPart([&](int64_t at, size_t bytes) {
        if (!isFrozen)
          std::memcpy(own + at, copy + at, bytes);
        else if (std::memcmp(own + at, copy + at, bytes) != 0)
          throw wroteReadOnly(view.argument);
      });
    }
  for (View &view : copies)
    if (!view.keepsStrides)
      giveBackChanges(view);
}

void Loan::giveBackChanges(View &view) {
  Array &array = *view.array;
  const std::byte *before = view.before.data(), *after = session.read(*view.place.holder);
  size_t size = storageBytes(array.type);
  forEachRun(array, [&](int64_t at, size_t bytes) {
    for (std::byte *own = array.data() + at, *end = own + bytes; own < end;
         own += size, before += size, after += size) {
      if (std::memcmp(before, after, size) == 0)
        continue;
      if (array.mustNotChange)
        throw wroteReadOnly(view.argument);
      if (std::memcmp(before, own, size) != 0)
        throw Error(Code::Argument,
                    concat("the function wrote one element both through argument ",
                           view.argument + 1,
                           " and through a view that overlaps it, in an order "
                           "that is not known: the argument was copied, since its type cannot "
                           "describe the strides [",
                           join(array.strides, ", "), "]; give the type a strided layout"));
      std::memcpy(own, after, size);
    }
  });
}

} // namespace heddle
