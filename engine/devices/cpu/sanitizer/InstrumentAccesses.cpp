// Gives each value a taint (Hooks.h), and sends each access through the checker:
//
//     %x = load %p         %q = hook(%p); %x = load %q; %x.taint = what the hook left
//     %y = add %x, %z      %y.taint = %x.taint | %z.taint
//     br %y                report if %y.taint != 0
#include "devices/cpu/compile/Conventions.h"
#include "devices/cpu/ops/Fences.h"
#include "devices/cpu/sanitizer/Hooks.h"
#include "devices/cpu/sanitizer/Instrument.h"

#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/IR/InstVisitor.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;

namespace heddle::cpu {
namespace {

/// `T (T result, i1 isUndefined)`, which gives the result. Both may be vectors.
constexpr StringLiteral kDivisionMarker = "heddle.divided";

/// Whether a value only gets a compare-and-swap loop started, which corrects it if it is stale.
/// That is how memref.generic_atomic_rmw is lowered, and how such loops are written by hand.
bool isFirstGuess(const Value &value, bool isInLoop = false) {
  auto leadsToSwap = [&](const User *user) {
    if (const auto *swap = dyn_cast<AtomicCmpXchgInst>(user))
      return isInLoop && swap->getCompareOperand() == &value;
    return (isa<BitCastInst>(user) && isFirstGuess(*user, isInLoop)) ||
           (isa<PHINode>(user) && !isInLoop && isFirstGuess(*user, true));
  };
  return isInLoop ? any_of(value.users(), leadsToSwap)
                  : value.hasOneUse() && leadsToSwap(value.user_back());
}

/// A value's taints are an integer of its shape, with one Taint in each byte. Clean values have
/// the constant 0, so most arithmetic, that on indices above all, gets no code for them.
class Instrumenter : public InstVisitor<Instrumenter> {
public:
  Instrumenter(Function &function, Compilation &compilation)
      : function(function), compilation(compilation), layout(function.getDataLayout()),
        builder(function.getContext()) {}

  void run() {
    removeUnreachableBlocks(function);
    SmallVector<Instruction *> original;
    for (BasicBlock *block : ReversePostOrderTraversal<Function *>(&function))
      append_range(original, make_pointer_range(*block));
    for (Instruction *instruction : original) {
      builder.SetInsertPoint(instruction);
      visit(*instruction);
    }
    for (Instruction *instruction : original)
      if (auto *phi = dyn_cast<PHINode>(instruction))
        for (auto [value, block] : zip(phi->incoming_values(), phi->blocks()))
          cast<PHINode>(taints[phi])->addIncoming(taintOf(value), block);
    for (const Check &check : checks)
      emitCheck(check);
    for (CallInst *marker : divisions) {
      marker->replaceAllUsesWith(marker->getArgOperand(0));
      marker->eraseFromParent();
    }
  }

  void visitPHINode(PHINode &phi) {
    taints[&phi] = builder.CreatePHI(taintType(phi.getType()), phi.getNumIncomingValues());
  }
  void visitBranchInst(BranchInst &branch) {
    if (branch.isConditional())
      requireClean(branch, branch.getCondition(), TaintUse::Branch);
  }
  void visitSwitchInst(SwitchInst &choice) {
    requireClean(choice, choice.getCondition(), TaintUse::Branch);
  }

