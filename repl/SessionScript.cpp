#include "SessionScript.h"

#include "data/ArrayFiles.h"
#include "language/Evaluate.h"
#include "support/Files.h"
#include "support/Reproducer.h"
#include "support/Strings.h"

namespace repl {
namespace {

/// As one statement of a script, which has to start with a module.
std::string withoutComments(std::string_view irdl) {
  std::string text;
  for (std::string_view line : splitLines(irdl))
    if (!trim(line).empty() && !trim(line).starts_with("//"))
      text += concat(line.substr(0, line.find(" //")), "\n");
  return trim(text).starts_with("module") ? std::string(trim(text))
                                          : concat("module {\n", text, "}");
}

std::string settings(const Workspace &workspace) {
  std::string dialects;
  for (const auto &[file, irdl] : workspace.dialects())
    dialects += concat(":dialects ", withoutComments(irdl), "\n");
  return dialects + (workspace.device().empty() ? "" : ":device " + workspace.device() + "\n") +
         (workspace.target().empty() ? "" : ":target " + workspace.target() + "\n");
}

std::vector<VersionPointer> lineage(VersionPointer version) {
  std::vector<VersionPointer> versions;
  for (; version->parent; version = version->parent)
    versions.push_back(version);
  return {versions.rbegin(), versions.rend()};
}

std::string definitions(Workspace &workspace) {
  std::vector<VersionPointer> ends;
  std::vector<VersionPointer> current = lineage(workspace.current());
  std::string script;
  for (const auto &[name, version] : workspace.checkpoints) {
    if (!version->parent)
      script += ":checkpoint " + name + "\n";
    else if (!std::ranges::count(current, version))
      ends.push_back(version);
  }
  ends.push_back(workspace.current());
  for (size_t index = 0; index < ends.size(); ++index) {
    script += index ? ":reset\n" : "";
    for (const VersionPointer &version : lineage(ends[index])) {
      script += version->statement + "\n";
      for (const auto &[name, named] : workspace.checkpoints)
        script += named == version ? ":checkpoint " + name + "\n" : "";
    }
  }
  return script;
}

/// The statement that made an array, if running it now gives the same elements.
std::string validRecipe(Workspace &workspace, const Variable &variable) {
  if (variable.recipe.empty())
    return "";
  int64_t seed = std::exchange(workspace.nextSeed, variable.seed);
  bool isSame = false;
  try {
    Value again = evaluate(workspace, parseStatement(variable.recipe, {}).value);
    const Array &made = std::get<Array>(again), &held = std::get<Array>(variable.value);
    isSame = made.type() == held.type() && made.bytes() == held.bytes();
  } catch (const Failure &failure) {
    // With no room for a second copy, the array is still saved, as its elements. So is one
    // from an older session, whose statement is now refused.
    if (failure.cause().code != "out-of-memory" && failure.cause().code != "argument") {
      workspace.nextSeed = seed;
      throw;
    }
  }
  bool isRandom = std::exchange(workspace.nextSeed, seed) != variable.seed;
  if (!isSame)
    return "";
  return (isRandom ? concat(":seed ", variable.seed, "\n") : "") + variable.recipe + "\n";
}

std::string scalarAssignment(const std::string &name, const Value &value) {
  // formatValue takes a double that is exactly a float for one, and would lose digits.
  const auto *real = std::get_if<double>(&value);
  bool isShortExact = !real || toNumber(formatValue(value)) == *real;
  return concat(name, " = ", isShortExact ? formatValue(value) : formatted("%.17g", *real), "\n");
}

} // namespace

void saveSession(Workspace &workspace, const std::string &path) {
  std::filesystem::path dataPath = std::filesystem::path(path).replace_extension(".hd.safetensors");
  std::string script = "// Saved by Heddle " HEDDLE_RELEASE ", in format version 1\n" +
                       settings(workspace) + definitions(workspace);
  Tensors stored;
  for (const auto &[name, variable] : workspace.variables) {
    const auto *array = std::get_if<Array>(&variable.value);
    try {
      TensorLabel label = workspace.labelOf(name);
      // Only the file of arrays can hold a label.
      std::string line = !array ? scalarAssignment(name, variable.value)
                         : label.name == name && !label.metadata ? validRecipe(workspace, variable)
                                                                 : "";
      if (line.empty()) {
        array->bytes();
        stored.emplace(name, Tensor{*array, label});
      }
      script += line;
    } catch (const Failure &failure) {
      if (failure.cause().code != "array-lost")
        throw;
      script += concat("// ", name, " (", array->typeText(), ") was lost with its device.\n");
    }
  }
  if (!stored.empty())
    script += ":load " + formatValue(dataPath.filename().string()) + "\n";
  if (workspace.nextSeed)
    script += concat(":seed ", workspace.nextSeed, "\n");
  // Both files are on the disk before either replaces its old one, which needs the other.
  Draft draft(path, {script});
  if (!stored.empty())
    writeSafetensors(dataPath, stored);
  draft.commit();
}

Promotion promotionIn(std::string_view firstLine) {
  return firstLine == "// Saved by Heddle 0.1.0" ? Promotion::Release01 : Promotion::NumPy;
}

void attachReproducer(Failure &failure, Workspace &workspace, const std::string &statement) {
  auto script = [&] {
    std::string text = settings(workspace) + definitions(workspace);
    // The compiler never sees an array's elements.
    for (const auto &[name, variable] : workspace.variables) {
      const auto *array = std::get_if<Array>(&variable.value);
      text += array ? concat(name, " = zeros(", array->typeText(), ")\n")
                    : scalarAssignment(name, variable.value);
    }
    return text + statement + "\n";
  };
  leaveReproducer(failure, ".hd", script, "heddle");
}

} // namespace repl
