// The `heddle` program: finds the subcommand, reads its flags, and turns its end into a status.

#include "Subcommand.h"
#include "support/Report.h"
#include "support/Reproducer.h"
#include "support/Strings.h"
#include "support/Terminal.h"

#include <csignal>
#include <cstring>

namespace repl {
namespace {

constexpr int kInputFailed = 1, kWrongUsage = 2;

const std::vector<Flag> kCommonFlags{
    {"--device", "DEVICE", "auto, cpu, cuda[:N], vulkan[:N], hip[:N] or ssh://HOST[/DEVICE]"},
    {"--target", "TARGET", "such as sm_90a or gfx942; by default the device's own"},
    {"--dialects", "FILE", "IRDL to load; by default the input's nearest heddle-dialects.mlir"},
    {"--format", "FORMAT", "text or json"},
    {"--help", nullptr, "print this help"},
    {"--version", nullptr, "print the version"},
};

std::string helpLine(const std::string &term, const char *meaning) {
  return concat("  ", padded(term, 28), "  ", meaning, "\n");
}

std::string synopsis(const Subcommand &subcommand) {
  return concat("heddle ", subcommand.name, *subcommand.name ? " " : "", subcommand.operands);
}

bool hasOwnFlag(const Subcommand &subcommand, std::string_view name) {
  return std::ranges::count(subcommand.flags, name, &Flag::name) > 0;
}

std::vector<Flag> flagsOf(const Subcommand &subcommand) {
  std::vector<Flag> flags = subcommand.flags;
  for (const Flag &flag : kCommonFlags)
    if (!hasOwnFlag(subcommand, flag.name))
      flags.push_back(flag);
  return flags;
}

void printHelp(const Subcommand &subcommand) {
  std::string text = *subcommand.name
                         ? "Usage:\n" + helpLine(synopsis(subcommand), subcommand.summary)
                         : "Heddle, a workbench for GPU kernels in MLIR.\n\nUsage:\n";
  if (!*subcommand.name)
    for (const auto &[name, other] : allSubcommands())
      text += helpLine(synopsis(other), other.summary);
  text += "\nFlags:\n";
  for (const Flag &flag : flagsOf(subcommand))
    text += helpLine(concat(flag.name, " ", flag.value ? flag.value : ""), flag.help);
  print(text +
        "\n'-' is standard input. The exit status is 1 after an error in the input or a fault,\n"
        "and 2 for wrong usage.\n");
}

/// Removes the subcommand's name, which common flags may come before.
const Subcommand &takeSubcommand(std::vector<std::string> &words) {
  for (size_t at = 0; at < words.size(); ++at) {
    if (auto found = allSubcommands().find(words[at]); found != allSubcommands().end()) {
      words.erase(words.begin() + at);
      return found->second;
    }
    auto flag = std::ranges::find(kCommonFlags, words[at], &Flag::name);
    if (flag != kCommonFlags.end() && flag->value)
      ++at;
    else if (!words[at].starts_with("--"))
      break;
  }
  return allSubcommands().at("");
}

void readFlags(const Subcommand &subcommand, const std::vector<std::string> &words,
               Invocation &invocation) {
  std::vector<Flag> flags = flagsOf(subcommand);
  for (auto word = words.begin(); word != words.end(); ++word) {
    if (*word == "--") {
      invocation.operands.insert(invocation.operands.end(), word + 1, words.end());
      return;
    }
    std::string name = *word == "-h" ? "--help" : word->substr(0, word->find('='));
    auto flag = std::ranges::find(flags, name, &Flag::name);
    bool holdsValue = word->find('=') != std::string::npos;
    if (flag == flags.end()) {
      if (word->size() > 1 && word->starts_with('-') && !subcommand.passesFlagsOn) {
        std::vector<std::string> names(flags.size());
        std::ranges::transform(flags, names.begin(), &Flag::name);
        throw UsageError{concat("there is no flag '", name, "'", didYouMean(name, names))};
      }
      invocation.operands.push_back(*word);
    } else if (holdsValue && !flag->value) {
      throw UsageError{name + " takes no value"};
    } else if (holdsValue || !flag->value) {
      invocation.flags[name] = holdsValue ? word->substr(name.size() + 1) : "";
    } else if (++word == words.end()) {
      throw UsageError{concat(name, " needs a value: ", flag->help)};
    } else {
      invocation.flags[name] = *word;
    }
  }
}

void run(const Subcommand &subcommand, const std::vector<std::string> &words) {
  Invocation invocation;
  readFlags(subcommand, words, invocation);
  if (invocation.has("--help"))
    return printHelp(subcommand);
  if (invocation.has("--version"))
    return printLine("heddle " HEDDLE_RELEASE);
  if (!hasOwnFlag(subcommand, "--format") && !invocation.wantsJson() &&
      invocation.value("--format", "text") != "text")
    throw UsageError{"--format is text or json, not '" + invocation.value("--format") + "'"};
  try {
    subcommand.run(invocation);
  } catch (Failure &failure) {
    std::string flags;
    for (const std::string &word : words)
      flags += word == invocation.inputPath ? "" : " " + shellQuoted(word);
    if (!invocation.inputPath.empty())
      leaveReproducer(
          failure, ".mlir", [&] { return invocation.input.text; },
          concat("heddle ", subcommand.name), flags);
    report(failure.diagnostics);
    if (invocation.result.is_null())
      invocation.result = Json::object();
  }
  if (invocation.wantsJson() && invocation.result.is_object()) {
    if (invocation.capturedOutput)
      invocation.result["output"] = *invocation.capturedOutput;
    invocation.result["diagnostics"] = reportedAsJson();
    printLine(dump(invocation.result));
  }
}

int runProgram(std::vector<std::string> words) {
  const Subcommand &subcommand = takeSubcommand(words);
  try {
    run(subcommand, words);
  } catch (const UsageError &error) {
    std::fprintf(stderr, "heddle: error: %s\nusage: %s  (see --help)\n", error.message.c_str(),
                 synopsis(subcommand).c_str());
    return kWrongUsage;
  } catch (const std::bad_alloc &) {
    report(Failure("out-of-memory", "there is not enough memory").diagnostics);
  } catch (const std::exception &error) {
    report(Failure("internal", error.what()).diagnostics);
  }
  if (std::fflush(stdout) != 0 || std::ferror(stdout))
    report(Failure("file", "cannot write to standard output").diagnostics);
  return hasReportedErrors() ? kInputFailed : 0;
}

} // namespace
} // namespace repl

int main(int argc, char **argv) {
  // Passing a file-size limit is then an ordinary failure to write.
  std::signal(SIGXFSZ, SIG_IGN);
  return repl::runProgram({argv + 1, argv + argc});
}