  void visitSelectInst(SelectInst &select) {
    Value *chosen = builder.CreateSelect(select.getCondition(), taintOf(select.getTrueValue()),
                                         taintOf(select.getFalseValue()));
    if (isClean(select.getTrueValue()) && isClean(select.getFalseValue()))
      chosen = taintOf(select.getTrueValue());
    taints[&select] = either(chosen, spread(taintOf(select.getCondition()), chosen->getType()));
  }
  void visitExtractValueInst(ExtractValueInst &op) {
    taints[&op] = builder.CreateExtractValue(taintOf(op.getAggregateOperand()), op.getIndices());
  }
  void visitInsertValueInst(InsertValueInst &op) {
    taints[&op] = builder.CreateInsertValue(taintOf(op.getAggregateOperand()),
                                            taintOf(op.getInsertedValueOperand()), op.getIndices());
  }
  void visitExtractElementInst(ExtractElementInst &op) {
    requireClean(op, op.getIndexOperand(), TaintUse::Address);
    if (!isClean(op.getVectorOperand()))
      taints[&op] = builder.CreateFreeze(
          builder.CreateExtractElement(taintOf(op.getVectorOperand()), op.getIndexOperand()));
  }
  void visitInsertElementInst(InsertElementInst &op) {
    requireClean(op, op.getOperand(2), TaintUse::Address);
    if (!isClean(op.getOperand(0)) || !isClean(op.getOperand(1)))
      taints[&op] = builder.CreateInsertElement(taintOf(op.getOperand(0)),
                                                taintOf(op.getOperand(1)), op.getOperand(2));
  }
  void visitShuffleVectorInst(ShuffleVectorInst &op) {
    if (isClean(op.getOperand(0)) && isClean(op.getOperand(1)))
      return;
    SmallVector<Constant *> keep;
    for (int source : op.getShuffleMask())
      keep.push_back(builder.getInt1(source != PoisonMaskElem));
    Value *moved = builder.CreateShuffleVector(taintOf(op.getOperand(0)), taintOf(op.getOperand(1)),
                                               op.getShuffleMask());
    taints[&op] = builder.CreateSelect(ConstantVector::get(keep), moved,
                                       Constant::getNullValue(moved->getType()));
  }

  // These are how values are packed and unpacked, so they keep the bytes apart.
  void visitBitCastInst(BitCastInst &op) {
    taints[&op] = reinterpret(taintOf(op.getOperand(0)), taintType(op.getType()));
  }
  void visitTruncInst(TruncInst &op) { resize(op); }
  void visitZExtInst(ZExtInst &op) { resize(op); }
  void visitShl(BinaryOperator &op) { shift(op); }
  void visitLShr(BinaryOperator &op) { shift(op); }
  void visitAnd(BinaryOperator &op) { mask(op, /*absorbing=*/false); }
  void visitOr(BinaryOperator &op) { mask(op, /*absorbing=*/true); }

  void visitAllocaInst(AllocaInst &allocation) {
    builder.SetInsertPoint(allocation.getNextNode());
    Value *bytes = builder.CreateMul(
        builder.CreateZExtOrTrunc(allocation.getArraySize(), builder.getInt64Ty()),
        builder.getInt64(layout.getTypeAllocSize(allocation.getAllocatedType())));
    callRuntime(builder, markUnwritten, nullptr, {&allocation, bytes});
  }

  void visitLoadInst(LoadInst &load) {
    if (load.getPointerAddressSpace() == exchangeSpace)
      taints[&load] = loadTaint(exchangeTaints(load.getPointerOperand()), load.getType());
    else
      visitAccess(load);
  }
  void visitStoreInst(StoreInst &store) {
    if (store.getPointerAddressSpace() == exchangeSpace)
      storeTaint(exchangeTaints(store.getPointerOperand()), store.getValueOperand());
    else
      visitAccess(store);
  }
  void visitAtomicRMWInst(AtomicRMWInst &update) { visitAccess(update); }
  void visitAtomicCmpXchgInst(AtomicCmpXchgInst &swap) { visitAccess(swap); }

  void visitFenceInst(FenceInst &instruction) {
    MemoryOrder order = orderOf(instruction, compilation.target);
    callRuntime(builder, runFence, nullptr,
                {addressConstant(builder.getContext(), keepFence(compilation, {order}))});
  }

  void visitMemIntrinsic(MemIntrinsic &op) {
    auto *copy = dyn_cast<MemTransferInst>(&op);
    callRuntime(builder, checkBlockWrite, nullptr,
                {builder.getInt32(siteOf(op)), op.getRawDest(),
                 copy ? copy->getRawSource() : Constant::getNullValue(builder.getPtrTy()),
                 builder.CreateZExtOrTrunc(op.getLength(), builder.getInt64Ty())});
  }
  void visitCallInst(CallInst &call) {
    if (call.getCalledOperand()->getName() == kDivisionMarker)
      return visitDivision(call);
    const void *callee = runtimeCallee(call);
    if (!callee)
      return visitInstruction(call);
    if (callee == reinterpret_cast<const void *>(maskedValue))
      taints[&call] = spread(
          callRuntime(builder, blameMask, builder.getInt8Ty(), {builder.getInt32(siteOf(call))}),
          taintType(call.getType()));
    for (Value *argument : call.args())
      requireClean(call, argument, checksIndices(callee) ? TaintUse::Address : TaintUse::Operand);
  }

