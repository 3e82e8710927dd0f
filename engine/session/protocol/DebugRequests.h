// What a worker is asked about a call under the debugger. A request::Call with `debug` starts one.
#pragma once

#include "devices/Reports.h"
#include "session/protocol/Message.h"

namespace heddle::request {

struct Breakpoint {
  /// An empty file is any.
  std::string file;
  int line = 0;
  /// In place of a line: an element that is watched for stores.
  std::string element;
  std::string condition;
};

/// Where the debugger has stopped.
struct Stop {
  struct Variable {
    std::string name, type, preview, layout;
    /// With a first axis for the threads, if it differs between them.
    std::vector<int64_t> shape;
  };
  struct Frame {
    std::string function;
    SourceRange site;
    std::vector<Variable> variables;
  };
  struct Wait {
    SourceRange site;
    std::string reason;
    std::vector<int> threads;
  };

  /// "entry", "step", "breakpoint", "watchpoint", "finding", "not-finite", "limit" or "end".
  std::string reason, message;
  std::vector<int> breakpoints;
  Diagnostics findings;
  /// The innermost first. None at the end.
  std::vector<Frame> frames;
  Extent3 grid{}, blockSize{}, block{};
  int thread = 0, lanes = 0;
  /// Of the block: those that are about to do this op, and where the others are.
  std::vector<int> active;
  std::vector<Wait> waits;
  std::vector<std::string> barriers;
};

/// Replaces them all. Replies with the line that each has moved to, or why it cannot be set.
struct SetBreakpoints {
  struct Outcome {
    SourceRange site;
    std::string problem;
  };
  using Reply = std::vector<Outcome>;
  uint64_t debugger = 0;
  std::vector<Breakpoint> breakpoints;
  bool stopsAtNotFinite = false;
};

struct Move {
  enum How : uint8_t { Continue, Reverse, Next, Back, Into, Out };
  using Reply = Stop;
  uint64_t debugger = 0;
  How how = Continue;
};

/// Of another block, thread, or link of an origin.
struct Focus {
  using Reply = Stop;
  uint64_t debugger = 0;
  std::optional<Extent3> block;
  std::optional<int64_t> thread, link;
};

struct Inspect {
  using Reply = Result;
  uint64_t debugger = 0;
  std::string name;
  int64_t frame = 0;
};

/// From an element, or on from a link.
struct Origin {
  struct Link {
    int number = 0;
    /// How many forks lie before it.
    int depth = 0;
    SourceRange site;
    std::string op, subject, value, note;
    Extent3 block{};
    /// -1 if no thread made the value.
    int thread = -1;
    /// It has sources that are not listed.
    bool isOpen = false;
  };
  using Reply = std::vector<Link>;
  uint64_t debugger = 0;
  std::string element;
  int64_t link = 0;
};

struct EndDebugging {
  using Reply = Done;
  uint64_t debugger = 0;
};

} // namespace heddle::request
