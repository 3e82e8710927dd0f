// What an mma_layout attribute, or one of its kin, says.
#pragma once

#include "dialects/iree/attributes/Record.h"
#include "hardware/Intrinsic.h"

namespace heddle::iree {

/// One axis of a data-tiled operand's inner tile.
struct TileAxis {
  /// What it runs over: one instruction's registers, the lanes, instructions, or subgroups.
  enum Kind : uint8_t { Register, Lane, Instruction, Subgroup } kind;
  int64_t size = 1;
  /// For the last two kinds: 'm', 'n' or 'k'.
  char dim = 0;
};

class MmaKind {
public:
  /// Null unless the attribute is one of the five kinds of layout.
  static MmaKind from(mlir::Attribute attribute);
  explicit operator bool() const { return bool(record); }

  llvm::StringRef name() const { return record.text("intrinsic"); }
  bool isScaled() const { return record.name().ends_with("scaled_mma_layout"); }
  bool isDataTiled() const { return record.name().contains("data_tiled"); }
  bool isColumnMajor() const { return record.isTrue("col_major"); }

  /// The catalogue's entry of that name. Null for those that only later versions of IREE have.
  const Intrinsic *named = nullptr;
  /// For a scaled kind, the entry for its types. Null if no instruction takes them.
  const Intrinsic *instruction() const;

  /// These need `named`. Operands are in IREE's order: A, B, any scales, C.
  size_t operandCount() const { return isScaled() ? 5 : 3; }
  const IntrinsicOperand &operand(size_t index) const;
  mlir::Type elementType(size_t index) const;
  /// The subgroup's tile, or one lane's. A data-tiled kind's is the workgroup's.
  Shape tileShape(size_t index, bool distributed) const;

  /// "mk", "nk" or "mn".
  llvm::StringRef dimsOf(size_t index) const {
    return index + 1 == operandCount() ? "mn" : index % 2 ? "nk" : "mk";
  }
  /// For a data-tiled kind, along 'm', 'n' or 'k'.
  int64_t instructions(char dim) const;
  int64_t subgroups(char dim) const;
  /// The outermost first. They are ordered so that each lane reads its registers in one piece.
  llvm::SmallVector<TileAxis> tileAxes(size_t index, bool distributed) const;

  Record record;
};

} // namespace heddle::iree
