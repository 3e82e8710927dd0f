#include "backends/nvidia/SplitVectors.h"

#include "strings/Text.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace heddle {
namespace {

using Elements = SmallVector<Value *>;

unsigned lengthOf(Value *value) {
  auto *type = dyn_cast<FixedVectorType>(value->getType());
  return type ? type->getNumElements() : 1;
}

/// Longer than one load could fill.
bool isLong(Value *value) {
  return lengthOf(value) * value->getType()->getScalarSizeInBits() > 128;
}

bool picksElements(User *user) {
  return match(user, m_CombineOr(m_ExtractElt(m_Value(), m_ConstantInt()),
                                 m_Shuffle(m_Value(), m_Poison())));
}

template <typename Kind>
SmallVector<Kind *> findAll(Module &module, function_ref<bool(Kind &)> suits) {
  SmallVector<Kind *> found;
  for (Function &function : module)
    for (Instruction &instruction : instructions(function))
      if (auto *candidate = dyn_cast<Kind>(&instruction); candidate && suits(*candidate))
        found.push_back(candidate);
  return found;
}

/// The values that were inserted, and extractions for the rest.
Elements elementsOf(Value *vector, IRBuilder<> &builder) {
  if (!vector->getType()->isVectorTy())
    return {vector};
  Elements elements(lengthOf(vector));
  Value *element = nullptr, *base = nullptr;
  for (uint64_t index = 0;
       match(vector, m_InsertElt(m_Value(base), m_Value(element), m_ConstantInt(index)));
       vector = base)
    if (index < elements.size() && !elements[index])
      elements[index] = element;
  for (auto [index, known] : enumerate(elements))
    known = known ? known : builder.CreateExtractElement(vector, index);
  return elements;
}

Value *vectorOf(ArrayRef<Value *> elements, IRBuilder<> &builder) {
  Value *vector = PoisonValue::get(FixedVectorType::get(elements[0]->getType(), elements.size()));
  for (auto [index, element] : enumerate(elements))
    vector = builder.CreateInsertElement(vector, element, index);
  return vector;
}

/// Users that pick elements get them directly. Only the others get a vector.
void replaceWithElements(Instruction &vector, ArrayRef<Value *> elements, IRBuilder<> &builder) {
  auto at = [&](uint64_t index) {
    return index < elements.size() ? elements[index] : PoisonValue::get(elements[0]->getType());
  };
  for (User *user : filter_to_vector(SmallVector<User *>(vector.users()), picksElements)) {
    auto *picker = cast<Instruction>(user);
    IRBuilder<> there(picker);
    auto *shuffle = dyn_cast<ShuffleVectorInst>(picker);
    picker->replaceAllUsesWith(
        shuffle ? vectorOf(map_to_vector(shuffle->getShuffleMask(), at), there)
                : at(cast<ConstantInt>(picker->getOperand(1))->getLimitedValue()));
    picker->eraseFromParent();
  }
  if (!vector.use_empty())
    vector.replaceAllUsesWith(vectorOf(elements, builder));
  vector.eraseFromParent();
}

std::string registerList(size_t first, size_t count) {
  return "{$" + heddle::join(seq(first, first + count), ", $") + "}";
}

void spreadOperands(CallInst &statement) {
  auto *whole = cast<InlineAsm>(statement.getCalledOperand());
  SmallVector<StringRef> given = to_vector(split(whole->getConstraintString(), ','));
  IRBuilder<> builder(&statement);
  unsigned outputs = lengthOf(&statement);
  std::vector<std::string> constraints(outputs, given[0].str()), names{registerList(0, outputs)};
  Elements operands;
  for (auto [operand, constraint] : zip(statement.args(), drop_begin(given))) {
    size_t first = constraints.size();
    names.push_back(operand->getType()->isVectorTy() ? registerList(first, lengthOf(operand))
                                                     : heddle::concat("$", first));
    for (auto [index, element] : enumerate(elementsOf(operand, builder))) {
      operands.push_back(element);
      constraints.push_back(constraint == "0" ? std::to_string(index) : constraint.str());
    }
  }
  append_range(constraints,
               map_range(drop_begin(given, names.size()), std::mem_fn(&StringRef::str)));

  std::string text;
  for (StringRef piece : split(whole->getAsmString().drop_front(kTakesVectors.size()), '$')) {
    size_t number = 0;
    text += piece.consumeInteger(10, number) ? "" : names[number];
    text += piece;
  }
  SmallVector<Type *> fields(outputs, statement.getType()->getScalarType());
  auto *type =
      FunctionType::get(outputs == 1 ? fields[0] : StructType::get(builder.getContext(), fields),
                        map_to_vector(operands, std::mem_fn(&Value::getType)), /*isVarArg=*/false);
  CallInst *spread = builder.CreateCall(
      InlineAsm::get(type, text, heddle::join(constraints, ","), whole->hasSideEffects()),
      operands);
  Elements results;
  for (unsigned field = 0; field < outputs; ++field)
    results.push_back(outputs == 1 ? spread : builder.CreateExtractValue(spread, field));
  replaceWithElements(statement, results, builder);
}

void splitPhi(PHINode &whole) {
  IRBuilder<> builder(&whole);
  Elements parts(lengthOf(&whole));
  for (Value *&part : parts)
    part = builder.CreatePHI(whole.getType()->getScalarType(), whole.getNumIncomingValues());
  // A block that is listed twice must bring the same values both times.
  DenseMap<BasicBlock *, Elements> brought;
  for (auto [block, value] : zip(whole.blocks(), whole.incoming_values())) {
    builder.SetInsertPoint(block->getTerminator());
    if (!brought.contains(block))
      brought[block] = elementsOf(value, builder);
    for (auto [part, element] : zip(parts, brought[block]))
      cast<PHINode>(part)->addIncoming(element, block);
  }
  builder.SetInsertPoint(whole.getParent()->getFirstInsertionPt());
  replaceWithElements(whole, parts, builder);
}

void narrowInPairs(FPTruncInst &whole) {
  IRBuilder<> builder(&whole);
  builder.setFastMathFlags(whole.getFastMathFlags());
  Type *pairType = FixedVectorType::get(whole.getType()->getScalarType(), 2);
  Elements pairs, narrow;
  for (int first = 0; first < lengthOf(&whole); first += 2) {
    Value *wide = builder.CreateShuffleVector(whole.getOperand(0), {first, first + 1});
    pairs.push_back(builder.CreateFPTrunc(wide, pairType));
  }
  for (User *user : SmallVector<User *>(whole.users()))
    if (auto *cast = dyn_cast<BitCastInst>(user); cast && lengthOf(cast) == pairs.size()) {
      auto asWord = [&](Value *pair) {
        return builder.CreateBitCast(pair, cast->getType()->getScalarType());
      };
      replaceWithElements(*cast, map_to_vector(pairs, asWord), builder);
    }
  if (whole.use_empty())
    return void(whole.eraseFromParent());
  for (Value *pair : pairs)
    append_range(narrow, elementsOf(pair, builder));
  replaceWithElements(whole, narrow, builder);
}

} // namespace