  /// Each element of the result depends on all bytes of the operands' elements.
  void visitInstruction(Instruction &op) {
    if (op.getType()->isVoidTy() || op.getType()->isTokenTy())
      return;
    Value *result = taintOf(&op);
    for (Value *operand : op.operands())
      if (operand->getType()->isSized() && !isClean(operand))
        result = either(result, spread(taintOf(operand), result->getType()));
    taints[&op] = result;
  }

private:
  struct Check {
    Instruction *before;
    Value *taint;
    TaintUse use;
  };

  Type *taintType(Type *type) {
    if (auto *vector = dyn_cast<FixedVectorType>(type))
      return FixedVectorType::get(taintType(vector->getElementType()), vector->getNumElements());
    if (auto *array = dyn_cast<ArrayType>(type))
      return ArrayType::get(taintType(array->getElementType()), array->getNumElements());
    if (auto *record = dyn_cast<StructType>(type))
      return StructType::get(
          type->getContext(),
          map_to_vector(record->elements(), [&](Type *member) { return taintType(member); }),
          record->isPacked());
    return builder.getIntNTy(layout.getTypeStoreSizeInBits(type));
  }

  Value *taintOf(Value *value) {
    Value *taint = taints.lookup(value);
    return taint ? taint : Constant::getNullValue(taintType(value->getType()));
  }
  static bool isZero(Value *taint) {
    auto *constant = dyn_cast<Constant>(taint);
    return constant && constant->isNullValue();
  }
  bool isClean(Value *value) { return !taints.contains(value) || isZero(taints[value]); }

  static unsigned memberCount(Type *aggregate) {
    return aggregate->isArrayTy() ? aggregate->getArrayNumElements()
                                  : aggregate->getStructNumElements();
  }

  Value *either(Value *a, Value *b) {
    if (isZero(a) || isZero(b))
      return isZero(a) ? b : a;
    if (!a->getType()->isAggregateType())
      return builder.CreateOr(a, b);
    for (unsigned member = 0; member < memberCount(a->getType()); ++member)
      a = builder.CreateInsertValue(
          a, either(builder.CreateExtractValue(a, member), builder.CreateExtractValue(b, member)),
          member);
    return a;
  }

  /// ORs the bytes of each element into one.
  Value *foldElements(Value *taint) {
    for (unsigned bits = 8; bits < taint->getType()->getScalarSizeInBits(); bits *= 2)
      taint = builder.CreateOr(taint, builder.CreateLShr(taint, bits));
    return builder.CreateTrunc(taint, taint->getType()->getWithNewBitWidth(8));
  }

  Value *foldAll(Value *taint) {
    Type *type = taint->getType();
    if (isZero(taint))
      return builder.getInt8(0);
    if (!type->isAggregateType())
      return foldElements(type->isVectorTy() ? builder.CreateOrReduce(taint) : taint);
    Value *all = builder.getInt8(0);
    for (unsigned member = 0; member < memberCount(type); ++member)
      all = either(all, foldAll(builder.CreateExtractValue(taint, member)));
    return all;
  }

  /// Element by element if the shapes agree, and otherwise from all to all.
  Value *spread(Value *taint, Type *to) {
    Type *from = taint->getType();
    if (isZero(taint) || from == to)
      return isZero(taint) ? Constant::getNullValue(to) : taint;
    if (to->isAggregateType()) {
      Value *all = foldAll(taint), *result = Constant::getNullValue(to);
      for (unsigned member = 0; member < memberCount(to); ++member)
        result = builder.CreateInsertValue(
            result, spread(all, ExtractValueInst::getIndexedType(to, member)), member);
      return result;
    }
    auto *vector = dyn_cast<FixedVectorType>(to);
    Value *bytes;
    if (vector && from->isVectorTy() && from->getWithNewType(to->getScalarType()) == to)
      bytes = foldElements(taint);
    else
      bytes = vector ? builder.CreateVectorSplat(vector->getNumElements(), foldAll(taint))
                     : foldAll(taint);
    return builder.CreateMul(
        builder.CreateZExt(bytes, to),
        ConstantInt::get(to, APInt::getSplat(to->getScalarSizeInBits(), APInt(8, 1))));
  }

