#include "prompt/Completion.h"

#include "Interpreter.h"
#include "catalogue/Topics.h"
#include "language/Builtins.h"
#include "language/Syntax.h"
#include "support/Files.h"
#include "support/Strings.h"

namespace fs = std::filesystem;

namespace repl {
namespace {

std::string_view lastWord(std::string_view text, std::string_view separators) {
  return text.substr(text.find_last_of(separators) + 1);
}

/// Those that begin with `word`, in any letter case if none does in its own.
Completions matching(std::string_view word, std::vector<std::string> candidates) {
  bool anyExact =
      std::ranges::any_of(candidates, [&](auto &name) { return name.starts_with(word); });
  std::erase_if(candidates, [&](const std::string &name) {
    return anyExact ? !name.starts_with(word) : !toLower(name).starts_with(toLower(word));
  });
  std::ranges::sort(candidates);
  candidates.erase(std::ranges::unique(candidates).begin(), candidates.end());
  return {word.size(), std::move(candidates)};
}

std::vector<std::string> pathsLike(std::string_view word) {
  std::string folder(word.substr(0, word.rfind('/') + 1));
  std::vector<std::string> paths;
  std::error_code ignored;
  for (const auto &entry :
       fs::directory_iterator(folder.empty() ? "." : expandHome(folder), ignored))
    if (std::string name = entry.path().filename(); name[0] != '.' || word.size() > folder.size())
      paths.push_back(folder + name + (entry.is_directory(ignored) ? "/" : ""));
  return paths;
}

void append(std::vector<std::string> &names, const std::vector<std::string> &more) {
  names.insert(names.end(), more.begin(), more.end());
}

} // namespace

Completions Completer::complete(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  std::string_view first = text.substr(0, text.find_first_of(" \t\n"));
  if (text.starts_with(':') && first == text) {
    std::vector<std::string> names;
    for (const auto &[name, command] : allCommands())
      names.push_back(":" + name + " ");
    return matching(text, names);
  }
  if (text.starts_with(':')) {
    auto found = allCommands().find(std::string(first.substr(1)));
    return found == allCommands().end() ? Completions()
                                        : inCommand(found->second, text.substr(first.size()));
  }
  if (isDefinition(text))
    return inDefinition(text);
  Completions names = inExpression(text);
  return names.candidates.empty() && first == text && isName(text) ? inDefinition(text) : names;
}

Completions Completer::inCommand(const Command &command, std::string_view operands) {
  std::string_view word = lastWord(operands, " \t\"");
  std::vector<std::string> names;
  for (std::string_view keywords = command.keywords; !keywords.empty();)
    if (std::string keyword = takeWord(keywords); keyword[0] != '-' || word.starts_with('-'))
      names.push_back(keyword);
  if (operands.substr(0, operands.size() - word.size()).ends_with(" -o "))
    return matching(word, pathsLike(word));
  switch (command.completes) {
  case Completes::Nothing:
    break;
  case Completes::Passes:
    return inPipeline(operands);
  case Completes::Expressions:
    if (!word.starts_with("--"))
      return inExpression(operands);
    break;
  case Completes::Paths:
    append(names, pathsLike(word));
    break;
  case Completes::Commands:
    for (const auto &[name, other] : allCommands())
      names.push_back(word.starts_with(':') ? ":" + name : name);
    break;
  case Completes::Symbols:
    append(names, workspace.functionNames());
    if (word.find_first_of("./") != std::string_view::npos)
      append(names, pathsLike(word));
    break;
  case Completes::Checkpoints:
    for (const auto &[name, version] : workspace.checkpoints)
      names.push_back(name);
    break;
  case Completes::Devices:
    append(names, {"auto", "cpu", "cuda", "vulkan", "hip", "ssh://"});
    break;
  case Completes::Targets:
    append(names, targetNames());
    break;
  case Completes::Topics:
    append(names, catalogueTopics());
    append(names, inPipeline(word).candidates);
    if (word.find('.') != std::string_view::npos)
      append(names, inDefinition(concat("func.func @f() {\n", word)).candidates);
    break;
  }
  return matching(word, names);
}

Completions Completer::inPipeline(std::string_view text) {
  if (passes.is_null()) {
    Text all;
    check(heddle_session_list(workspace.session(), "passes", all.out()));
    passes = toJson(all);
  }
  constexpr std::string_view kSeparators = " \t,({=";
  std::string_view word = lastWord(text, kSeparators);
  size_t brace = text.find_last_of("{}");
  bool isInOptions = brace != std::string_view::npos && text[brace] == '{';
  std::string_view before = text.substr(0, text.size() - word.size());
  std::vector<std::string> names;
  if (!isInOptions)
    names = {"func.func(", "gpu.module(", "gpu.func("};
  for (const Json &pass : passes) {
    if (!isInOptions)
      names.push_back(pass.at("name"));
    else if (pass.at("name") == lastWord(text.substr(0, brace), kSeparators))
      for (const Json &option : pass.at("options")) {
        std::string name = option.at("name").get<std::string>() + "=";
        if (!before.ends_with('='))
          names.push_back(name);
        else if (before.ends_with(name))
          append(names, option.at("values"));
      }
  }
  return matching(word, names);
}

Completions Completer::inExpression(std::string_view text) {
  if (std::ranges::count(text, '"') % 2)
    return matching(lastWord(text, "\""), pathsLike(lastWord(text, "\"")));
  std::vector<std::string> names = workspace.variableNames();
  for (const Json &symbol : workspace.symbols())
    if (symbol.at("kind") != "other")
      names.push_back(shortName(symbol.at("name")) + (symbol.at("kind") == "kernel" ? "<<<" : "("));
  std::string_view word = lastWord(text, " \t\n,()[]=+-*/<>@:");
  for (const Builtin &builtin : allBuiltins())
    if (!word.empty())
      names.push_back(concat(builtin.name, "("));
  return matching(word, names);
}

/// The language server's answer, for the statement as it would stand after the definitions.
Completions Completer::inDefinition(std::string_view text) {
  if (!analysis)
    check(heddle_workspace_create(analysis.out()));
  std::string context;
  for (VersionPointer version = workspace.current(); version; version = version->parent)
    if (version->isDefinition)
      context.insert(0, version->statement + "\n");
  context += text;
  Range cursor = placeAfter({"", 1, 1}, context);
  heddle_document_options options{sizeof options, workspace.target().c_str()};
  Owned<heddle_document, heddle_document_destroy> document;
  check(heddle_document_create(analysis, context.data(), context.size(), "<input>", &options,
                               document.out()));
  Owned<heddle_items, heddle_items_destroy> items;
  check(heddle_document_complete(document, cursor.line, cursor.column, items.out()));
  const heddle_item *best = heddle_items_get(items, 0);
  if (!best || best->range.line != cursor.line || best->range.column > cursor.column)
    return {};
  std::vector<std::string> labels;
  for (size_t index = 0; const heddle_item *item = heddle_items_get(items, index); ++index)
    if (item->range.column == best->range.column)
      labels.emplace_back(item->label);
  size_t typed = std::min<size_t>(cursor.column - best->range.column, text.size());
  return matching(text.substr(text.size() - typed), labels);
}

} // namespace repl
