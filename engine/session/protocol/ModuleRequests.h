// What a worker is asked about programs. heddle.h says what most of the fields mean.
#pragma once

#include "hardware/Target.h"
#include "layout/picture/Picture.h"
#include "lowering/Level.h"
#include "lowering/tile/VariantReport.h"
#include "session/protocol/Program.h"
#include "workarounds/PassRegistry.h"

namespace heddle::request {

/// The `#name = ...` and `!name = ...` of earlier texts, by name.
using Aliases = std::map<std::string, std::string>;

/// The reply is the module's key with all its symbols, then its aliases.
struct Parse {
  using Reply = Definitions;
  Program program;
};

/// New text for a program.
struct Addition {
  std::string text, file;
  /// The empty lines that came before it.
  int skippedLines = 0;
  Aliases aliases;
};

struct Define {
  struct Reply {
    /// Those that are new or replaced. From a source, all.
    Definitions definitions;
    /// False if more of the program is needed to tell. With the whole, the request fails instead.
    bool isValid = true;
    /// The new symbols that are globals, or have some inside.
    std::vector<std::string> globals;
  };
  Program program;
  bool isWhole = false;
  Addition addition;
};

/// Reports what the static checks find as warnings.
struct CheckAddition {
  using Reply = Done;
  Addition addition;
  std::string commentTarget;
};

struct Changed {
  Definitions definitions;
  double seconds = 0;
};

struct RunPasses {
  using Reply = Changed;
  Program program;
  std::string pipeline;
};

struct RunScript {
  using Reply = Changed;
  Program program;
  std::string text, file;
};

struct Lower {
  using Reply = Changed;
  Program program;
  Level level{};
};

struct Dispatch {
  using Reply = Changed;
  Program program;
  ExternalKind kind;
};

/// These two give a line for each pass.
struct ListPipeline {
  using Reply = std::string;
  Program program;
  Level level{};
};
struct SplitPipeline {
  using Reply = std::string;
  std::string pipeline;
};

struct NameTarget {
  using Reply = std::string;
  Program program;
};

struct Print {
  using Reply = std::string;
  Program program;
  std::string symbol;
  bool locations = false;
};

struct Annotate {
  using Reply = std::string;
  struct Mark {
    std::string op, path, note;
    int line = 0;
  };
  Program program;
  std::string symbol;
  bool colour = false, lineNumbers = false, locations = false, generic = false;
  /// A negative context shows every line.
  int indent = 2, context = -1;
  std::vector<Mark> marks;
};

struct Emit {
  using Reply = std::string;
  Program program;
  std::string format;
  bool lineMarkers = false;
};

/// mlir-opt's flags are process-wide, so a worker answers this only once.
struct Opt {
  struct Reply {
    std::string text;
    Diagnostics diagnostics;
  };
  std::string text, file;
  std::vector<std::string> flags;
};

/// Replies with the text of the layout.
struct LayoutOfType {
  using Reply = std::string;
  std::string type;
};

struct ExplainAttribute {
  using Reply = std::string;
  std::string text;
  Format format{};
};

struct ExplainSchedules {
  using Reply = std::string;
  Program program;
  std::string symbol;
  Format format{};
};

struct ReportTiles {
  struct Op {
    std::string name;
    SourceRange range;
    std::vector<std::optional<std::string>> layouts;
    std::vector<tile::VariantReport> variants;
  };
  using Reply = std::vector<Op>;
  Program program;
};

/// Fails if those of the settings cannot be loaded.
struct LoadDialects {
  using Reply = Done;
};

struct ListVariants {
  using Reply = std::vector<tile::VariantListing>;
};

struct ListPasses {
  using Reply = std::vector<PassListing>;
};

/// From a worker to its caller.
struct AttemptVariant {
  using Reply = tile::VariantAttempt;
  /// Of a CallerVariant.
  size_t number = 0;
  std::string facts;
};

} // namespace heddle::request
