#include "devices/cpu/compile/Scheduling.h"

#include "devices/cpu/compile/Conventions.h"
#include "devices/cpu/runtime/Cluster.h"
#include "devices/cpu/sanitizer/Hooks.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/InstIterator.h"

using namespace llvm;

namespace heddle::cpu {
namespace {

/// The positions of gather()'s arguments.
constexpr unsigned kRequiredArgument = 3, kOrderArgument = 4;
/// For spilled registers and for the runtime's own calls.
constexpr ptrdiff_t kStackReserve = 64 << 10;

void poll(Thread &thread, SiteId site, const void *address, uint64_t value, bool onlyPolls) {
  thread.registers.site = site;
  thread.cluster().poll(thread, address, value, onlyPolls);
}

void reserveStack(Thread &thread, SiteId site, uint64_t bytes) {
  ptrdiff_t left = static_cast<std::byte *>(__builtin_frame_address(0)) - thread.stackBottom;
  if (left > kStackReserve && bytes <= uint64_t(left - kStackReserve))
    return;
  thread.registers.site = site;
  thread.fail(Code::Fault, "overflows its stack");
}

/// Whether each iteration is the same as the last, for as long as `poll` reads the same.
bool onlyPolls(const Loop &loop, const Instruction &poll) {
  auto isHarmless = [&](Instruction &instruction) {
    if (auto *call = dyn_cast<CallInst>(&instruction))
      return call->getCalledOperand()->getName() == kThreadFunctionName ||
             checksIndices(runtimeCallee(*call)) || call->doesNotAccessMemory();
    return &instruction == &poll || !MemoryOperation::of(instruction);
  };
  return loop.getHeader()->phis().empty() &&
         all_of(loop.blocks(), [&](BasicBlock *block) { return all_of(*block, isHarmless); });
}

void addPoll(const MemoryOperation &operation, const Loop &loop) {
  bool isAllItDoes = onlyPolls(loop, *operation.instruction);
  Instruction *instruction = operation.instruction;
  IRBuilder<> builder(instruction->getNextNode());
  builder.SetCurrentDebugLocation(instruction->getDebugLoc());
  Value *value = instruction;
  if (isa<AtomicCmpXchgInst>(value))
    value = builder.CreateExtractValue(value, 0);
  value = builder.CreateBitOrPointerCast(
      value, builder.getIntNTy(instruction->getDataLayout().getTypeSizeInBits(value->getType())));
  callRuntime(builder, poll, nullptr,
              {builder.getInt32(siteOf(*instruction)), operation.address->get(),
               builder.CreateZExtOrTrunc(value, builder.getInt64Ty()),
               builder.getInt32(isAllItDoes)});
}

/// Updates of one class give the same memory in any order. Nothing for those that do not.
std::optional<AtomicRMWInst::BinOp> commutingClass(const Instruction &instruction) {
  const auto *update = dyn_cast<AtomicRMWInst>(&instruction);
  if (!update || !update->use_empty())
    return std::nullopt;
  switch (update->getOperation()) {
  case AtomicRMWInst::Add:
  case AtomicRMWInst::Sub:
    return AtomicRMWInst::Add;
  case AtomicRMWInst::And:
  case AtomicRMWInst::Or:
  case AtomicRMWInst::Xor:
  case AtomicRMWInst::Max:
  case AtomicRMWInst::Min:
  case AtomicRMWInst::UMax:
  case AtomicRMWInst::UMin:
    return update->getOperation();
  default:
    return std::nullopt;
  }
}

void guardAllocation(AllocaInst &allocation, Program &program) {
  const DataLayout &layout = allocation.getDataLayout();
  if (isa<ConstantInt>(allocation.getArraySize())) {
    // In a loop, it would take more of the stack each time.
    allocation.moveBefore(allocation.getFunction()->front().begin());
    program.privateBytes += *allocation.getAllocationSize(layout) + allocation.getAlign().value();
    return;
  }
  IRBuilder<> builder(&allocation);
  Value *bytes =
      builder.CreateMul(builder.CreateZExtOrTrunc(allocation.getArraySize(), builder.getInt64Ty()),
                        builder.getInt64(layout.getTypeAllocSize(allocation.getAllocatedType())));
  callRuntime(builder, reserveStack, nullptr, {builder.getInt32(siteOf(allocation)), bytes});
}

CallInst *asGather(Instruction &instruction) {
  auto *call = dyn_cast<CallInst>(&instruction);
  return call && runtimeCallee(*call) == reinterpret_cast<const void *>(gather) ? call : nullptr;
}

} // namespace

void addSchedulingPoints(Module &module, Compilation &compilation) {
  Program &program = compilation.program;
  std::set<AtomicRMWInst::BinOp> classes;
  for (Function &function : module) {
    if (!isUserFunction(function))
      continue;
    DominatorTree dominators(function);
    LoopInfo loops(dominators);
    for (Instruction *instruction : to_vector(make_pointer_range(instructions(function)))) {
      if (auto *allocation = dyn_cast<AllocaInst>(instruction))
        guardAllocation(*allocation, program);
      // All calls that remain are recursive.
      if (auto *call = dyn_cast<CallInst>(instruction);
          call && call->getCalledFunction() && isUserFunction(*call->getCalledFunction())) {
        IRBuilder<> builder(call);
        callRuntime(builder, reserveStack, nullptr,
                    {builder.getInt32(siteOf(*call)), builder.getInt64(0)});
      }
      std::optional<MemoryOperation> operation = MemoryOperation::of(*instruction);
      if (!operation || !operation->isAtomic())
        continue;
      program.usesScope[size_t(orderOf(*instruction, compilation.target).scope)] = true;
      if (!isSharedSpace(operation->space())) {
        if (auto commuting = commutingClass(*instruction))
          classes.insert(*commuting);
        else
          program.blockOrderMatters = true;
      }
      if (instruction->use_empty())
        continue;
      program.readsAtomically = true;
      if (const Loop *loop = loops.getLoopFor(instruction->getParent()))
        addPoll(*operation, *loop);
    }
  }
  program.blockOrderMatters |= classes.size() > 1;
}

void emitMarker(IRBuilder<> &builder, const Collective *marker) {
  callRuntime(builder, gather, nullptr,
              {addressConstant(builder.getContext(), marker), builder.getInt64(kAllLanes),
               builder.getInt64(0), builder.getInt32(0)});
}

void addReconvergence(Module &module, Compilation &compilation) {
  uint32_t order = 0;
  for (Function &function : module) {
    if (!isUserFunction(function))
      continue;
    DominatorTree dominators(function);
    LoopInfo loops(dominators);
    SetVector<BasicBlock *> latches;
    for (Instruction &instruction : instructions(function)) {
      CallInst *call = asGather(instruction);
      auto *required =
          call ? dyn_cast<ConstantInt>(call->getArgOperand(kRequiredArgument)) : nullptr;
      if (!call || (required && !required->isZero()))
        continue;
      for (Loop *loop = loops.getLoopFor(call->getParent()); loop; loop = loop->getParentLoop()) {
        SmallVector<BasicBlock *> own;
        loop->getLoopLatches(own);
        latches.insert_range(own);
      }
    }
    for (BasicBlock *latch : latches) {
      IRBuilder<> builder(latch->getTerminator());
      emitMarker(builder, compilation.keep(Collective{.kind = Collective::Kind::Marker,
                                                      .site = siteOf(*latch->getTerminator())}));
    }
    // Blocks still lie in the order of the text, where all that is inside a branch or a loop comes
    // before what follows it.
    for (Instruction &instruction : instructions(function))
      if (CallInst *call = asGather(instruction))
        call->setArgOperand(kOrderArgument,
                            ConstantInt::get(Type::getInt32Ty(module.getContext()), ++order));
  }
}

} // namespace heddle::cpu
