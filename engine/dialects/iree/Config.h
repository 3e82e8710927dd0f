// How an op is to be scheduled, as plain data, whichever of IREE's spellings says so.
#pragma once

#include "dialects/iree/attributes/MmaKind.h"

#include "mlir/IR/Operation.h"

namespace heddle::iree {

/// Splits an id row-major over `counts`; loop i takes component `mapping[i]`.
struct Basis {
  llvm::SmallVector<int64_t> counts, mapping;

  /// Nothing unless it is two lists: positive counts, and different positions among them.
  static std::optional<Basis> read(mlir::Attribute attribute);
};

/// Each list is as long as it is written, and empty where it is absent or malformed.
struct LoweringConfig {
  llvm::SmallVector<int64_t> workgroup, reduction, partialReduction, serial, thread, subgroup, lane;
  llvm::SmallVector<int64_t> padding;
  /// The bases, as one count for each loop.
  llvm::SmallVector<int64_t> subgroupCounts, laneCounts;
  llvm::SmallVector<int64_t> promoteOperands;
  MmaKind kind;
  /// The kind's instruction. Null if there is no kind, or the catalogue does not have it.
  const Intrinsic *intrinsic = nullptr;
  /// Everything that an #iree_gpu.lowering_config holds. Null for the other kinds of config.
  mlir::DictionaryAttr entries;

  mlir::Attribute operator[](llvm::StringRef key) const {
    return entries ? entries.get(key) : nullptr;
  }
  /// Whether an operand is promoted, and `promotion_types` asks for no special way to copy it.
  bool promotesPlainly(int64_t operand) const;
};

/// The values are those of DenormalFpMath.
enum class Denormals : uint8_t { None, PreserveSign, PositiveZero };

struct Translation {
  /// A case of DispatchLoweringPassPipeline, such as "LLVMGPUTileAndFuse".
  std::string pipeline;
  llvm::SmallVector<int64_t> workgroupSize;
  /// 0 if it is not set.
  int64_t subgroupSize = 0;
  std::optional<int64_t> prefetchStages;
  bool noBankPadding = false;
  bool useIgemm = false;
  bool transposeWorkgroups = false;
  Denormals denormals = Denormals::None;
  mlir::SymbolRefAttr codegenSpec;
  /// Whether the pipeline is an attribute, as it is from IREE 3.11 on.
  bool hasLaterSpelling = false;

  /// Saturates. 0 if the size is not set.
  int64_t threads() const;
};

struct Ukernel {
  llvm::StringRef name;
  /// "tensor", "memref" or "bitcode".
  llvm::StringRef kind;
};

/// Whether a list of tile sizes has any but 0.
bool tilesAny(llvm::ArrayRef<int64_t> list);

/// Nothing unless every element is an integer.
std::optional<llvm::SmallVector<int64_t>> readIntegers(mlir::Attribute attribute);

std::optional<LoweringConfig> readConfig(mlir::Attribute attribute);
std::optional<Translation> readTranslation(mlir::Attribute attribute);

/// The op's `lowering_config`, or that of its `compilation_info` unless IREE would ignore that.
std::optional<LoweringConfig> configOf(mlir::Operation *op);
/// That of the function that `op` is, or is in; or else that of the op's `compilation_info`.
std::optional<Translation> translationOf(mlir::Operation *op);
/// The config of one of attention's matmuls, by its key in `decomposition_config`.
std::optional<LoweringConfig> matmulConfig(mlir::Operation *attention, llvm::StringRef key);
std::optional<Ukernel> ukernelOf(mlir::Operation *op);

/// The #iree_gpu.target that this attribute is, or that this #hal.executable.target holds.
Record gpuTargetIn(mlir::Attribute attribute);
/// That of the nearest op around `op` that has one. May be null.
Record gpuTargetOf(mlir::Operation *op);

} // namespace heddle::iree
