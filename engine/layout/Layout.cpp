#include "layout/Layout.h"

#include "strings/Text.h"
#include "support/Diagnostic.h"
#include "support/Invariant.h"

#include <algorithm>
#include <bit>
#include <functional>
#include <iterator>
#include <numeric>
#include <utility>

namespace heddle {
namespace {

/// Keeps every product and offset far from overflow.
constexpr int kMaxPlaceBits = 31;
constexpr int64_t kMaxPlaces = int64_t(1) << kMaxPlaceBits;

int64_t productOf(const Digits &digits) {
  int64_t product = 1;
  for (const Digit &digit : digits)
    product *= digit.extent;
  return product;
}

/// Moves `element` by the digits of `number`.
void advance(Coordinates &element, const Digits &digits, int64_t number) {
  for (const Digit &digit : digits) {
    if (!digit.replicates())
      element[digit.dim] += number % digit.extent * digit.stride;
    number /= digit.extent;
  }
}

/// The smallest number whose digits lead to `element`.
int64_t numberOf(std::span<const int64_t> element, const Digits &digits) {
  int64_t number = 0, weight = 1;
  for (const Digit &digit : digits) {
    if (!digit.replicates())
      number += element[digit.dim] / digit.stride % digit.extent * weight;
    weight *= digit.extent;
  }
  return number;
}

/// All such numbers, in rising order.
std::vector<int64_t> numbersOf(std::span<const int64_t> element, const Digits &digits) {
  std::vector<int64_t> numbers{numberOf(element, digits)};
  int64_t weight = 1;
  for (const Digit &digit : digits) {
    if (size_t known = numbers.size(); digit.replicates())
      for (int64_t copy = 1; copy < digit.extent; ++copy)
        for (size_t i = 0; i < known; ++i)
          numbers.push_back(numbers[i] + copy * weight);
    weight *= digit.extent;
  }
  return numbers;
}

Digits simplified(const Digits &digits) {
  Digits result;
  for (Digit digit : digits) {
    if (digit.extent == 1)
      continue;
    if (digit.replicates())
      digit.stride = 0;
    if (!result.empty() && result.back().dim == digit.dim &&
        result.back().stride * result.back().extent == digit.stride)
      result.back().extent *= digit.extent;
    else
      result.push_back(digit);
  }
  return result;
}

std::string digitProblem(const LayoutParts &parts) {
  int64_t places = 1;
  for (Axis axis : kAllAxes) {
    for (const Digit &digit : parts.digits(axis)) {
      if (digit.extent < 1)
        return concat("a digit of '", axisName(axis), "' has extent ", digit.extent);
      if (digit.extent > kMaxPlaces / places)
        return concat("a layout may have at most ", kMaxPlaces, " places");
      places *= digit.extent;
      if (digit.replicates() && axis == Axis::Offset && digit.extent > 1)
        return "shared memory cannot hold copies of an element";
      if (digit.dim < Digit::kNoDim || digit.dim >= std::ssize(parts.shape))
        return concat("a digit of '", axisName(axis), "' moves along d", digit.dim,
                      ", but the shape has rank ", parts.shape.size());
    }
  }
  return "";
}

std::string coverageProblem(const LayoutParts &parts, int dim) {
  Digits along;
  for (Axis axis : kAllAxes)
    for (const Digit &digit : parts.digits(axis))
      if (digit.dim == dim && digit.extent > 1)
        along.push_back(digit);
  std::ranges::sort(along, {}, &Digit::stride);
  int64_t covered = 1;
  for (const Digit &digit : along) {
    if (digit.stride != covered)
      return concat("the digits of d", dim, digit.stride < covered ? " overlap" : " leave a gap",
                    ": the next stride should be ", covered, ", but is ", digit.stride);
    covered *= digit.extent;
  }
  if (covered != parts.shape[dim])
    return concat("the digits of d", dim, " cover ", covered, " elements, but its extent is ",
                  parts.shape[dim]);
  return "";
}

std::string sharedProblem(const LayoutParts &parts) {
  const auto &[bits, base, shift] = parts.swizzle;
  int64_t offsets = productOf(parts.offsets);
  bool isFragment =
      productOf(parts.registers) * productOf(parts.lanes) * productOf(parts.warps) > 1;
  if (parts.inTensorMemory && (offsets > 1 || parts.swizzle))
    return "tensor memory has columns, lanes and blocks, and no offsets or swizzle";
  if (isFragment && !parts.inTensorMemory && (offsets > 1 || parts.swizzle || parts.padding))
    return "a layout has either registers, lanes and warps, or offsets, swizzle and padding";
  if (parts.swizzle) {
    if (bits < 0 || base < 0 || shift < bits || int64_t(bits) + base + shift > kMaxPlaceBits)
      return concat("a swizzle needs 0 <= bits <= shift and base >= 0, and their sum at most ",
                    kMaxPlaceBits);
    if (int64_t block = int64_t(1) << (base + bits); offsets % block)
      return concat("the swizzle permutes blocks of ", block, " elements, which does not divide ",
                    offsets);
  }
  const auto &[every, amount] = parts.padding;
  if (parts.padding && (every < 1 || amount < 0 || every > kMaxPlaces || amount > kMaxPlaces))
    return concat("padding needs a period and an amount from 1 to ", kMaxPlaces);
  return "";
}

std::string flipProblem(const LayoutParts &parts) {
  auto isBit = [&](int dim, int64_t bit) {
    return dim >= 0 && dim < std::ssize(parts.shape) && std::has_single_bit(uint64_t(bit)) &&
           bit < parts.shape[dim] && parts.shape[dim] % (2 * bit) == 0;
  };
  for (auto [dim, bit, byDim, byBit] : parts.flips)
    if (!isBit(dim, bit) || !isBit(byDim, byBit) || (dim == byDim && bit == byBit))
      return "an xor needs two different bits of the coordinates";
  return "";
}

std::string problemOf(const LayoutParts &parts) {
  std::string problem = digitProblem(parts);
  for (size_t dim = 0; problem.empty() && dim < parts.shape.size(); ++dim)
    problem = coverageProblem(parts, dim);
  problem = problem.empty() ? flipProblem(parts) : problem;
  return problem.empty() ? sharedProblem(parts) : problem;
}

template <typename Function>
void forEachDigit(LayoutParts &parts, Function function) {
  for (Axis axis : kAllAxes)
    for (Digit &digit : parts.digits(axis))
      if (!digit.replicates())
        function(digit);
}

/// Of the digits and the flips.
template <typename Function>
void renumberDims(LayoutParts &parts, Function numberOf) {
  forEachDigit(parts, [&](Digit &digit) { digit.dim = numberOf(digit.dim); });
  for (Flip &flip : parts.flips)
    flip = {numberOf(flip.dim), flip.bit, numberOf(flip.byDim), flip.byBit};
}

Shape rowMajorStrides(const Shape &shape) {
  Shape strides(shape.size());
  std::exclusive_scan(shape.rbegin(), shape.rend(), strides.rbegin(), int64_t(1),
                      std::multiplies());
  return strides;
}

/// One step of the digit `from` becomes `stride` steps along the new dimension `dim`.
struct Stretch {
  Digit from;
  int dim;
  int64_t stride;
};

/// Cuts each digit where one stretch ends and the next begins.
std::optional<Layout> remapped(LayoutParts parts, Shape shape, std::span<const Stretch> stretches) {
  if (!parts.flips.empty())
    return std::nullopt;
  parts.shape = std::move(shape);
  for (Axis axis : kAllAxes) {
    Digits pieces;
    for (Digit digit : simplified(parts.digits(axis))) {
      if (digit.replicates())
        pieces.push_back(digit);
      while (!digit.replicates() && digit.extent > 1) {
        const auto &[from, dim, stride] = *std::ranges::find_if(stretches, [&](const Stretch &s) {
          return s.from.dim == digit.dim && s.from.stride <= digit.stride &&
                 digit.stride < s.from.stride * s.from.extent;
        });
        int64_t extent = std::min(digit.extent, from.stride * from.extent / digit.stride);
        if (digit.stride % from.stride || extent < 2 || digit.extent % extent)
          return std::nullopt;
        pieces.push_back({extent, dim, digit.stride / from.stride * stride});
        digit = {digit.extent / extent, digit.dim, digit.stride * extent};
      }
    }
    parts.digits(axis) = std::move(pieces);
  }
  return Layout::create(std::move(parts));
}

} // namespace

const char *axisName(Axis axis, bool inTensorMemory) {
  return (inTensorMemory ? std::array{"column", "lane", "block", "offset"}
                         : std::array{"register", "lane", "warp", "offset"})[size_t(axis)];
}

Swizzle Swizzle::ofWidth(int rowBytes, int elementBits) {
  return {std::countr_zero(unsigned(rowBytes / 16)), std::countr_zero(unsigned(128 / elementBits)),
          3};
}

Digits &LayoutParts::digits(Axis axis) {
  return *std::array{&registers, &lanes, &warps, &offsets}[size_t(axis)];
}

const Digits &LayoutParts::digits(Axis axis) const {
  return *std::array{&registers, &lanes, &warps, &offsets}[size_t(axis)];
}

Layout::Layout(LayoutParts parts) {
  if (std::string problem = problemOf(parts); !problem.empty())
    throw Error(Code::Argument, "invalid layout: " + problem);
  *this = canonical(std::move(parts));
}

std::optional<Layout> Layout::create(LayoutParts parts, std::string *problem) {
  std::string found = problemOf(parts);
  if (problem)
    *problem = found;
  return found.empty() ? std::optional(canonical(std::move(parts))) : std::nullopt;
}

Layout Layout::canonical(LayoutParts parts) {
  for (Axis axis : kAllAxes)
    parts.digits(axis) = simplified(parts.digits(axis));
  if (!parts.swizzle)
    parts.swizzle = {};
  if (!parts.padding)
    parts.padding = {};
  Layout layout;
  layout.all = std::move(parts);
  return layout;
}

Layout Layout::rowMajor(const Shape &shape) {
  LayoutParts parts{.shape = shape};
  for (int dim = shape.size(); dim--;)
    parts.offsets.push_back({shape[dim], dim, 1});
  return canonical(std::move(parts));
}

int64_t Layout::size(Axis axis) const { return productOf(digits(axis)); }

int64_t Layout::elementCount() const {
  return std::accumulate(shape().begin(), shape().end(), int64_t(1), std::multiplies());
}

int64_t Layout::copies() const {
  int64_t places = 1;
  for (Axis axis : kAllAxes)
    places *= size(axis);
  return places / elementCount();
}

int64_t Layout::footprint() const { return padding()(size(Axis::Offset)); }

bool Layout::contains(std::span<const int64_t> element) const {
  return std::ranges::equal(element, shape(), [](int64_t coordinate, int64_t extent) {
    return coordinate >= 0 && coordinate < extent;
  });
}

Coordinates Layout::flipped(Coordinates element) const {
  for (const Flip &flip : all.flips)
    flip(element);
  return element;
}

Coordinates Layout::unflipped(std::span<const int64_t> given) const {
  Coordinates element(given.begin(), given.end());
  for (auto flip = all.flips.rbegin(); flip != all.flips.rend(); ++flip)
    (*flip)(element);
  return element;
}

Coordinates Layout::apply(Place place) const {
  Coordinates element(rank());
  advance(element, all.registers, place.reg);
  advance(element, all.lanes, padding().undo(place.lane).value_or(0));
  advance(element, all.warps, place.warp);
  return flipped(std::move(element));
}

Place Layout::owner(std::span<const int64_t> given) const {
  Coordinates element = unflipped(given);
  return {numberOf(element, all.registers), padding()(numberOf(element, all.lanes)),
          numberOf(element, all.warps)};
}

std::vector<Place> Layout::owners(std::span<const int64_t> given) const {
  Coordinates element = unflipped(given);
  std::vector<Place> places;
  for (int64_t warp : numbersOf(element, all.warps))
    for (int64_t lane : numbersOf(element, all.lanes))
      for (int64_t reg : numbersOf(element, all.registers))
        places.push_back({reg, padding()(lane), warp});
  return places;
}

int64_t Layout::offsetOf(std::span<const int64_t> element) const {
  return padding()(swizzle()(numberOf(unflipped(element), all.offsets)));
}

std::optional<Coordinates> Layout::elementAt(int64_t offset) const {
  std::optional<int64_t> unpadded = padding().undo(offset);
  if (offset < 0 || !unpadded || *unpadded >= size(Axis::Offset))
    return std::nullopt;
  Coordinates element(rank());
  advance(element, all.offsets, swizzle()(*unpadded));
  return flipped(std::move(element));
}

int64_t Layout::contiguousRun(int dim) const {
  const Digits &fastest = isShared() ? all.offsets : all.registers;
  if (fastest.empty() || fastest.front().dim != dim || fastest.front().stride != 1)
    return 1;
  int64_t run = fastest.front().extent;
  if (swizzle())
    run = std::gcd(run, int64_t(1) << swizzle().base);
  if (padding() && isShared())
    run = std::gcd(run, std::gcd(padding().every, padding().amount));
  for (const Flip &flip : all.flips)
    run =
        std::gcd(run, std::gcd(flip.dim == dim ? flip.bit : 0, flip.byDim == dim ? flip.byBit : 0));
  return run;
}

Layout Layout::repeat(Axis axis, int dim, int64_t count) const {
  HEDDLE_ASSERT(dim >= 0 && dim < rank() && count > 0, "no such repetition");
  LayoutParts parts = all;
  parts.digits(axis).push_back({count, dim, parts.shape[dim]});
  parts.shape[dim] *= count;
  return canonical(std::move(parts));
}

Layout Layout::replicate(Axis axis, int64_t count) const {
  LayoutParts parts = all;
  parts.digits(axis).push_back(Digit::copies(count));
  return canonical(std::move(parts));
}

Layout Layout::slice(int dim) const {
  HEDDLE_ASSERT(dim >= 0 && dim < rank() && !hasFlips(), "no such slice");
  LayoutParts parts = all;
  parts.shape.erase(parts.shape.begin() + dim);
  std::erase_if(parts.registers, [&](const Digit &digit) { return digit.dim == dim; });
  forEachDigit(parts, [&](Digit &digit) {
    digit.dim = digit.dim == dim ? Digit::kNoDim : digit.dim - (digit.dim > dim);
  });
  return canonical(std::move(parts));
}

Layout Layout::insertDim(int dim) const {
  LayoutParts parts = all;
  parts.shape.insert(parts.shape.begin() + dim, 1);
  renumberDims(parts, [&](int old) { return old + (old >= dim); });
  return canonical(std::move(parts));
}

Layout Layout::permute(std::span<const int64_t> order) const {
  HEDDLE_ASSERT(order.size() == rank(), "a permutation has another rank");
  LayoutParts parts = all;
  for (int dim = 0; dim < rank(); ++dim)
    parts.shape[dim] = shape()[order[dim]];
  renumberDims(parts, [&](int old) { return int(std::ranges::find(order, old) - order.begin()); });
  return canonical(std::move(parts));
}

Layout Layout::transposed() const {
  std::vector<int64_t> order(rank());
  std::iota(order.rbegin(), order.rend(), 0);
  return permute(order);
}

std::optional<Layout> Layout::composeWithInverse(const Layout &other) const {
  if (other.shape() != shape() || other.copies() > 1 || other.swizzle() || other.padding() ||
      other.hasFlips())
    return std::nullopt;
  std::vector<Axis> axes{Axis::Warp, Axis::Lane, Axis::Register};
  if (other.isShared())
    axes = {Axis::Offset};
  Shape places;
  std::vector<Stretch> stretches;
  for (Axis axis : axes) {
    int64_t weight = 1;
    for (const Digit &digit : other.digits(axis)) {
      stretches.push_back({digit, int(places.size()), weight});
      weight *= digit.extent;
    }
    places.push_back(weight);
  }
  return remapped(all, std::move(places), stretches);
}

std::optional<Layout> Layout::inverse() const {
  return rowMajor(shape()).composeWithInverse(*this);
}

std::optional<Layout> Layout::reshape(const Shape &newShape) const {
  int64_t count = 1;
  std::vector<Stretch> stretches;
  for (int dim = newShape.size(); dim--;) {
    if (newShape[dim] < 1 || newShape[dim] > kMaxPlaces / count)
      return std::nullopt;
    stretches.push_back({{newShape[dim], 0, count}, dim, 1});
    count *= newShape[dim];
  }
  if (count != elementCount())
    return std::nullopt;

  // First onto one flat dimension, where digits may join.
  LayoutParts flat = all;
  Shape strides = rowMajorStrides(shape());
  forEachDigit(flat,
               [&](Digit &digit) { digit = {digit.extent, 0, digit.stride * strides[digit.dim]}; });
  return remapped(std::move(flat), newShape, stretches);
}

std::optional<Layout> Layout::with(Swizzle newSwizzle, Padding newPadding) const {
  LayoutParts parts = all;
  parts.swizzle = newSwizzle;
  parts.padding = newPadding;
  return create(std::move(parts));
}

void requireListable(const Layout &layout) {
  constexpr int64_t kLimit = 1 << 20;
  if (int64_t places = layout.elementCount() * layout.copies(); places > kLimit)
    throw Error(Code::InputLimit, concat("the layout has ", places, " places, and at most ", kLimit,
                                         " can be listed"));
}

} // namespace heddle
