// `:explain`, `:layout` and `:list`.
#include "Workspace.h"
#include "catalogue/Topics.h"
#include "support/Strings.h"
#include "support/Terminal.h"

namespace repl {
namespace {

/// Where the next flag begins, which is a word of two dashes and a letter, or -o.
size_t findFlag(std::string_view text, size_t from) {
  for (size_t at = from; (at = text.find(" -", at)) != text.npos; ++at)
    if (std::string_view word = text.substr(at + 1);
        word.starts_with("--") || word == "-o" || word.starts_with("-o "))
      return at;
  return text.size();
}

std::string unquoted(std::string_view text) {
  text = trim(text);
  bool isQuoted = text.size() > 1 && (text[0] == '"' || text[0] == '\'') && text.back() == text[0];
  return std::string(isQuoted ? text.substr(1, text.size() - 2) : text);
}

/// Layouts have spaces in them, so the topic and each flag's value run up to the next flag.
Question readQuestion(Workspace &workspace, std::string_view line) {
  size_t end = findFlag(line, 0);
  Question question{unquoted(line.substr(0, end)),
                    {{"--target", workspace.target()}},
                    [&workspace] { return workspace.session(); },
                    [&workspace] { return workspace.module(); }};
  if (workspace.wantsJson())
    question.flags["--format"] = "json";
  std::vector<std::string> names{"--target"};
  for (const Flag &flag : questionFlags())
    names.emplace_back(flag.name);
  for (size_t begin; (begin = end + 1) < line.size();) {
    end = findFlag(line, begin);
    std::string_view flag = line.substr(begin, end - begin);
    std::string name(flag.substr(0, flag.find_first_of(" =")));
    if (!std::ranges::count(names, name))
      throw UsageError{concat("there is no flag '", name, "'", didYouMean(name, names))};
    question.flags[name] = unquoted(flag.substr(std::min(name.size() + 1, flag.size())));
  }
  if (question.topic.empty())
    throw UsageError{"say what about; `:help` has examples"};
  if (question.topic.starts_with('%')) {
    const Json *tile = workspace.stoppedDebugger().variable(question.topic);
    if (!tile || !tile->contains("layout"))
      throw UsageError{concat("no tile in registers is called ", question.topic, " here")};
    question.topic = tile->at("layout");
  }
  if (question.topic.ends_with(".mlir"))
    question.topic = workspace.findFile(question.topic);
  return question;
}

template <void (*answer)(const Question &)>
void ask(Workspace &workspace, std::string_view line) {
  try {
    answer(readQuestion(workspace, line));
  } catch (const UsageError &error) {
    throw Failure("argument", error.message);
  }
}

void showList(const Question &question) {
  page(question.flag("--format") == "json" ? dump(listAsJson(question)) + "\n"
                                           : listAsText(question));
}

const CommandRegistration explaining({
    .name = "explain",
    .operands = "THING",
    .summary = "an intrinsic, target, op, pass, attribute, type or diagnostic code",
    .example = ":explain MFMA_F32_32x32x8_F16 --element 14,5",
    .section = Section::Learning,
    .run = ask<explain>,
    .completes = Completes::Topics,
    .details = "@NAME, or a file, explains its lowering configs. The flags are those of :layout.",
});

const CommandRegistration drawing({
    .name = "layout",
    .operands = "LAYOUT [FLAGS]",
    .summary = "draw which lane holds which element",
    .example = ":layout MFMA_F32_32x32x8_F16.C --lane 37\n"
               ":layout NV_MMA_SYNC_F32_16x8x16_F16.C | repeat register d1 2 --to "
               "NV_MMA_SYNC_F32_16x8x16_F16.A\n"
               ":layout NV_LDMATRIX_X4.address --in 64x64",
    .section = Section::Learning,
    .run = ask<explainLayout>,
    .completes = Completes::Topics,
    .keywords = "--lane --element --operand --col-major --to --in --bits --format",
    .details =
        "--lane N: what it holds. --element ROW,COLUMN: who holds it. --to LAYOUT: what a\n"
        "conversion costs. --in LAYOUT: the bank conflicts there, and their cures. -o FILE\n"
        "writes SVG, Markdown or JSON, by its extension. After a |, the steps are repeat AXIS\n"
        "DIM COUNT, replicate AXIS COUNT, slice DIM, transpose, permute, reshape and invert.",
});

const CommandRegistration listing({
    .name = "list",
    .operands = "KIND",
    .summary = "intrinsics, targets, devices, passes, variants or codes",
    .example = ":list intrinsics --target gfx942",
    .section = Section::Learning,
    .run = ask<showList>,
    .keywords = "intrinsics targets devices passes variants codes",
});

} // namespace
} // namespace repl
