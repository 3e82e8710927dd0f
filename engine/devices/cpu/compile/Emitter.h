// How a gpu, nvvm, amdgpu or other device op is emulated: a function, registered under the op's
// name, replaces it by core ops and by calls of C++.
//
//   const EmulationRegistration registration([](Emulations &table) {
//     table.add<NVVM::CpAsyncCommitGroupOp>([](auto op, Emitter &emit) {
//       emit.call([](Thread &thread) { thread.cluster().asyncWork.commitCopies(thread); });
//     });
//   });
//
// Emulations run outside any MLIR pass, and may throw. What they call at run time may not.
#pragma once

#include "devices/cpu/runtime/Collective.h"

#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/IR/ImplicitLocOpBuilder.h"

#include "llvm/ADT/StringMap.h"

namespace heddle {
struct Target;
}

namespace heddle::cpu {

/// What all steps of compiling one kernel share.
class Compilation {
public:
  Compilation(Program &program, const Target &target, bool sanitize, bool profile)
      : program(program), target(target), sanitize(sanitize), profile(profile) {}

  SiteId siteOf(mlir::Location location);
  /// Keeps a value alive for as long as the generated code.
  template <typename T>
  T *keep(T value) {
    auto kept = std::make_shared<T>(std::move(value));
    program.constants.push_back(kept);
    return kept.get();
  }

  Program &program;
  const Target &target;
  const bool sanitize;
  const bool profile;
  int namedBarriers = 0;

private:
  std::map<SourceRange, SiteId> siteIds;
  llvm::DenseMap<mlir::Location, SiteId> locationIds;
};

/// The lanes that a collective waits for, and those that have to come, as i32 or i64 masks. Null
/// stands for the whole subgroup.
struct Membership {
  mlir::Value members;
  mlir::Value required;
};

class Emitter {
public:
  Emitter(Compilation &compilation, const mlir::LLVMTypeConverter &converter, mlir::Operation *op);

  /// A value, or a constant integer or address.
  struct Argument {
    Argument(mlir::Value value) : value(value) {}
    Argument(int64_t constant) : constant(constant) {}
    template <typename T>
    Argument(mlir::detail::TypedValue<T> value) : value(value) {}
    template <typename T>
    Argument(T *address) : constant(reinterpret_cast<intptr_t>(address)) {}
    mlir::Value value;
    int64_t constant = 0;
  };

  /// Calls a lambda with no captures. Its first parameter is the Thread; the others, and its
  /// result, are integers, floats or pointers. Narrower integers are zero-extended.
  template <typename Function, typename... Arguments>
  mlir::Value call(Function function, Arguments... arguments) {
    return callPointer(+function, {Argument(arguments)...});
  }

  /// Runs `op` with the rest of the subgroup, and returns its results. Operands and results may be
  /// of any scalar, pointer, vector or LLVM aggregate type. `op.run` finds their elements in order,
  /// with no padding; an i1 takes a byte, and narrow elements of a 1-D vector are packed.
  llvm::SmallVector<mlir::Value> collective(Collective op, mlir::ValueRange operands,
                                            mlir::TypeRange resultTypes, Membership lanes = {});
  /// Puts values at the start of the thread's Exchange, packed in the same way, for a call().
  void stage(mlir::ValueRange values) { pack(values); }

  /// Reads a field of ThreadRegisters or BlockRegisters.
  mlir::Value threadRegister(size_t offset, mlir::Type type = {});
  mlir::Value blockRegister(size_t offset, mlir::Type type = {});
  mlir::Value constant(int64_t value, unsigned bits = 32);
  /// Converts between integers, indices, pointers, equally wide types, and a type and its LLVM one.
  mlir::Value cast(mlir::Value value, mlir::Type type);
  /// The address of an element of a strided memref.
  mlir::Value address(mlir::Value memref, mlir::ValueRange indices);
  /// Emits `body` under a condition, which may be null. It can have no results.
  void when(mlir::Value condition, llvm::function_ref<void()> body);

  /// Gives the op's results their values, through cast(). The caller erases the op.
  void replace(mlir::ValueRange values);
  /// Throws an [unsupported] error on the op, such as "with an im2col mode".
  [[noreturn]] void unsupported(const llvm::Twine &form = "");

  Compilation &compilation;
  const Target &target;
  mlir::ImplicitLocOpBuilder builder;

private:
  template <typename T>
  mlir::Type typeOf() {
    if constexpr (std::is_void_v<T>)
      return {};
    else if constexpr (std::is_pointer_v<T>)
      return pointerType(0);
    else if constexpr (std::is_floating_point_v<T>)
      return sizeof(T) == 4 ? builder.getF32Type() : builder.getF64Type();
    else
      return builder.getIntegerType(8 * sizeof(T));
  }
  template <typename Result, typename... Parameters>
  mlir::Value callPointer(Result (*function)(Thread &, Parameters...),
                          const std::array<Argument, sizeof...(Parameters)> &arguments) {
    return callAddress(reinterpret_cast<intptr_t>(function), typeOf<Result>(),
                       {typeOf<Parameters>()...}, arguments);
  }
  mlir::Value callAddress(intptr_t function, mlir::Type result,
                          llvm::ArrayRef<mlir::Type> parameters,
                          llvm::ArrayRef<Argument> arguments);
  mlir::Type pointerType(unsigned space);
  mlir::Value thread();
  mlir::Value offsetBy(mlir::Value pointer, size_t bytes);
  mlir::Value exchangeAt(size_t offset, size_t bytes);
  size_t pack(mlir::ValueRange values);
  void store(mlir::Value value, size_t &offset);
  mlir::Value load(mlir::Type type, size_t &offset);

  const mlir::LLVMTypeConverter &converter;
  mlir::Operation *op;
  mlir::Value exchange;
};

class Emulations {
public:
  using Emulate = std::function<void(mlir::Operation *, Emitter &)>;
  /// Returns whether it knew the op.
  using TryToEmulate = bool (*)(mlir::Operation *, Emitter &);

  void add(llvm::StringRef name, Emulate emulate) { byName[name] = std::move(emulate); }
  template <typename Op>
  void add(void (*emulate)(Op, Emitter &)) {
    add(Op::getOperationName(),
        [emulate](mlir::Operation *op, Emitter &emit) { emulate(mlir::cast<Op>(op), emit); });
  }
  /// Hints, which change nothing that a program can see.
  void ignore(llvm::ArrayRef<llvm::StringRef> names);
  /// For families of ops. Asked about each device op that has no emulation under its name.
  void addFamily(TryToEmulate emulate) { families.push_back(emulate); }

  /// Replaces every device op of the module, and throws at one that nothing emulates. With
  /// `leavesNvgpu`, such nvgpu ops stay for upstream to turn into nvvm ones.
  static void apply(mlir::Operation *module, Compilation &compilation,
                    const mlir::LLVMTypeConverter &converter, bool leavesNvgpu);

private:
  llvm::StringMap<Emulate> byName;
  std::vector<TryToEmulate> families;
};

/// Whether an op means something that the host has no instruction for.
bool isDeviceOp(mlir::Operation *op);

/// Defined at namespace scope, adds emulations.
struct EmulationRegistration {
  explicit EmulationRegistration(void (*addTo)(Emulations &));
};

} // namespace heddle::cpu
