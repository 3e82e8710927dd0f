#include "session/worker/debugger/Sources.h"

#include "dialects/tile/Tile.h"
#include "session/worker/debugger/Accesses.h"
#include "strings/Text.h"
#include "values/ControlFlow.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/ADT/TypeSwitch.h"

#include <cfloat>

using namespace mlir;

namespace heddle::debugger {
namespace {

/// Whether it is data, rather than an index or a parameter.
bool comesFromMemory(Value value) {
  SetVector<Value> reached;
  reached.insert(value);
  for (size_t next = 0; next < reached.size(); ++next) {
    Value each = reached[next];
    if (isa<MemRefType>(each.getType()))
      return true;
    reached.insert_range(heddle::sourcesOf(each));
    if (Operation *op = each.getDefiningOp();
        op && !op->getNumRegions() && op->getName().stripDialect() != "dim")
      reached.insert_range(op->getOperands());
  }
  return false;
}

/// A NaN is the most suspect, then an infinity, then whatever is largest.
double weightOf(std::optional<Number> number) {
  return !number                      ? -1
         : std::isnan(number->real()) ? INFINITY
                                      : std::min(std::abs(number->real()), DBL_MAX);
}

class Finder {
public:
  Finder(const View &view, const Coordinates &element, Number number)
      : view(view), element(element), number(number) {}

  Sources of(OpResult result) const {
    Operation *maker = result.getOwner();
    if (std::optional<Access> load = Access::of(maker, /*writes=*/false))
      return loaded(*load);
    return TypeSwitch<Operation *, Sources>(maker)
        .Case([&](arith::SelectOp op) { return chosen(op); })
        .Case(
            [&](gpu::ShuffleOp op) { return result.getResultNumber() ? Sources() : shuffled(op); })
        .Case([&](tile::MmaOp op) { return multiplied(op); })
        .Case([&](tile::BroadcastOp op) { return one(op.getSource(), without(op.getAxis())); })
        .Case([&](tile::TransposeOp op) { return one(op.getSource(), {element[1], element[0]}); })
        .Case([&](tile::ConvertLayoutOp op) { return one(op.getSource(), element); })
        .Case([&](tile::ReshapeOp op) {
          Layout order =
              op.getOrder() ? op.getOrder()->getValue() : Layout::rowMajor(op.getType().getShape());
          return one(
              op.getSource(),
              *Layout::rowMajor(view.shapeOf(op.getSource())).elementAt(order.offsetOf(element)));
        })
        .Case([&](tile::ReduceOp op) { return reduced(op.getSource(), op.getAxis()); })
        .Case([&](tile::ReduceWithOp op) {
          return reduced(op.getSources()[result.getResultNumber()], op.getAxis());
        })
        .Case([&](vector::ReductionOp op) { return reduced(op.getVector(), 0); })
        .Case([&](gpu::AllReduceOp op) {
          return reducedOverThreads(op.getValue(), view.trace.blockThreads());
        })
        .Case([&](gpu::SubgroupReduceOp op) {
          return op.getClusterStride() == 1
                     ? reducedOverThreads(op.getValue(),
                                          op.getClusterSize().value_or(view.trace.lanes))
                     : moved(op);
        })
        .Case([&](vector::ExtractOp op) {
          Coordinates place;
          for (OpFoldResult index : op.getMixedPosition())
            place.push_back(isa<Value>(index) ? integer(cast<Value>(index))
                                              : *getConstantIntValue(index));
          llvm::append_range(place, element);
          return one(op.getSource(), place);
        })
        .Default([&](Operation *op) {
          bool isScalar = llvm::none_of(op->getOperandTypes(), llvm::IsaPred<ShapedType>);
          bool isArithmetic = op->hasTrait<OpTrait::Elementwise>() || isa<tensor::SplatOp>(op) ||
                              (isScalar && isPure(op));
          return isArithmetic ? computed(op) : moved(op);
        });
  }

private:
  int64_t integer(Value value) const {
    return view.read(value, own(value)).value_or(Number()).integer();
  }
  Coordinates own(Value operand) const {
    return isa<ShapedType>(operand.getType()) ? element : Coordinates();
  }
  Sources one(Value value, const Coordinates &place) const {
    return {{leadOf(view, value, place)}};
  }

