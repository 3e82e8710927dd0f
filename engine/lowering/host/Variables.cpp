#include "lowering/host/Variables.h"

#include "dialects/Search.h"
#include "lowering/gpu/Specialization.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;

namespace heddle {
namespace {

/// Workgroup memory, for one, does not outlast a launch.
bool isVariable(Operation &op) {
  if (auto global = dyn_cast<LLVM::GlobalOp>(op))
    return !global.getConstant() && global.getAddrSpace() <= 1 &&
           (global.getValueOrNull() || global.getInitializerBlock() ||
            isa<gpu::GPUModuleOp>(op.getParentOp()) ||
            llvm::is_contained({LLVM::Linkage::Internal, LLVM::Linkage::Private},
                               global.getLinkage()));
  auto global = dyn_cast<memref::GlobalOp>(op);
  if (!global || global.getConstant())
    return false;
  Attribute space = global.getType().getMemorySpace();
  auto number = dyn_cast_if_present<IntegerAttr>(space);
  auto named = dyn_cast_if_present<gpu::AddressSpaceAttr>(space);
  return !space || (number && number.getInt() == 1) ||
         (named && named.getValue() == gpu::AddressSpace::Global);
}

SymbolRefAttr specializationOf(Operation *kernel) {
  return kernel->getAttrOfType<SymbolRefAttr>(kSpecializedAttr);
}

/// Outlining copies the globals that a launch uses, which leaves their names and places.
bool isCopyOf(Operation &global, Operation *other) {
  return other && isVariable(*other) && other->getLoc() == global.getLoc() &&
         !isa<UnknownLoc>(global.getLoc());
}

Value addressOf(OpBuilder &builder, Location place, Operation *global) {
  if (auto buffer = dyn_cast<memref::GlobalOp>(global))
    return memref::GetGlobalOp::create(builder, place, buffer.getType(), buffer.getSymName());
  return LLVM::AddressOfOp::create(builder, place, cast<LLVM::GlobalOp>(global));
}

Type addressType(Operation *global) {
  if (auto buffer = dyn_cast<memref::GlobalOp>(global))
    return buffer.getType();
  return LLVM::LLVMPointerType::get(global->getContext(),
                                    cast<LLVM::GlobalOp>(global).getAddrSpace());
}

SmallVector<Operation *> usedVariables(gpu::GPUModuleOp kernels) {
  SmallVector<Operation *> globals;
  for (Operation &op : *kernels.getBody())
    if (op.hasAttr(kVariableAttr) && !SymbolTable::symbolKnownUseEmpty(&op, kernels))
      globals.push_back(&op);
  return globals;
}

/// Not if the address of a function is taken, or that of a variable outside any function.
bool canTakeAsArguments(gpu::GPUModuleOp kernels, ArrayRef<Operation *> globals) {
  bool hasMemrefs = llvm::any_of(globals, llvm::IsaPred<memref::GlobalOp>);
  return !holds(kernels, [&](Operation *op) {
    if (auto function = dyn_cast<LLVM::LLVMFuncOp>(op))
      return hasMemrefs && !function.isExternal();
    auto address = dyn_cast<LLVM::AddressOfOp>(op);
    return isa<func::ConstantOp>(op) ||
           (address && (!op->getParentOfType<FunctionOpInterface>() ||
                        isa<FunctionOpInterface>(kernels.lookupSymbol(address.getGlobalName()))));
  });
}

/// Gives every function an argument for each of `globals`, which may be another module's of the
/// same names. A kernel's come before its last `trailing` ones.
void addArguments(gpu::GPUModuleOp kernels, ArrayRef<Operation *> globals, unsigned trailing = 0) {
  SymbolTable symbols(kernels);
  for (auto function : kernels.getOps<FunctionOpInterface>()) {
    if (function.isExternal())
      continue;
    unsigned first =
        function.getNumArguments() - (gpu::GPUDialect::isKernel(function) ? trailing : 0);
    llvm::StringMap<Value> byName;
    SmallVector<Value> added;
    for (auto [index, global] : llvm::enumerate(globals)) {
      (void)function.insertArgument(first + index, addressType(global), {}, global->getLoc());
      byName[SymbolTable::getSymbolName(global)] =
          added.emplace_back(function.getArgument(first + index));
    }
    function.walk([&](Operation *op) {
      for (StringRef name : symbolsNamedBy(op)) {
        auto callee = symbols.lookup<FunctionOpInterface>(name);
        if (byName.contains(name) && isa<memref::GetGlobalOp, LLVM::AddressOfOp>(op)) {
          op->getResult(0).replaceAllUsesWith(byName[name]);
          return op->erase();
        }
        if (!callee || callee.isExternal())
          continue;
        if (auto call = dyn_cast<LLVM::CallOp>(op))
          call.getCalleeOperandsMutable().append(added);
        else if (auto call = dyn_cast<CallOpInterface>(op))
          call.getArgOperandsMutable().append(added);
      }
    });
  }
}

/// The host's global for a variable of a gpu.module.
Operation *hoist(Operation *global, ModuleOp program) {
  auto name = global->getAttrOfType<StringAttr>(kVariableAttr);
  Operation *outer = program.lookupSymbol(name);
  if (!outer) {
    program.push_back(outer = global->clone());
    SymbolTable::setSymbolName(outer, name);
    if (auto raw = dyn_cast<LLVM::GlobalOp>(outer))
      raw.setLinkage(LLVM::Linkage::Internal);
  }
  if (SymbolTable::symbolKnownUseEmpty(outer, program))
    outer->setAttr(kOnDeviceAttr, UnitAttr::get(program.getContext()));
  return outer;
}

} // namespace

std::vector<std::string> variablesOf(Operation *op) {
  std::vector<std::string> names;
  if (auto listed = op->getAttrOfType<ArrayAttr>(kVariablesAttr))
    for (StringRef name : listed.getAsValueRange<StringAttr>())
      names.push_back(name.str());
  return names;
}

bool markVariables(ModuleOp program) {
  bool found = false;
  auto markIn = [&](Block &block, const Twine &prefix) {
    for (Operation &op : llvm::make_filter_range(block, isVariable)) {
      StringRef name = SymbolTable::getSymbolName(&op);
      bool isOuter = isCopyOf(op, program.lookupSymbol(name));
      op.setAttr(kVariableAttr,
                 StringAttr::get(op.getContext(), isOuter ? name.str() : (prefix + name).str()));
      found = true;
    }
  };
  markIn(*program.getBody(), "");
  for (auto kernels : program.getOps<gpu::GPUModuleOp>())
    markIn(*kernels.getBody(), kernels.getName() + "::");
  return found;
}

void passVariablesToKernels(ModuleOp program) {
  DenseSet<Attribute> specialized;
  program.walk([&](FunctionOpInterface kernel) {
    if (SymbolRefAttr copy = specializationOf(kernel))
      specialized.insert(copy.getRootReference());
  });
  for (auto kernels : llvm::to_vector(program.getOps<gpu::GPUModuleOp>())) {
    SmallVector<Operation *> globals = usedVariables(kernels);
    if (globals.empty() || specialized.contains(kernels.getSymNameAttr()) ||
        !canTakeAsArguments(kernels, globals))
      continue;
    auto outer = llvm::map_to_vector(globals, [&](Operation *op) { return hoist(op, program); });
    auto names =
        llvm::map_to_vector(globals, [](Operation *op) { return op->getAttr(kVariableAttr); });
    for (auto kernel : kernels.getOps<FunctionOpInterface>()) {
      if (gpu::GPUDialect::isKernel(kernel))
        kernel->setAttr(kVariablesAttr, ArrayAttr::get(program.getContext(), names));
      for (FunctionOpInterface copy = kernel; SymbolRefAttr name = specializationOf(copy);) {
        copy = program.lookupSymbol<FunctionOpInterface>(name);
        addArguments(copy->getParentOfType<gpu::GPUModuleOp>(), globals,
                     copy.getNumArguments() - kernel.getNumArguments());
      }
    }
    addArguments(kernels, globals);
    for (Operation *global : globals)
      global->erase();
    program.walk([&](gpu::LaunchFuncOp launch) {
      OpBuilder builder(launch);
      if (launch.getKernelModuleName() == kernels.getSymNameAttr())
        for (Operation *global : outer)
          launch.getKernelOperandsMutable().append(addressOf(builder, launch.getLoc(), global));
    });
  }
}

Type storedType(Operation *global) {
  if (auto buffer = dyn_cast<memref::GlobalOp>(global))
    return buffer.getType().getElementType();
  return cast<LLVM::GlobalOp>(global).getGlobalType();
}

bool holdsPointers(Type type) {
  auto find = [](Type part) {
    return isa<BaseMemRefType, LLVM::LLVMPointerType, FunctionType>(part) ? WalkResult::interrupt()
                                                                          : WalkResult::advance();
  };
  return type.walk(find).wasInterrupted();
}

bool mayHoldAddresses(Type type) {
  auto find = [](Type part) {
    return part.isIndex() || part.isInteger(64) ? WalkResult::interrupt() : WalkResult::advance();
  };
  return holdsPointers(type) || type.walk(find).wasInterrupted();
}

} // namespace heddle
