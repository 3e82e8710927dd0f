#include "session/worker/debugger/View.h"

#include "dialects/ElementTypes.h"
#include "dialects/tile/Tile.h"
#include "strings/Text.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace heddle::debugger {
namespace {

ElementType typeOf(Value value) { return *toElementType(getElementTypeOrSelf(value)); }

Number numberAt(const void *data, ElementType type) {
  Number number{type};
  std::memcpy(&number.bits, data, storageBytes(type));
  number.bits &= llvm::maskTrailingOnes<uint64_t>(type == ElementType::TF32 ? 32 : bitWidth(type));
  return number;
}

bool isInside(const Coordinates &element, ArrayRef<int64_t> shape) {
  return std::ranges::equal(element, shape,
                            [](int64_t at, int64_t size) { return at >= 0 && at < size; });
}

} // namespace

double Number::real() const {
  return type == ElementType::I64 ? double(int64_t(bits)) : decode(type, bits);
}

int64_t Number::integer() const {
  return bitWidth(type) == 64 ? int64_t(bits) : int64_t(decode(type, bits));
}

std::string Number::text() const {
  if (!isFloat(type))
    return concat(integer());
  char digits[32];
  auto end = bitWidth(type) == 64 ? std::to_chars(digits, std::end(digits), real())
                                  : std::to_chars(digits, std::end(digits), float(real()));
  return std::isnan(real()) ? "nan" : std::string(digits, end.ptr);
}

bool Memory::contains(const Coordinates &element) const { return isInside(element, sizes); }

Address Memory::addressOf(const Coordinates &element) const {
  int64_t offset = 0, leading = element.size() - (layout ? layout->rank() : 0);
  for (int64_t axis = 0; axis < leading; ++axis)
    offset = layout ? offset * sizes[axis] + element[axis] : offset + element[axis] * strides[axis];
  if (layout)
    offset = offset * layout->footprint() + layout->offsetOf(std::span(element).subspan(leading));
  return start + offset * storageBytes(type);
}

bool anyElement(ArrayRef<int64_t> shape, function_ref<bool(const Coordinates &)> visit) {
  Coordinates element(shape.size());
  for (int64_t left = llvm::product_of(shape); left > 0; --left) {
    if (visit(element))
      return true;
    for (size_t axis = shape.size(); axis-- > 0 && ++element[axis] == shape[axis];)
      element[axis] = 0;
  }
  return false;
}

bool isDistributed(Value value) {
  return isa<TensorType>(value.getType()) && !value.getDefiningOp<tensor::SplatOp>();
}

std::string spell(const std::string &name, const Coordinates &element) {
  return element.empty() ? name : concat(name, "[", join(element, ", "), "]");
}

std::pair<int, const Trace::Record *> View::find(Value value) const {
  auto records = trace.values.find(source.numberOf(value).value_or(-1));
  if (records == trace.values.end())
    return {};
  for (auto entry = records->second.lower_bound(moment); entry != records->second.begin();)
    if (--entry; entry->second.has[thread])
      return {entry->first, &entry->second};
  return {};
}

std::optional<Memory> View::memoryOf(Value value) const {
  if (auto slot = value.getDefiningOp<tile::SlotOp>()) {
    std::optional<Memory> ring = memoryOf(slot.getRing());
    std::optional<Number> index = read(slot.getIndex());
    if (!ring || !index)
      return std::nullopt;
    Coordinates first(ring->sizes.size());
    first[0] = index->integer();
    return Memory{ring->addressOf(first),
                  ring->type,
                  {ring->sizes.begin() + 1, ring->sizes.end()},
                  {ring->strides.begin() + 1, ring->strides.end()},
                  ring->layout};
  }
  const Trace::Record *record = isa<MemRefType>(value.getType()) ? find(value).second : nullptr;
  if (!record)
    return std::nullopt;
  Shape words(record->bytes / sizeof(int64_t));
  std::memcpy(words.data(), &record->data[thread * record->bytes], record->bytes);
  auto strides = words.begin() + 1 + words.size() / 2;
  return Memory{Address(words[0]),
                typeOf(value),
                {words.begin() + 1, strides},
                {strides, words.end()},
                record->layout};
}

Shape View::shapeOf(Value value) const {
  std::optional<Memory> memory = memoryOf(value);
  return memory ? memory->sizes : tile::shapeOf(value).vec();
}