  Coordinates without(int64_t axis) const {
    Coordinates rest = element;
    rest.erase(rest.begin() + axis);
    return rest;
  }

  Sources loaded(const Access &load) const {
    std::optional<Coordinates> place = load.placeOf(view, element);
    if (!place)
      return {{}, "it lies outside the memref, or is masked"};
    Lead lead = leadOf(view, load.memory, *place);
    lead.number = number;
    return {{lead}, "from " + lead.name};
  }

  Sources chosen(arith::SelectOp op) const {
    bool holds = integer(op.getCondition());
    Value picked = holds ? op.getTrueValue() : op.getFalseValue();
    return {one(picked, own(picked)).leads, concat("the condition is ", holds ? "true" : "false")};
  }

  Sources shuffled(gpu::ShuffleOp op) const {
    using enum gpu::ShuffleMode;
    int64_t lane = (view.thread - view.firstThread()) % view.trace.lanes,
            offset = integer(op.getOffset());
    int64_t from = op.getMode() == XOR    ? lane ^ offset
                   : op.getMode() == UP   ? lane - offset
                   : op.getMode() == DOWN ? lane + offset
                                          : offset;
    if (from < 0 || from >= std::min<int64_t>(integer(op.getWidth()), view.trace.lanes) ||
        view.thread - lane + from >= std::ssize(*view.trace.moments[view.moment].threads))
      return {{}, concat("lane ", from, " takes no part, so the value is undefined")};
    return {{leadOf(view.at(view.moment, view.thread - lane + from), op.getValue(), element)},
            concat("from lane ", from)};
  }

  /// Follows what is not finite if there is any, or else the data, or else all that can vary.
  Sources computed(Operation *op) const {
    std::vector<std::string> numbers;
    std::map<int, std::vector<Lead>> byInterest;
    for (Value operand : SetVector<Value>(op->operand_begin(), op->operand_end())) {
      Lead lead = leadOf(view, operand, own(operand));
      Operation *maker = operand.getDefiningOp();
      if (lead.number && !(maker && maker->hasTrait<OpTrait::ConstantLike>()))
        byInterest[!std::isfinite(lead.number->real()) && !std::isfinite(number.real())
                       ? 2
                       : comesFromMemory(operand)]
            .push_back(lead);
    }
    for (Value operand : op->getOperands())
      numbers.push_back(view.read(operand, own(operand)).value_or(Number()).text());
    return {byInterest.empty() ? std::vector<Lead>() : byInterest.rbegin()->second,
            numbers.size() > 1 ? "of " + join(numbers, " and ") : ""};
  }

  Sources summarised(const std::vector<Lead> &terms) const {
    auto byValue = [](const Lead &each) { return each.number.value_or(Number()).real(); };
    auto [least, most] = std::ranges::minmax(terms, {}, byValue);
    std::string note =
        concat("of ", terms.size(), " values from ", least.number.value_or(Number()).text(), " to ",
               most.number.value_or(Number()).text());
    // A maximum is one of its terms.
    if (auto same = std::ranges::find(terms, number, &Lead::number);
        same != terms.end() && number.real() != 0)
      return {{*same}, note};
    return {{std::ranges::max(terms, {}, [](const Lead &each) { return weightOf(each.number); })},
            note + "; this is the largest",
            true};
  }

  Sources reduced(Value source, int64_t axis) const {
    Coordinates place = element;
    place.insert(place.begin() + axis, 0);
    std::vector<Lead> terms;
    for (; place[axis] < tile::shapeOf(source)[axis]; ++place[axis])
      terms.push_back(leadOf(view, source, place));
    return summarised(terms);
  }

  Sources reducedOverThreads(Value source, int team) const {
    std::vector<Lead> terms;
    int first = view.thread - (view.thread - view.firstThread()) % team;
    for (int thread = first;
         thread < std::min(first + team, view.firstThread() + view.trace.blockThreads()); ++thread)
      terms.push_back(leadOf(view.at(view.moment, thread), source, element));
    return summarised(terms);
  }

