#include "backends/vulkan/Scalarizer.h"

#include "dialects/Diagnostics.h"
#include "dialects/gpu/NewerOps.h"
#include "lowering/gpu/KernelFacts.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/SPIRV/Transforms/SPIRVConversion.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace heddle {

Scalarizer::Scalarizer(spirv::ModuleOp module, spirv::GlobalVariableOp pushConstants,
                       const GlobalOffsets &globals)
    : module(module), pushConstants(pushConstants), globals(globals),
      b(ImplicitLocOpBuilder::atBlockEnd(module.getLoc(), module.getBody())) {}

spirv::FuncOp Scalarizer::build(gpu::GPUFuncOp kernel) {
  b.setLoc(kernel.getLoc());
  block = *promisedSize(kernel, "known_block_size");
  function = spirv::FuncOp::create(b, kernel.getName(), b.getFunctionType({}, {}));
  b.setInsertionPointToStart(function.addEntryBlock());
  bindArguments(kernel);
  inlineRegion(kernel.getBody(), partsOf(kernel.front().getArguments()));
  spirv::ReturnOp::create(b);
  sizeArrays();
  return function;
}

Error Scalarizer::refusal(const Twine &what) const {
  return {Code::Unsupported, ("target vulkan cannot express " + what).str(),
          sourceRange(b.getLoc())};
}

Type Scalarizer::scalarType(Type type) {
  if (type.isIndex())
    return b.getI64Type();
  if (!type.isIntOrFloat() || type.getIntOrFloatBitWidth() > 64)
    throw refusal(llvm::formatv("a value of type {0}", type));
  if (type.isF16() || type.isF32() || type.isF64() || type.isInteger(1))
    return type;
  return b.getIntegerType(8 * elementBytes(type));
}

Value Scalarizer::lowBits(Value value, unsigned bits, Type type) {
  value = make<arith::AndIOp>(value, number(llvm::maxUIntN(bits)));
  return make<arith::BitcastOp>(type, resize(value, type.getIntOrFloatBitWidth()));
}

SmallVector<Type> Scalarizer::scalarTypes(Type type) {
  if (auto memref = dyn_cast<MemRefType>(type))
    return SmallVector<Type>(2 + 2 * memref.getRank(), b.getI64Type());
  if (auto vector = dyn_cast<VectorType>(type))
    return SmallVector<Type>(vector.getNumElements(), scalarType(vector.getElementType()));
  return {scalarType(type)};
}

Value Scalarizer::scalar(OpFoldResult old) {
  auto value = dyn_cast<Value>(old);
  return value ? scalar(value) : number(*getConstantIntValue(old));
}

SmallVector<Scalarizer::Parts> Scalarizer::partsOf(ValueRange old) {
  return llvm::map_to_vector(old, [&](Value value) { return values.lookup(value); });
}

void Scalarizer::bind(ValueRange old, ArrayRef<Parts> parts) {
  for (auto [value, part] : llvm::zip(old, parts))
    values[value] = part;
}

Value Scalarizer::number(int64_t value, unsigned bits) {
  return arith::ConstantIntOp::create(b, value, bits);
}

Value Scalarizer::resize(Value value, unsigned bits) {
  unsigned own = value.getType().getIntOrFloatBitWidth();
  return own == bits  ? value
         : own < bits ? make<arith::ExtUIOp>(b.getIntegerType(bits), value)
                      : make<arith::TruncIOp>(b.getIntegerType(bits), value);
}

Value Scalarizer::bitsOf(Value value) {
  return make<arith::BitcastOp>(b.getIntegerType(value.getType().getIntOrFloatBitWidth()), value);
}

SmallVector<Scalarizer::Parts> Scalarizer::inlineRegion(Region &region, ArrayRef<Parts> arguments) {
  if (!region.hasOneBlock())
    throw refusal("branches that do not form loops and ifs");
  bind(region.getArguments(), arguments);
  for (Operation &op : region.front().without_terminator())
    translate(&op);
  return partsOf(region.front().getTerminator()->getOperands());
}

void Scalarizer::translate(Operation *op) {
  b.setLoc(op->getLoc());
  if (!translateControlFlow(op) && !translateMemoryOp(op) && !translateGpuOp(op) &&
      !translateArithmetic(op))
    throw refusal("'" + op->getName().getStringRef() + "'");
}

