// The values of one stop, as the protocol's tree of variables.
#pragma once

#include "Workspace.h"

namespace dap {

using repl::Json;

class Variables {
public:
  explicit Variables(repl::Workspace &workspace) : workspace(workspace) {}

  /// A frame's id names its warp too.
  static int64_t frameId(int64_t warp, size_t level);
  /// Moves the focus to the same lane of that warp.
  void focusWarp(int64_t warp);
  /// References last until the call moves.
  void forget() { nodes.clear(); }

  /// Each takes the arguments of the request of that name, and gives the response's body.
  Json scopes(const Json &arguments);
  Json variables(const Json &arguments);
  Json evaluate(const Json &arguments);
  Json dataBreakpointInfo(const Json &arguments);
  /// All of an `expression`, for drawing: its "shape", its "values" as text, and any "layout".
  Json array(const Json &arguments);

private:
  /// A frame, or the part of an array that lies under some indices.
  struct Node {
    int64_t frame = 0;
    std::string name, layout;
    repl::Shape index;
    std::optional<repl::Array> array;
  };

  int64_t add(Node node);
  Node &nodeOf(const Json &arguments);
  /// Its level.
  size_t enterFrame(int64_t frame);
  const repl::Array &arrayOf(Node &node);
  Json describe(const Json &variable, int64_t frame);
  Json describeElement(const Node &parent, int64_t position);
  repl::Value valueOf(const std::string &expression);

  repl::Workspace &workspace;
  std::deque<Node> nodes;
};

} // namespace dap
