// The condition of a breakpoint, such as `block == (1, 0) and lane < 4 and isnan(%acc)`.
//
// It is tried in each thread. A tile or a vector without indices stands for any of its elements.
#pragma once

#include "session/worker/debugger/View.h"

namespace heddle::debugger {

/// `%name[1, 2]`, or `$0[1, 2]` for an array among the call's arguments.
struct ElementName {
  /// Throws if it is not of that form.
  static ElementName parse(std::string_view text);

  std::string name;
  Coordinates indices;
};

class Condition {
public:
  /// Throws at what is misspelt. An empty text always holds.
  Condition(std::string_view text, const Source &source);

  /// False only if no thread of that block can meet it.
  bool mayHoldIn(const Extent3 &block) const;
  bool holds(const View &view) const;

  struct Node;

private:
  std::shared_ptr<const Node> root;
};

} // namespace heddle::debugger
