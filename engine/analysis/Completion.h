// What can be written at the cursor.
#pragma once

#include "analysis/Document.h"

namespace heddle {

/// A place inside the `<...>` of a dialect attribute or type, where a bare word can go.
struct WordPlace {
  /// Such as "#iree_gpu.lowering_config".
  std::string_view owner;
  /// The key whose value is being written. Empty where a key or a first value would start.
  std::string_view key;
  /// Null if neither the file nor the settings name one.
  const Target *target;
};

/// Defined at namespace scope, offers words that the manual does not list, such as the keys of a
/// free-form dictionary. Only an item's kind, label and detail need to be set.
struct WordRegistration {
  explicit WordRegistration(void (*offer)(const WordPlace &place, Items &items));
};

Items complete(Document &document, Position position);

Items signatureHelp(Document &document, Position position);

} // namespace heddle
