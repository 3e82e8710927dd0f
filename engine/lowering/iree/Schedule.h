// A lowering config, resolved against its op: every tile in elements, whatever unit it is written
// in.
#pragma once

#include "dialects/iree/Analyses.h"
#include "dialects/iree/Config.h"

namespace heddle::iree {

struct Loop {
  /// May be dynamic.
  int64_t bound = 0;
  bool isReduction = false;
  /// "m", "n", "k" and so on, or empty.
  llvm::StringRef role;

  /// What a workgroup covers in one step, and the key that says so. With no key it is the bound.
  int64_t tile = 0;
  llvm::StringRef tileKey;
  /// What one instruction covers: 1 but for the innermost m, n and k.
  int64_t instruction = 1;
  /// The subgroups side by side. Dynamic if the tile is.
  int64_t subgroups = 1;
};

struct ScheduledOperand {
  mlir::AffineMap map;
  mlir::Type elementType;
};

struct Schedule {
  LoweringConfig config;
  std::optional<Translation> translation;
  /// Both are empty for an op whose loops Heddle does not know. The inputs come first.
  llvm::SmallVector<Loop> loops;
  llvm::SmallVector<ScheduledOperand> operands;
  size_t inputCount = 0;
  /// Whether the loops are those of a convolution's matrix product.
  bool isImplicitGemm = false;
  /// Whether there is an m, an n and a k, so that an instruction could serve.
  bool isContraction = false;
  bool isAttention = false;
  /// Told from the keys where there is no translation info.
  bool isVectorDistribute = false;

  /// Whether an entry of this list counts instructions, as TileAndFuse has it, and not elements.
  bool countsInstructions(llvm::StringRef key) const {
    return !isVectorDistribute && (key == "reduction" || key == "subgroup");
  }
  /// The product over the loops. Dynamic if one of them is.
  int64_t subgroupCount() const;
  /// One step's part of an operand. Nothing if it is not static.
  std::optional<Shape> tileOf(size_t operand) const;
  /// Such as "m (d0)".
  std::string nameOf(size_t loop) const;
};

/// Nothing if the op has no config. Entries that make no sense read as 0, so any config will do.
std::optional<Schedule> scheduleOf(mlir::Operation *op);

/// These saturate at what no GPU could hold, far below overflow.
int64_t times(int64_t x, int64_t y);
int64_t productOf(llvm::ArrayRef<int64_t> factors);
int64_t bytesOf(llvm::ArrayRef<int64_t> shape, mlir::Type elementType);

} // namespace heddle::iree
