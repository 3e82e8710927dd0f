#include "lowering/triton/Translator.h"

#include "dialects/Diagnostics.h"
#include "dialects/observe/Observe.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace heddle::tt {
namespace {

/// Without the frames in Triton's own library, such as tl.sum's. Null if no other is left.
LocationAttr inUsersCode(Location location) {
  if (auto named = dyn_cast<NameLoc>(location)) {
    LocationAttr inner = inUsersCode(named.getChildLoc());
    return inner ? NameLoc::get(named.getName(), inner) : inner;
  }
  if (auto call = dyn_cast<CallSiteLoc>(location)) {
    LocationAttr callee = inUsersCode(call.getCallee()), caller = inUsersCode(call.getCaller());
    return callee && caller ? CallSiteLoc::get(callee, caller) : callee ? callee : caller;
  }
  auto place = location->findInstanceOf<FileLineColRange>();
  return place && !place.getFilename().getValue().contains("triton/language/")
             ? LocationAttr(location)
             : nullptr;
}

bool hasName(Location location) {
  auto call = dyn_cast<CallSiteLoc>(location);
  return call ? hasName(call.getCallee()) : isa<NameLoc>(location);
}

} // namespace

Extents squeezed(ArrayRef<int64_t> shape) {
  return llvm::filter_to_vector<4>(shape, [](int64_t extent) { return extent != 1; });
}

int64_t squeezedAxis(ArrayRef<int64_t> shape, int64_t axis) {
  return squeezed(shape.take_front(axis)).size();
}

llvm::StringMap<std::function<Parts(Operation *, Translator &)>> &Rule::all() {
  static llvm::StringMap<std::function<Parts(Operation *, Translator &)>> rules;
  return rules;
}

Translator::Translator(FuncOp kernel, const Target &target, TranslationOptions options)
    : b(kernel.getLoc(), kernel.getContext()), kernel(kernel), target(target), options(options) {
  kernel->getParentOp()->walk([&](BitcastOp op) {
    auto from = dyn_cast<PointerType>(getElementTypeOrSelf(op.getSource()));
    auto to = dyn_cast<PointerType>(getElementTypeOrSelf(op.getResult()));
    if (from && to && from.getPointee() != to.getPointee())
      recast.insert_range(std::array{from.getPointee(), to.getPointee()});
  });
}

Value Translator::operator[](Value original) const {
  return original ? translated.at(original).front() : nullptr;
}

Value Translator::whole(Value original) {
  return reshaped(b, (*this)[original], shapeOf(original.getType()));
}

Parts Translator::partsOf(ValueRange originals) const {
  Parts all;
  for (Value original : originals)
    all.append(translated.at(original));
  return all;
}

SmallVector<Type> Translator::typesOf(TypeRange originals) const {
  Builder types(kernel->getContext());
  auto memoryOf = [&](Type element) {
    if (element.isInteger())
      element = types.getIntegerType(element.getIntOrFloatBitWidth());
    else if (isa<PointerType>(element))
      element = types.getI64Type();
    return MemRefType::get(ShapedType::kDynamic,
                           recast.contains(element) ? types.getI8Type() : element);
  };
  SmallVector<Type> all;
  for (Type type : originals) {
    Type element = getElementTypeOrSelf(type);
    Extents shape = squeezed(shapeOf(type));
    if (auto descriptor = dyn_cast<DescriptorType>(type)) {
      all.push_back(memoryOf(descriptor.getBlock().getElementType()));
      all.append(1 + 2 * descriptor.getBlock().getRank(), types.getI64Type());
      all.push_back(types.getI1Type());
    } else if (isBlockPointer(type)) {
      all.push_back(memoryOf(getElementTypeOrSelf(pointeeOf(type))));
      all.append(1 + 3 * shapeOf(pointeeOf(type)).size(), types.getI64Type());
    } else if (auto pointer = dyn_cast<PointerType>(element)) {
      all.append({memoryOf(pointer.getPointee()), tileType(shape, types.getI64Type())});
    } else {
      all.push_back(tileType(shape, element));
    }
  }
  return all;
}

void Translator::define(ValueRange originals, ValueRange parts) {
  for (Value original : originals) {
    size_t count = typesOf(original.getType()).size();
    translated[original] = parts.take_front(count);
    // A pointer is shown as its array, until it has been moved on. Then it is its offsets.
    Value shown = parts[count == 2 && !matchPattern(parts[1], m_Zero())];
    if (Location location = locate(original.getLoc());
        options.keepsNames && hasName(location) &&
        !isa<tile::TileOp, MapOp>(b.getBlock()->getParentOp()))
      observe::NameOp::create(b, location, shown, 0);
    parts = parts.drop_front(count);
  }
}

Location Translator::locate(Location location) const {
  LocationAttr own = inUsersCode(location);
  if (calls.empty())
    return own ? Location(own) : kernel->getLoc();
  return own ? CallSiteLoc::get(own, calls.back().second) : calls.back().second;
}

Parts Translator::refuse(const Twine &reason) {
  if (!std::exchange(failed, true))
    emitError(b.getLoc(), Code::Unsupported) << reason;
  return {};
}

void Translator::translate(Operation &op) {
  b.setLoc(locate(op.getLoc()));
  auto isLaidOut = [](Type type) {
    auto tensor = dyn_cast<TensorType>(type);
    return tensor && (!tensor.hasStaticShape() || cast<RankedTensorType>(tensor).getEncoding());
  };
  auto rule = Rule::all().find(op.getName().getStringRef());
  Parts results;
  if (llvm::any_of(op.getResultTypes(), isLaidOut))
    refuse("only tensors with a static shape and no layout can run: load the kernel's .ttir");
  else if (rule != Rule::all().end())
    results = rule->second(&op, *this);
  else if (op.hasTrait<OpTrait::Vectorizable>())
    results = translateElementwise(&op, *this);
  else
    refuse("a Triton kernel cannot run " + op.getName().getStringRef());
  if (!failed)
    define(op.getResults(), results);
}

Parts Translator::translateBody(Block &block, ValueRange arguments) {
  Location outer = b.getLoc();
  define(block.getArguments(), arguments);
  for (Operation &op : block.without_terminator())
    if (!failed)
      translate(op);
  b.setLoc(outer);
  return failed ? Parts() : partsOf(block.back().getOperands());
}

void Translator::translateRegion(Region &source, Region &target,
                                 function_ref<void(Operation *, Parts)> end) {
  OpBuilder::InsertionGuard guard(b);
  Block *block = b.createBlock(&target);
  for (BlockArgument argument : source.getArguments())
    for (Type type : typesOf(argument.getType()))
      block->addArgument(type, locate(argument.getLoc()));
  if (Parts operands = translateBody(source.front(), block->getArguments()); !failed)
    end(&source.front().back(), operands);
}

} // namespace heddle::tt