Value Scalarizer::variable(Type type) {
  auto atEntry = OpBuilder::atBlockBegin(&function.front());
  auto storage = spirv::StorageClass::Function;
  return spirv::VariableOp::create(atEntry, b.getLoc(), spirv::PointerType::get(type, storage),
                                   storage, Value());
}

SmallVector<Scalarizer::Parts> Scalarizer::declareVariables(TypeRange types) {
  return llvm::map_to_vector(types, [&](Type type) {
    return Parts{llvm::map_to_vector(scalarTypes(type), [&](Type part) { return variable(part); })};
  });
}

void Scalarizer::assign(SmallVector<Parts> &variables, ArrayRef<Parts> parts, bool isFirst) {
  for (auto [target, value] : llvm::zip(variables, parts)) {
    if (!isFirst && target.space != value.space)
      throw refusal("a memref that may lie in either of two address spaces");
    target.space = value.space;
    for (auto [pointer, element] : llvm::zip(target.scalars, value.scalars))
      spirv::StoreOp::create(b, pointer, element);
  }
}

SmallVector<Scalarizer::Parts> Scalarizer::read(ArrayRef<Parts> variables) {
  SmallVector<Parts> parts(variables);
  for (Parts &part : parts)
    for (Value &element : part.scalars)
      element = spirv::LoadOp::create(b, element);
  return parts;
}

void Scalarizer::buildIf(Value condition, function_ref<void()> then,
                         function_ref<void()> otherwise) {
  auto selection = spirv::SelectionOp::create(b, spirv::SelectionControl::None);
  selection.addMergeBlock(b);
  Block *merge = selection.getMergeBlock();
  Block *header = b.createBlock(merge);
  auto arm = [&](function_ref<void()> fill) {
    Block *start = b.createBlock(merge);
    fill();
    spirv::BranchOp::create(b, merge);
    return start;
  };
  Block *ifTrue = arm(then);
  Block *ifFalse = otherwise ? arm(otherwise) : merge;
  b.setInsertionPointToEnd(header);
  spirv::BranchConditionalOp::create(b, condition, ifTrue, ValueRange(), ifFalse, ValueRange());
  b.setInsertionPointAfter(selection);
}

void Scalarizer::buildLoop(function_ref<Value()> body) {
  Value goesOn = variable(b.getI1Type());
  spirv::StoreOp::create(b, goesOn, number(1, 1));
  auto loop = spirv::LoopOp::create(b, spirv::LoopControl::None);
  loop.addEntryAndMergeBlock(b);
  Block *merge = loop.getMergeBlock();
  Block *header = b.createBlock(merge), *work = b.createBlock(merge), *latch = b.createBlock(merge);
  spirv::BranchOp::create(b, header);
  b.setInsertionPointToEnd(loop.getEntryBlock());
  spirv::BranchOp::create(b, header);
  b.setInsertionPointToEnd(header);
  spirv::BranchConditionalOp::create(b, spirv::LoadOp::create(b, goesOn), work, ValueRange(), merge,
                                     ValueRange());
  b.setInsertionPointToEnd(work);
  spirv::StoreOp::create(b, goesOn, body());
  spirv::BranchOp::create(b, latch);
  b.setInsertionPointAfter(loop);
}