void splitVectors(Module &module) {
  for (FPTruncInst *cast : findAll<FPTruncInst>(module, [](FPTruncInst &cast) {
         return isLong(cast.getOperand(0)) && lengthOf(&cast) % 2 == 0;
       }))
    narrowInPairs(*cast);
  SmallVector<CallInst *> statements = findAll<CallInst>(module, [](CallInst &call) {
    auto *assembly = dyn_cast<InlineAsm>(call.getCalledOperand());
    return assembly && assembly->getAsmString().starts_with(kTakesVectors);
  });
  if (statements.empty())
    return;
  for (CallInst *statement : statements)
    spreadOperands(*statement);
  SmallVector<PHINode *> phis = findAll<PHINode>(module, [](PHINode &phi) {
    return isLong(&phi) && phi.getType()->getScalarSizeInBits() == 32;
  });
  // From the last, since splitting one makes extractions of those that feed it.
  for (PHINode *phi : reverse(phis))
    if (all_of(phi->users(), picksElements))
      splitPhi(*phi);
  SmallVector<WeakTrackingVH> unused;
  append_range(unused, findAll<InsertElementInst>(module, std::mem_fn(&Value::use_empty)));
  RecursivelyDeleteTriviallyDeadInstructions(unused);
}

} // namespace heddle
