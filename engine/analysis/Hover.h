// What is said about the thing under the cursor.
//
// Hover.cpp works out what the thing is, and writes its name and type. Each section then adds what
// it knows, or nothing. The manual's entry comes last.
#pragma once

#include "analysis/Document.h"
#include "analysis/Prose.h"

namespace heddle {

/// Only `document`, `unit` and `target` are always there.
struct HoverSubject {
  Document &document;
  const Unit &unit;
  const Target &target;
  /// The op whose name is pointed at, or that a symbol under the cursor stands for.
  mlir::Operation *op = nullptr;
  /// The op in whose text the cursor is. For an alias, the first op that uses it.
  mlir::Operation *enclosingOp = nullptr;
  mlir::Value value;
  /// That of the value, or a type that is written out or named.
  mlir::Type type;
  /// The one that is named, or else the innermost dialect attribute around `word`.
  mlir::Attribute attribute;
  /// A bare word or a string, without quotes: a key, an enum case, the name of an intrinsic.
  std::string_view word;
};

/// Defined at namespace scope, adds a section. Those of lower rank come first.
struct HoverRegistration {
  HoverRegistration(int rank, void (*write)(const HoverSubject &subject, Prose &page));
};

Items hover(Document &document, Position position);

} // namespace heddle