int View::holderOf(Value value, const Coordinates &element) const {
  const Trace::Record *record = isDistributed(value) ? find(value).second : nullptr;
  if (!record || !record->layout || !record->layout->contains(element))
    return thread;
  int64_t lanes = record->layout->size(Axis::Lane), team = lanes * record->layout->size(Axis::Warp);
  Place place = record->layout->owner(element);
  return thread / team * team + place.warp * lanes + place.lane;
}

std::optional<Number> View::read(Address address, ElementType type) const {
  std::array<std::byte, sizeof(uint64_t)> bytes;
  if (!replay.read(trace, moment, address, std::span(bytes).first(storageBytes(type))))
    return std::nullopt;
  return numberAt(bytes.data(), type);
}

std::optional<Number> View::read(Value value, const Coordinates &element) const {
  if (isa<MemRefType>(value.getType())) {
    std::optional<Memory> memory = memoryOf(value);
    return memory && memory->contains(element) ? read(memory->addressOf(element), memory->type)
                                               : std::nullopt;
  }
  const Trace::Record *record = find(value).second;
  ArrayRef<int64_t> shape = tile::shapeOf(value);
  if (!record || !isInside(element, shape))
    return std::nullopt;
  if (auto splat = value.getDefiningOp<tensor::SplatOp>())
    return read(splat.getInput());
  int64_t position = 0;
  for (auto [at, size] : llvm::zip(element, shape))
    position = position * size + at;
  if (record->layout)
    position = record->layout->owner(element).reg;
  size_t holder = holderOf(value, element);
  if (holder >= record->has.size() || !record->has[holder])
    return std::nullopt;
  return numberAt(&record->data[holder * record->bytes + position * storageBytes(typeOf(value))],
                  typeOf(value));
}

int64_t View::iteration() const {
  auto loop = op()->getParentOfType<LoopLikeOpInterface>();
  if (auto counted = dyn_cast_or_null<scf::ForOp>(loop.getOperation())) {
    auto number = [&](Value value) { return read(value).value_or(Number()).integer(); };
    return (number(counted.getInductionVar()) - number(counted.getLowerBound())) /
           std::max<int64_t>(number(counted.getStep()), 1);
  }
  int64_t count = 0;
  for (int earlier = moment; loop && earlier-- > 0;) {
    const Trace::Moment &each = trace.moments[earlier];
    Operation *done = (*each.threads)[thread] ? source.op(each.statement) : nullptr;
    if (done == loop)
      break;
    count += isa_and_nonnull<scf::YieldOp>(done) && done->getParentOp() == loop;
  }
  return count;
}

std::optional<Result> View::tensorMemory() const {
  if (trace.tensorMemories.empty())
    return std::nullopt;
  Result cells{ElementType::F32, Shape{128, 512}};
  cells.elements.resize(llvm::product_of(*cells.shape) * sizeof(float));
  replay.read(trace, moment, trace.tensorMemories[thread / trace.blockThreads()],
              std::as_writable_bytes(std::span(cells.elements)));
  return cells;
}

Result View::gather(Value value, bool overThreads) const {
  Shape shape = shapeOf(value);
  Result result{typeOf(value), shape};
  size_t size = storageBytes(result.type);
  if (overThreads)
    result.shape->insert(result.shape->begin(), trace.blockThreads());
  // A thread that has not got to the value shows a NaN, or a zero.
  uint64_t missing = isFloat(result.type) ? encode(result.type, NAN) : 0;
  for (int each = 0; each < (overThreads ? trace.blockThreads() : 1); ++each) {
    View own = overThreads ? at(moment, firstThread() + each) : *this;
    std::optional<Memory> memory = own.memoryOf(value);
    std::vector<std::byte> span;
    Address low = UINT64_MAX, high = 0;
    if (memory && memory->sizes == shape) {
      anyElement(shape, [&](const Coordinates &element) {
        low = std::min(low, memory->addressOf(element));
        high = std::max(high, memory->addressOf(element) + size);
        return false;
      });
      // A view may be larger than what lies behind it.
      if (high > low && !own.read(high - size, result.type))
        throw Error(Code::OutOfBounds, "some of this memref lies outside every array");
      span.resize(high > low ? high - low : 0);
      replay.read(trace, moment, low, span);
    }
    anyElement(shape, [&](const Coordinates &element) {
      uint64_t bits =
          !span.empty() ? numberAt(&span[memory->addressOf(element) - low], result.type).bits
          : memory      ? missing
                        : own.read(value, element).value_or(Number{result.type, missing}).bits;
      result.elements.append(reinterpret_cast<const char *>(&bits), size);
      return false;
    });
  }
  return result;
}

} // namespace heddle::debugger