  Value *reinterpret(Value *taint, Type *to) {
    return CastInst::isBitCastable(taint->getType(), to) ? builder.CreateBitCast(taint, to)
                                                         : spread(taint, to);
  }

  void resize(CastInst &op) {
    taints[&op] = builder.CreateZExtOrTrunc(taintOf(op.getOperand(0)), taintType(op.getType()));
  }

  void shift(BinaryOperator &op) {
    Value *amount = op.getOperand(1);
    auto *constant = dyn_cast<Constant>(amount);
    auto *bits = dyn_cast_or_null<ConstantInt>(
        constant && amount->getType()->isVectorTy() ? constant->getSplatValue() : constant);
    if (!bits || bits->getZExtValue() % 8 || taintType(op.getType()) != op.getType())
      return visitInstruction(op);
    taints[&op] = builder.CreateBinOp(op.getOpcode(), taintOf(op.getOperand(0)), amount);
  }

  /// A clean byte that settles the result hides the other operand's taint.
  void mask(BinaryOperator &op, bool absorbing) {
    Type *type = taintType(op.getType());
    bool isBytewise = type == op.getType();
    Type *units = isBytewise
                      ? FixedVectorType::get(builder.getInt8Ty(), layout.getTypeStoreSize(type))
                      : op.getType();
    auto visible = [&](Value *operand, Value *other) -> Value * {
      if (isClean(operand))
        return taintOf(operand);
      auto split = [&](Value *value) {
        return isBytewise ? builder.CreateBitCast(value, units) : value;
      };
      Value *settles =
          builder.CreateAnd(builder.CreateICmpEQ(split(builder.CreateFreeze(other)),
                                                 absorbing ? Constant::getAllOnesValue(units)
                                                           : Constant::getNullValue(units)),
                            builder.CreateIsNull(split(taintOf(other))));
      Value *taint = split(taintOf(operand));
      return builder.CreateBitCast(
          builder.CreateSelect(settles, Constant::getNullValue(taint->getType()), taint), type);
    };
    taints[&op] = either(visible(op.getOperand(0), op.getOperand(1)),
                         visible(op.getOperand(1), op.getOperand(0)));
  }

  /// Elements under a byte wide are packed in memory, and share taints there.
  Type *storedTaintType(Type *type) {
    uint64_t bytes = layout.getTypeStoreSize(type);
    return layout.getTypeStoreSize(taintType(type)) == bytes
               ? taintType(type)
               : FixedVectorType::get(builder.getInt8Ty(), bytes);
  }
  Value *loadTaint(Value *address, Type *type) {
    return spread(builder.CreateAlignedLoad(storedTaintType(type), address, Align(1)),
                  taintType(type));
  }
  void storeTaint(Value *address, Value *value) {
    builder.CreateAlignedStore(spread(taintOf(value), storedTaintType(value->getType())), address,
                               Align(1));
  }
  Value *exchangeTaints(Value *address) {
    return builder.CreateConstGEP1_64(builder.getInt8Ty(), address, kExchangeToTaints);
  }

  /// One for the whole function, as large and as aligned as any access needs.
  Value *scratchFor(const MemoryOperation &operation) {
    if (!scratch)
      scratch = new AllocaInst(builder.getInt8Ty(), 0, builder.getInt64(0), Align(16), "scratch",
                               function.front().begin());
    uint64_t size = cast<ConstantInt>(scratch->getArraySize())->getZExtValue();
    scratch->setOperand(0, builder.getInt64(std::max<uint64_t>(size, 2 * operation.bytes())));
    scratch->setAlignment(std::max(scratch->getAlign(), Align(operation.alignment)));
    return scratch;
  }