bool Scalarizer::translateControlFlow(Operation *op) {
  if (!isa<scf::IfOp, scf::ForOp, scf::WhileOp, scf::IndexSwitchOp, scf::ExecuteRegionOp,
           memref::AllocaScopeOp, func::CallOp>(op))
    return false;
  SmallVector<Parts> results = declareVariables(op->getResultTypes());
  bool isFirst = true;
  auto yieldFrom = [&](Region &region, ArrayRef<Parts> arguments = {}) {
    if (!region.empty())
      assign(results, inlineRegion(region, arguments), std::exchange(isFirst, false));
  };
  TypeSwitch<Operation *>(op)
      .Case([&](scf::IfOp branch) {
        buildIf(
            scalar(branch.getCondition()), [&] { yieldFrom(branch.getThenRegion()); },
            [&] { yieldFrom(branch.getElseRegion()); });
      })
      .Case([&](scf::IndexSwitchOp choice) {
        Value isOther = number(1, 1);
        for (auto [label, region] : llvm::zip(choice.getCases(), choice.getCaseRegions())) {
          Value isThis =
              make<arith::CmpIOp>(arith::CmpIPredicate::eq, scalar(choice.getArg()), number(label));
          buildIf(isThis, [&] { yieldFrom(region); });
          isOther = make<arith::XOrIOp>(isOther, isThis);
        }
        buildIf(isOther, [&] { yieldFrom(choice.getDefaultRegion()); });
      })
      .Case([&](scf::ForOp loop) {
        Value counter = variable(scalarType(loop.getInductionVar().getType()));
        spirv::StoreOp::create(b, counter, scalar(loop.getLowerBound()));
        assign(results, partsOf(loop.getInitArgs()), std::exchange(isFirst, false));
        buildLoop([&] {
          Value now = spirv::LoadOp::create(b, counter);
          Value runs = make<arith::CmpIOp>(loop.getUnsignedCmp() ? arith::CmpIPredicate::ult
                                                                 : arith::CmpIPredicate::slt,
                                           now, scalar(loop.getUpperBound()));
          buildIf(runs, [&] {
            SmallVector<Parts> arguments = read(results);
            arguments.insert(arguments.begin(), {{now}});
            yieldFrom(loop.getRegion(), arguments);
            spirv::StoreOp::create(b, counter, make<arith::AddIOp>(now, scalar(loop.getStep())));
          });
          return runs;
        });
      })
      .Case([&](scf::WhileOp loop) {
        SmallVector<Parts> state = declareVariables(loop.getInits().getTypes());
        assign(state, partsOf(loop.getInits()), true);
        buildLoop([&] {
          SmallVector<Parts> passed = inlineRegion(loop.getBefore(), read(state));
          Value runs = passed.front().scalars.front();
          passed.erase(passed.begin());
          assign(results, passed, true);
          buildIf(runs, [&] { assign(state, inlineRegion(loop.getAfter(), passed), false); });
          return runs;
        });
      })
      .Case([&](func::CallOp call) {
        Operation *callee = SymbolTable::lookupNearestSymbolFrom(op, call.getCalleeAttr());
        if (!callsInProgress.insert(callee).second)
          throw refusal("a recursive call");
        yieldFrom(callee->getRegion(0), partsOf(call.getOperands()));
        callsInProgress.erase(callee);
      })
      .Default([&](Operation *) { yieldFrom(op->getRegion(0)); });
  bind(op->getResults(), read(results));
  return true;
}

bool Scalarizer::translateGpuOp(Operation *op) {
  auto builtin = [&](spirv::BuiltIn which, gpu::Dimension axis) {
    Operation *here = number(0).getDefiningOp();
    Value all = spirv::getBuiltinVariableValue(here, which, b.getI32Type(), b);
    set(op->getResult(0), {resize(spirv::CompositeExtractOp::create(b, all, int32_t(axis)), 64)});
    return true;
  };
  auto barrier = [&](spirv::Scope scope) {
    using enum spirv::MemorySemantics;
    spirv::ControlBarrierOp::create(b, scope, scope,
                                    AcquireRelease | UniformMemory | WorkgroupMemory);
    return true;
  };
  return TypeSwitch<Operation *, bool>(op)
      .Case([&](gpu::ThreadIdOp id) {
        return builtin(spirv::BuiltIn::LocalInvocationId, id.getDimension());
      })
      .Case([&](gpu::BlockIdOp id) {
        return builtin(spirv::BuiltIn::WorkgroupId, id.getDimension());
      })
      .Case([&](gpu::GridDimOp size) {
        return builtin(spirv::BuiltIn::NumWorkgroups, size.getDimension());
      })
      .Case([&](gpu::BlockDimOp size) {
        set(size, {number(block[int(size.getDimension())])});
        return true;
      })
      .Case([&](gpu::BarrierOp) { return barrier(spirv::Scope::Workgroup); })
      .Case([&](ScopedBarrierOp scoped) {
        return barrier(scoped.getScope() == BarrierScope::Subgroup ? spirv::Scope::Subgroup
                                                                   : spirv::Scope::Workgroup);
      })
      .Case([&](spirv::GroupNonUniformShuffleOp shuffle) {
        set(shuffle,
            {spirv::GroupNonUniformShuffleOp::create(
                b, spirv::Scope::Subgroup, scalar(shuffle.getValue()), scalar(shuffle.getId()))});
        return true;
      })
      .Case([&](BallotOp ballot) {
        Value words = spirv::GroupNonUniformBallotOp::create(
            b, VectorType::get(4, b.getIntegerType(32, false)), spirv::Scope::Subgroup,
            scalar(ballot.getPredicate()));
        Value first = spirv::BitcastOp::create(b, b.getI32Type(),
                                               spirv::CompositeExtractOp::create(b, words, 0));
        set(ballot, {resize(first, ballot.getType().getIntOrFloatBitWidth())});
        return true;
      })
      .Default([](Operation *) { return false; });
}

