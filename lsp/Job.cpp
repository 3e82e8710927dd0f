#include "Job.h"

namespace lsp {
namespace {

constexpr Command kCommands[] = {{.name = "heddle.run", .title = "Run"},
                                 {.name = "heddle.sanitize", .title = "Sanitize", .sanitize = true},
                                 {.name = "heddle.profile", .title = "Profile", .profile = true},
                                 {"heddle.showTiles", "Tiles", "tiles", ".tiles.mlir", "mlir"},
                                 {"heddle.showPtx", "PTX", "ptx", ".ptx", "ptx"},
                                 {"heddle.showIsa", "ISA", "isa", ".s", "asm"}};

/// A program that prints for ever must not fill the server's memory.
constexpr size_t kLongestOutput = 1 << 20;

constexpr int kWarning = 2, kInformation = 3;

bool isSeparator(std::string_view line) {
  line = line.substr(std::min(line.find_first_not_of(" \t"), line.size()));
  return line.substr(0, line.find_last_not_of(" \t") + 1) == "// -----" ||
         line.starts_with("// -----// IR Dump") || line.starts_with("// *** IR Dump");
}

std::string describeCounts(const Json &line, int subgroupSize) {
  auto count = [&](const char *name) { return line.at(name).get<int64_t>(); };
  std::ostringstream out;
  if (count("bank_passes"))
    out << ", " << count("bank_conflicts") << " bank conflicts in " << count("bank_passes")
        << " passes";
  if (count("sectors_fetched"))
    out << ", " << count("sectors_fetched") << " sectors fetched for " << count("sectors_needed")
        << " needed";
  if (count("operations"))
    out << ", " << count("operations") << " operations";
  if (out.tellp() > 0 && count("active_lanes") < count("instructions") * subgroupSize)
    out << ", " << 100 * count("active_lanes") / (count("instructions") * subgroupSize)
        << "% of lanes active";
  return out.str().erase(0, 2);
}

} // namespace

std::span<const Command> allCommands() { return kCommands; }

void Runner::Job::createSession() {
  heddle_session_options options{sizeof options};
  options.device = device.empty() ? nullptr : device.c_str();
  options.target = target.empty() ? nullptr : target.c_str();
  options.context = this;
  options.on_output = [](void *job, heddle_output, const char *printed, size_t size) {
    static_cast<Job *>(job)->addOutput({printed, size});
  };
  options.on_diagnostic = [](void *job, const heddle_diagnostic *diagnostic) {
    static_cast<Job *>(job)->addFinding(diagnostic);
  };
  check(heddle_session_create(&options, session.out()));
}

/// Only the part between `// -----` lines that holds the lens, on its own line numbers.
std::string Runner::Job::program() const {
  int first = std::clamp(line, 0, text.lineCount() - 1);
  while (first > 0 && !isSeparator(text.line(first)))
    --first;
  std::string part(first, '\n');
  for (int i = first; i < text.lineCount() && (i == first || !isSeparator(text.line(i))); ++i)
    part.append(text.line(i)).push_back('\n');
  return part;
}

void Runner::Job::addOutput(std::string_view printed) {
  printed = printed.substr(0, kLongestOutput - output.size());
  output += printed;
  if (!printed.empty())
    onOutput(printed);
}

void Runner::Job::addResults(const heddle_results *results) {
  constexpr size_t kShown = 16;
  for (size_t index = 0; index < heddle_results_count(results); ++index) {
    heddle_value value;
    check(heddle_results_get(results, index, &value));
    std::ostringstream line;
    line << "returned ";
    if (value.kind == HEDDLE_VALUE_ARRAY) {
      std::vector<double> first(std::min(kShown, heddle_array_count(value.array)));
      OwnedError ignored{heddle_array_get(value.array, 0, first.size(), first.data())};
      for (size_t number = 0; number < first.size(); ++number)
        line << (number ? ", " : "") << first[number];
      line << (heddle_array_count(value.array) > kShown ? ", ..." : "");
      heddle_array_destroy(value.array);
    } else if (value.kind == HEDDLE_VALUE_REAL) {
      line << value.real;
    } else {
      line << value.integer;
    }
    addOutput(line.str() + " : " + heddle_results_type(results, index) + "\n");
  }
}

void Runner::Job::addFinding(const heddle_diagnostic *diagnostic) {
  Json finding = toDiagnostic(diagnostic, uri, text);
  if (heddle_range range = heddle_diagnostic_range(diagnostic);
      range.line == 0 || range.file != uri)
    finding["range"] = text.range({"", line + 1, 1, line + 1, INT32_MAX});
  finding["source"] = command.name;
  findings.push_back(finding);
  // Either line of a race may be the one to mend.
  if (finding["code"] == "race" && finding.contains("relatedInformation")) {
    Json &other = finding["relatedInformation"][0];
    std::swap(finding["range"], other["location"]["range"]);
    std::swap(finding["message"], other["message"]);
    findings.push_back(std::move(finding));
  }
}

void Runner::Job::addProfile(const Json &kernels) {
  auto add = [&](int number, int severity, const std::string &message) {
    if (message.empty() || number < 1 || number > text.lineCount())
      return;
    int32_t indent = std::min<size_t>(text.line(number - 1).find_first_not_of(" \t"), INT16_MAX);
    findings.push_back({{"range", text.range({"", number, indent + 1, number, INT32_MAX})},
                        {"severity", severity},
                        {"source", command.name},
                        {"message", message}});
  };
  for (const Json &kernel : kernels) {
    std::ostringstream summary;
    summary.precision(3);
    summary << kernel.at("kernel").get<std::string>() << " on "
            << kernel.at("target").get<std::string>() << ": " << kernel.at("blocks")
            << " blocks of " << kernel.at("threads_per_block") << " threads, "
            << kernel.at("arithmetic_intensity").get<double>() << " operations a byte, "
            << 100 * kernel.at("occupancy").get<double>() << "% occupancy";
    add(kernel.at("site").at("line"), kInformation, summary.str());
    for (const Json &counts : kernel.at("lines")) {
      bool isWasteful = counts.at("bank_conflicts") > 0 ||
                        counts.at("sectors_fetched") > counts.at("sectors_needed");
      if (counts.at("file") == uri)
        add(counts.at("line"), isWasteful ? kWarning : kInformation,
            describeCounts(counts, kernel.at("subgroup_size")));
    }
  }
}

bool Runner::Job::went(heddle_error *result) {
  OwnedError error{result};
  const heddle_diagnostics *reasons = heddle_error_diagnostics(error);
  for (size_t i = 0; i < heddle_diagnostics_count(reasons); ++i)
    addFinding(heddle_diagnostics_get(reasons, i));
  return !error && !cancelled;
}

void Runner::Job::execute() {
  // These run on the CPU device anyway, and want only the card's target.
  if (OwnedText name; (command.sanitize || command.profile) &&
                      OwnedError{heddle_session_device(session, name.out())})
    check(heddle_session_select(session, "cpu", target.empty() ? nullptr : target.c_str()));
  std::string source = program();
  Owned<heddle_module, heddle_module_destroy> module;
  if (!went(heddle_module_parse(session, source.data(), source.size(), uri.c_str(), module.out())))
    return;
  OwnedText produced;
  if (command.format) {
    heddle_emit_options options{sizeof options, /*line_markers=*/1};
    succeeded = went(heddle_module_emit(module, command.format, &options, produced.out()));
    output = view(produced);
    return;
  }
  heddle_function_options options{sizeof options, command.sanitize, command.profile};
  Owned<heddle_function, heddle_function_destroy> callable;
  Owned<heddle_results, heddle_results_destroy> results;
  if (!went(heddle_function_create(module, function.c_str(), &options, callable.out())))
    return;
  succeeded = went(heddle_function_call(callable, nullptr, results.out()));
  addResults(results);
  if (succeeded && command.profile && went(heddle_results_profile(results, produced.out())))
    addProfile(Json::parse(view(produced)));
}

} // namespace lsp
