// What a worker is asked about a file that is being edited.
#pragma once

#include "analysis/Item.h"
#include "session/protocol/Message.h"

namespace heddle::request {

/// Sets up what the first document would otherwise wait for.
struct WarmUp {
  using Reply = Done;
};

struct DocumentSettings {
  std::string target;
  bool overrideTarget = false, markdown = false;
  /// IRDL.
  std::string dialects;
};

/// Brings the worker's copy of the text up to date, and asks one of the questions below.
struct AboutDocument {
  using Reply = std::string;
  struct Edit {
    /// How many bytes stay at each end.
    size_t start = 0, end = 0;
    std::string middle;
  };
  uint64_t id = 0;
  std::string name;
  DocumentSettings settings;
  std::optional<Edit> edit;
  /// Other documents, which the caller has closed.
  std::vector<uint64_t> closed;
  /// Whether to say which unit is in hand, which costs a frame for each.
  bool blamesUnits = false;
  /// The units that have killed a worker, and are left out.
  Diagnostics fatalUnits;
  /// See worker/Rehearsal.h.
  bool isRehearsed = false;
  Message question;
};

struct Check {
  using Reply = Diagnostics;
};

struct FormatText {
  using Reply = std::string;
  std::string indent;
};

struct TargetAt {
  using Reply = std::string;
  Position place;
};

struct Hover {
  using Reply = Items;
  Position place;
};

struct Complete {
  using Reply = Items;
  Position place;
};

struct SignatureHelp {
  using Reply = Items;
  Position place;
};

struct References {
  using Reply = Items;
  Position place;
};

struct Rename {
  using Reply = Items;
  Position place;
  std::string name;
};

struct Symbols {
  using Reply = Items;
};

struct Folds {
  using Reply = Items;
};

struct Tokens {
  using Reply = Items;
  int firstLine = 0, lastLine = 0;
};

struct Hints {
  using Reply = Items;
  int firstLine = 0, lastLine = 0;
};

} // namespace heddle::request