bool Scalarizer::translateArithmetic(Operation *op) {
  if (op->getNumResults() == 0)
    return false;
  Value result = op->getResult(0);
  SmallVector<Type> types = scalarTypes(result.getType());
  Type type = types.front();
  auto each = [&](function_ref<Value(size_t)> build) {
    set(result, llvm::map_to_vector(llvm::seq(types.size()), build));
    return true;
  };

  if (isa<ub::PoisonOp>(op))
    return each([&](size_t) { return arith::ConstantOp::create(b, b.getZeroAttr(type)); });
  if (Attribute constant; matchPattern(op, m_Constant(&constant)))
    return each([&](size_t index) {
      auto dense = dyn_cast<DenseElementsAttr>(constant);
      Attribute element = dense ? dense.getValues<Attribute>()[index] : constant;
      auto real = dyn_cast<FloatAttr>(element);
      if (isa<FloatType>(type))
        return arith::ConstantOp::create(b, real);
      APInt bits = real ? real.getValue().bitcastToAPInt() : cast<IntegerAttr>(element).getValue();
      return arith::ConstantOp::create(b, b.getIntegerAttr(type, bits.zext(widthOf(type))));
    });
  if (isa<arith::BitcastOp, UnrealizedConversionCastOp>(op) && op->getNumOperands() == 1)
    return each(
        [&](size_t index) { return make<arith::BitcastOp>(type, get(op->getOperand(0))[index]); });
  auto isOdd = [&](Type old) { return widthOf(old) != widthOf(scalarTypes(old).front()); };
  bool hasOddWidth = llvm::any_of(op->getOperandTypes(), isOdd) || isOdd(result.getType());
  if (isa<arith::IndexCastOp, arith::IndexCastUIOp>(op) ||
      (hasOddWidth && isa<arith::ExtSIOp, arith::ExtUIOp, arith::TruncIOp>(op)))
    return each([&](size_t index) {
      Value value = resize(get(op->getOperand(0))[index], 64);
      if (isa<arith::IndexCastOp, arith::ExtSIOp>(op)) {
        Value spare = number(64 - widthOf(op->getOperand(0).getType()));
        value = make<arith::ShRSIOp>(make<arith::ShLIOp>(value, spare), spare);
      }
      return lowBits(value, widthOf(result.getType()), type);
    });
  bool computes = op->hasTrait<OpTrait::Elementwise>() && !isa<arith::SelectOp>(op);
  return !(hasOddWidth && computes) && translateByElement(op);
}

bool Scalarizer::translateByElement(Operation *op) {
  auto operands = llvm::map_to_vector(op->getOperands(), [&](Value old) { return get(old); });
  auto carrierOf = [&](Type old) { return scalarTypes(old).front(); };
  std::optional<Scalars> elements = op->hasTrait<OpTrait::Elementwise>()
                                        ? repeatForElements(b, op, operands, carrierOf)
                                        : computeOnElements(b, op, operands, carrierOf);
  if (!elements)
    return false;
  size_t length = elements->size() / op->getNumResults();
  for (OpResult old : op->getResults())
    set(old, Scalars(ArrayRef(*elements).slice(old.getResultNumber() * length, length)));
  if (auto select = dyn_cast<arith::SelectOp>(op)) {
    Space space = values[select.getTrueValue()].space;
    if (space != values[select.getFalseValue()].space)
      throw refusal("a memref that may lie in either of two address spaces");
    values[select].space = space;
  }
  return true;
}

} // namespace heddle
