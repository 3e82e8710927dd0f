// Rebuilds a kernel as a spirv.func in which every value is one scalar.
//
// Upstream's conversions take only short vectors, static memrefs and few of the ops on them. So a
// vector becomes its elements here, a memref its address, offset, sizes and strides, and calls are
// inlined. The arith and math ops that remain are what upstream converts well. Throws Error.
#pragma once

#include "backends/scalars/VectorOps.h"
#include "support/Diagnostic.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SPIRV/IR/SPIRVOps.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace heddle {

/// Where each global that is not in workgroup memory lies among the module's globals.
using GlobalOffsets = llvm::DenseMap<llvm::StringRef, int64_t>;

class Scalarizer {
public:
  /// `pushConstants` is the module's variable for them.
  Scalarizer(mlir::spirv::ModuleOp module, mlir::spirv::GlobalVariableOp pushConstants,
             const GlobalOffsets &globals);

  mlir::spirv::FuncOp build(mlir::gpu::GPUFuncOp kernel);
  int64_t sharedBytes() { return usedBytes[Space::Workgroup]; }

private:
  using Value = mlir::Value;

  /// Workgroup and private memory are each one array of 32-bit words, addressed in bytes.
  enum class Space : uint8_t { Global, Workgroup, Private };

  struct Address {
    Space space;
    Value byte;
  };

  /// The value of an op of the old kernel.
  struct Parts {
    Scalars scalars;
    /// For a memref.
    Space space = Space::Global;
  };

  // Scalarizer.cpp: values and control flow.
  llvm::SmallVector<Parts> inlineRegion(mlir::Region &region, llvm::ArrayRef<Parts> arguments);
  void translate(mlir::Operation *op);
  bool translateControlFlow(mlir::Operation *op);
  bool translateGpuOp(mlir::Operation *op);
  bool translateArithmetic(mlir::Operation *op);
  bool translateByElement(mlir::Operation *op);
  void buildIf(Value condition, llvm::function_ref<void()> then,
               llvm::function_ref<void()> otherwise = {});
  /// Repeats `body` until it returns false.
  void buildLoop(llvm::function_ref<Value()> body);
  llvm::SmallVector<Parts> declareVariables(mlir::TypeRange types);
  void assign(llvm::SmallVector<Parts> &variables, llvm::ArrayRef<Parts> values, bool isFirst);
  llvm::SmallVector<Parts> read(llvm::ArrayRef<Parts> variables);
  Value variable(mlir::Type type);

  // ScalarizeMemory.cpp
  void bindArguments(mlir::gpu::GPUFuncOp kernel);
  void sizeArrays();
  bool translateMemoryOp(mlir::Operation *op);
  Parts describe(mlir::MemRefType type, Address base, mlir::ValueRange dynamicSizes = {});
  Parts reserve(mlir::MemRefType type, Space space);
  Address addressOf(Value memref, mlir::ValueRange indices);
  Scalars loadValue(Address address, mlir::Type type);
  void storeValue(Address address, Value old);
  Value loadScalar(Address address, mlir::Type type);
  void storeScalar(Address address, Value value);
  Value pointerTo(Address address, mlir::Type type);
  Value updateAtomically(Address address, mlir::Type type, llvm::function_ref<Value(Value)> update);
  Value applyAtomic(mlir::memref::AtomicRMWOp op);
  Value pushConstant(int index);

  /// Floats that SPIR-V lacks travel as integers, and an index is an i64. An integer of a width
  /// that it lacks is kept zero-extended, and can only be moved and converted.
  mlir::Type scalarType(mlir::Type type);
  llvm::SmallVector<mlir::Type> scalarTypes(mlir::Type type);
  const Scalars &get(Value old) { return values.find(old)->second.scalars; }
  Value scalar(Value old) { return get(old).front(); }
  Value scalar(mlir::OpFoldResult old);
  llvm::SmallVector<Parts> partsOf(mlir::ValueRange old);
  void set(Value old, Scalars scalars) { values[old] = {std::move(scalars)}; }
  void bind(mlir::ValueRange old, llvm::ArrayRef<Parts> parts);
  Value number(int64_t value, unsigned bits = 64);
  Value resize(Value value, unsigned bits);
  Value bitsOf(Value value);
  /// The low `bits` bits of an i64, as a `type`.
  Value lowBits(Value value, unsigned bits, mlir::Type type);
  template <typename Op, typename... Arguments>
  Value make(Arguments... arguments) {
    return b.createOrFold<Op>(arguments...);
  }
  Error refusal(const llvm::Twine &what) const;

  mlir::spirv::ModuleOp module;
  mlir::spirv::GlobalVariableOp pushConstants;
  const GlobalOffsets &globals;
  mlir::ImplicitLocOpBuilder b;
  mlir::spirv::FuncOp function;
  std::array<int64_t, 3> block{};
  llvm::DenseMap<Value, Parts> values;
  llvm::SmallPtrSet<mlir::Operation *, 4> callsInProgress;
  int64_t dynamicSharedBytes = 0;
  llvm::DenseMap<llvm::StringRef, int64_t> workgroupGlobals;
  std::map<Space, int64_t> usedBytes;
  /// Stand-ins for the two arrays, whose sizes are known only at the end.
  std::map<Space, Value> arrays;
};

} // namespace heddle
