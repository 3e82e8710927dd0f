// What every question about a document is answered with: plain data, in the terms of an editor.
#pragma once

#include "support/Diagnostic.h"

namespace heddle {

/// The values are those of heddle_item_kind.
// clang-format off
enum class ItemKind : uint8_t {
  Text, Dialect, Op, Value, Argument, Block, Module, Function, Kernel, Symbol, Type, Attribute,
  Key, EnumCase, Intrinsic, Keyword, Number, String, Comment, Region, Pass,
};
// clang-format on

struct ItemRange {
  Position begin, end;
};

struct Item {
  /// The values are those of heddle_item_flag.
  enum Flag : uint8_t { Definition = 1, Active = 2, Runnable = 4, DeviceCode = 8 };

  ItemKind kind = ItemKind::Text;
  ItemRange range;
  std::string label, detail, documentation;
  ItemRange extent = range;
  uint8_t flags = 0;
  int parent = -1;
};

using Items = std::vector<Item>;

} // namespace heddle