  void visitDivision(CallInst &marker) {
    Value *isUndefined = marker.getArgOperand(1);
    Value *any =
        isUndefined->getType()->isVectorTy() ? builder.CreateOrReduce(isUndefined) : isUndefined;
    Value *blamed = callRuntime(
        builder, blameDivision, builder.getInt8Ty(),
        {builder.getInt32(siteOf(marker)), builder.CreateZExt(any, builder.getInt32Ty())});
    Value *taint = taintOf(marker.getArgOperand(0));
    taints[&marker] =
        either(taint, builder.CreateSelect(isUndefined, spread(blamed, taint->getType()),
                                           Constant::getNullValue(taint->getType())));
    divisions.push_back(&marker);
  }

  void visitAccess(Instruction &instruction) {
    std::optional<MemoryOperation> operation = MemoryOperation::of(instruction);
    if (!operation || !operation->bytes())
      return;
    auto *update = dyn_cast<AtomicRMWInst>(&instruction);
    bool isGuess = isa<LoadInst>(instruction) && isFirstGuess(instruction);
    const AccessSite *site = compilation.keep(
        AccessSite{.site = siteOf(instruction),
                   .bytes = operation->bytes(),
                   .alignment = uint32_t(operation->alignment),
                   .writes = operation->value != nullptr,
                   .isAtomic = operation->isAtomic() || isGuess,
                   .dependsOnMemory = operation->reads() &&
                                      !(update && update->getOperation() == AtomicRMWInst::Xchg),
                   .resultIsUsed = !instruction.use_empty() && !isGuess,
                   .order = orderOf(instruction, compilation.target)});

    Value *address = operation->address->get();
    requireClean(instruction, address, TaintUse::Address);
    Value *room = scratchFor(*operation);
    Value *taintRoom = builder.CreateConstGEP1_64(builder.getInt8Ty(), room, site->bytes);
    if (operation->value) {
      builder.CreateAlignedStore(operation->value, room, Align(1));
      storeTaint(taintRoom, operation->value);
    }
    operation->address->set(
        callRuntime(builder, hookFor(*site, isSharedSpace(operation->space())), address->getType(),
                    {addressConstant(builder.getContext(), site), address, room}));
    if (operation->reads())
      taints[&instruction] =
          spread(loadTaint(taintRoom, operation->type), taintType(instruction.getType()));
  }

  void requireClean(Instruction &user, Value *value, TaintUse use) {
    if (!isClean(value))
      checks.push_back({&user, taintOf(value), use});
  }

  /// Once the taints of all phis are in place, as this splits blocks.
  void emitCheck(const Check &check) {
    builder.SetInsertPoint(check.before);
    Value *taint = builder.CreateFreeze(foldAll(check.taint));
    builder.SetInsertPoint(SplitBlockAndInsertIfThen(
        builder.CreateIsNotNull(taint), check.before, /*Unreachable=*/false,
        MDBuilder(builder.getContext()).createUnlikelyBranchWeights()));
    callRuntime(builder, reportTaint, nullptr,
                {builder.getInt32(siteOf(*check.before)),
                 builder.CreateZExt(taint, builder.getInt32Ty()),
                 builder.getInt32(int(check.use))});
  }

  Function &function;
  Compilation &compilation;
  const DataLayout &layout;
  IRBuilder<> builder;
  DenseMap<Value *, Value *> taints;
  SmallVector<Check> checks;
  SmallVector<CallInst *> divisions;
  AllocaInst *scratch = nullptr;
};

} // namespace

Value *markDivision(IRBuilderBase &builder, Value *result, Value *isUndefined) {
  auto *type =
      FunctionType::get(result->getType(), {result->getType(), isUndefined->getType()}, false);
  CallInst *marker = builder.CreateCall(
      builder.GetInsertBlock()->getModule()->getOrInsertFunction(kDivisionMarker, type),
      {result, isUndefined});
  marker->setDoesNotAccessMemory();
  return marker;
}

void checkAccesses(Module &module, Compilation &compilation) {
  compilation.program.threadTrailerBytes = sizeof(ThreadTrailer);
  for (Function &function : module)
    if (isUserFunction(function))
      Instrumenter(function, compilation).run();
}

} // namespace heddle::cpu
