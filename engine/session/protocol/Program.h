// A program between caller and worker: texts that are sent once, and then named by their hashes.
#pragma once

#include "session/protocol/Message.h"

#include <array>
#include <memory>

namespace heddle {

using Hash = std::array<uint64_t, 2>;
Hash hashOf(std::string_view bytes);

/// A process keeps one copy of it, however many modules hold it. Only the hash travels.
struct SharedText {
  static SharedText of(std::string text);
  /// Null unless something in this process holds it.
  static std::shared_ptr<const std::string> find(const Hash &hash);

  Hash hash{};
  std::shared_ptr<const std::string> contents;
  static constexpr auto kOnWire = &SharedText::hash;
};

struct Program {
  /// Either the user's source, or the texts of Definitions, the module's own first.
  std::vector<SharedText> texts;
  /// Of the source. Empty for Definitions.
  std::string file;
  /// From a `// TARGET:` comment.
  std::string commentTarget;
};

/// From a worker to its caller.
struct SendTexts {
  using Reply = std::vector<std::string>;
  std::vector<Hash> hashes;
};

/// As heddle_module_symbols reports it.
struct Symbol {
  std::string name, kind, op, type;
  SourceRange range;

  /// "k" for the kernel "m::k".
  std::string_view shortName() const {
    size_t colons = name.rfind("::");
    return std::string_view(name).substr(colons == name.npos ? 0 : colons + 2);
  }
};

/// Where a gpu.func goes that was written outside any gpu.module.
inline constexpr std::string_view kDefaultKernelModule = "kernels";

/// One top-level op of a valid program, which can be replaced and loaded without the others.
///
/// A key is "@f" for a symbol, "::k" for a kernel of the default gpu.module, "#a" or "!t" for an
/// alias, or kModuleKey for the module's own attributes.
struct Definition {
  bool isAlias() const { return !keys.empty() && (keys[0][0] == '#' || keys[0][0] == '!'); }

  /// What it defines, and so takes from any earlier definition.
  std::vector<std::string> keys;
  std::string text;
  std::vector<Symbol> symbols;
  /// The keys of what it may refer to.
  std::vector<std::string> uses;
  /// It bears on every function, as a global or a declared target does.
  bool isAlwaysNeeded = false;
  /// One such definition changes where the linalg ops of all functions run.
  bool hasOwnKernels = false;
};
using Definitions = std::vector<Definition>;

inline constexpr std::string_view kModuleKey = "module";

} // namespace heddle
