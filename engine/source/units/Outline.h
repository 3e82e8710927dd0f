// Cuts a file into chunks, and those into the pieces that become units.
#pragma once

#include "source/units/Unit.h"

namespace heddle {

/// What lies between `// -----` lines, or after the header of an IR dump: a program of its own.
struct TextChunk {
  Span span;
  bool isDump = false;
};

std::vector<TextChunk> splitChunks(std::string_view text);

struct Piece {
  Unit::Kind kind;
  Span span;
  /// What is cut out of a container.
  Span body;
  /// The index of the container around it, which comes before it.
  int parent = kNone;
};

/// The pieces of one chunk, in order.
std::vector<Piece> outline(std::string_view text, Span chunk);

} // namespace heddle