  Sources multiplied(tile::MmaOp op) const {
    // Side 0 is A, and 1 is B.
    auto factorAt = [&](int side, int64_t k) {
      Value operand = op->getOperand(side);
      bool isDepthFirst = side ? !op.getTransposeB() : op.getTransposeA();
      Coordinates stored{element[side], k / op.packingOf(operand)};
      return leadOf(view, operand, isDepthFirst ? Coordinates{stored[1], stored[0]} : stored);
    };
    auto scaleAt = [&](int side, int64_t k) {
      return leadOf(view, op.getScales()[side], {element[side], k / op.getScaleBlock()});
    };
    auto valueAt = [&](int side, int64_t k) {
      Number number = factorAt(side, k).number.value_or(Number());
      if (op.packingOf(op->getOperand(side)) > 1)
        number = {ElementType::F4E2M1FN, number.bits >> k % 2 * 4 & 15};
      return number.real() *
             (op.getScales().empty() ? 1 : scaleAt(side, k).number.value_or(Number()).real());
    };
    int64_t depth = op.getK() * op.packingOf(op.getA());
    int64_t largest = 0;
    double most = -1;
    for (int64_t k = 0; k < depth; ++k) {
      Number product{ElementType::F64, std::bit_cast<uint64_t>(valueAt(0, k) * valueAt(1, k))};
      if (weightOf(product) > most)
        std::tie(largest, most) = std::pair(k, weightOf(product));
    }
    std::vector leads{leadOf(view, op.getAccumulator(), element), factorAt(0, largest),
                      factorAt(1, largest)};
    for (int side = 0; side < int(op.getScales().size()); ++side)
      leads.push_back(scaleAt(side, largest));
    return {leads,
            concat("an accumulator plus ", depth,
                   " products, of which the largest is at k = ", largest),
            true};
  }

  /// Any other op: if it only moves elements, one of its operands has this one's bits.
  Sources moved(Operation *op) const {
    int lane = (view.thread - view.firstThread()) % view.trace.lanes;
    int end = std::min(view.thread - lane + view.trace.lanes,
                       view.firstThread() + view.trace.blockThreads());
    SmallVector<int> threads{view.thread};
    llvm::append_range(
        threads, llvm::seq(view.thread - lane, isa<tile::TileOp>(op) ? view.thread - lane : end));
    Sources all{{}, "Heddle does not know how this op works; these are its operands", true};
    for (auto [turn, thread] : llvm::enumerate(threads))
      for (Value operand : op->getOperands()) {
        if (isa<MemRefType>(operand.getType()) || !view.source.numberOf(operand))
          continue;
        View other = view.at(view.moment, thread);
        Sources same{{}, "an operand has the same value"};
        anyElement(tile::shapeOf(operand), [&](const Coordinates &place) {
          if (other.read(operand, place) == number)
            same.leads.push_back(leadOf(other, operand, place));
          return !same.leads.empty();
        });
        if (!same.leads.empty())
          return same;
        if (turn == 0)
          all.leads.push_back(leadOf(view, operand, Coordinates(tile::shapeOf(operand).size())));
      }
    return all;
  }

  const View &view;
  const Coordinates &element;
  Number number;
};

} // namespace

Lead leadOf(const View &view, Value value, const Coordinates &element) {
  Lead lead{view.trace.serial, view.moment, view.thread, value, element};
  std::optional<Memory> memory = view.memoryOf(value);
  // Of global memory, only the run that was last made has the contents.
  if (!memory || isOwnedByBlock(memory->start) || view.replay.kept.get() == &view.trace)
    lead.number = view.read(value, element);
  if (memory) {
    lead.value = nullptr;
    lead.address = memory->addressOf(element);
    lead.name = spell(view.source.nameOf(value), element);
  }
  return lead;
}

Sources sourcesOf(const View &view, OpResult result, const Coordinates &element, Number number) {
  return Finder(view, element, number).of(result);
}

} // namespace heddle::debugger
