// Other ways to run a call, and where it runs.

#include "commands/Operands.h"
#include "support/Profile.h"
#include "support/Report.h"
#include "support/Strings.h"
#include "support/Terminal.h"

namespace repl {
namespace {

size_t bytesOfArrays(const Call &call) {
  size_t bytes = 0;
  for (size_t position = 0; position < call.arguments.size(); ++position)
    if (const auto *array = std::get_if<Array>(&call.arguments[position]);
        array && call.positionOf(*array) == position)
      bytes += array->count() * array->elementSize();
  return bytes;
}

std::string formatTiming(const Json &timing) {
  auto time = [&](const char *name) { return duration(timing.at(name)); };
  std::string text = concat(
      styled(Style::Bold, time("median_seconds")), " on ", timing.at("device").get<std::string>(),
      " (median of ", timing.at("repeats").get<int64_t>(), "; middle half ",
      time("lower_quartile_seconds"), " to ", time("upper_quartile_seconds"), ")");
  if (timing.contains("tflops"))
    text += formatted(", %.4g TFLOPS", timing.at("tflops").get<double>());
  if (timing.at("bytes") > 0)
    text += formatted(", %.4g GB/s", timing.at("gb_per_second").get<double>());
  for (const Json &kernel : timing.at("kernels")) {
    int registers = kernel.at("registers");
    text += concat("\n  ", kernel.at("name").get<std::string>(), ": ",
                   registers ? counted(registers, "register") + ", " : "",
                   byteSize(kernel.at("shared_bytes")), " of shared memory");
  }
  return text;
}

void time(Workspace &workspace, std::string_view text) {
  Operands operands(workspace, text, {"--repeats=", "--flush", "--flops=", "--bytes=", "--json"});
  heddle_timing_options options{sizeof options,
                                int64_t(std::min(operands.number("--repeats").value_or(0), 1e9)),
                                operands.has("--flush")};
  std::optional<double> flops = operands.number("--flops"), bytes = operands.number("--bytes");
  Call call = operands.call();
  workspace.noteCall(call);
  std::vector<heddle_value> values;
  heddle_call wrapped = call.wrap(values);
  Text report;
  check(heddle_function_time(call.compile(workspace.module()), &wrapped, &options, report.out()));

  Json timing = toJson(report);
  double seconds = timing.at("median_seconds");
  timing["function"] = call.name;
  timing["bytes"] = uint64_t(bytes.value_or(bytesOfArrays(call)));
  timing["gb_per_second"] = timing["bytes"].get<double>() / seconds / 1e9;
  if (flops)
    timing["tflops"] = *flops / seconds / 1e12;
  printLine(operands.wantsJson() ? dump(timing) : formatTiming(timing));
}

Call::Outcome runChecked(Workspace &workspace, const Operands &operands,
                         heddle_function_options options) {
  Call call = operands.call();
  workspace.noteCall(call);
  Call::Outcome outcome = call.run(workspace.module(), options);
  for (const Value &result : outcome.results)
    if (!operands.wantsJson())
      page(formatValue(result) + "\n");
  return outcome;
}

void sanitize(Workspace &workspace, std::string_view text) {
  Operands operands(workspace, text, {"--expect="});
  std::string expected = operands.word("--expect");
  try {
    runChecked(workspace, operands, {.sanitize = true});
  } catch (Failure &failure) {
    if (!std::ranges::count(failure.diagnostics, expected, &Diagnostic::code))
      throw;
    failure.placeAt(workspace.placeOf(text));
    return reportAsExpected(failure.diagnostics);
  }
  if (!expected.empty())
    throw Failure("expectation", "the sanitizer found no [" + expected + "]");
  if (!workspace.wantsJson())
    printLine(styled(Style::Green, "clean") + ": the sanitizer found nothing");
}

void profile(Workspace &workspace, std::string_view text) {
  Operands operands(workspace, text, {"--json"});
  Json kernels = runChecked(workspace, operands, {.profile = true}).profile;
  page(operands.wantsJson() ? dump({{"profile", kernels}}) + "\n" : formatProfile(kernels));
}

void printSelection(Workspace &workspace) {
  Text device, target;
  check(heddle_session_device(workspace.session(), device.out()));
  check(heddle_module_target(workspace.module(), target.out()));
  printLine(workspace.wantsJson()
                ? dump({{"device", toString(device)}, {"target", toString(target)}})
                : concat("device ", toString(device), ", target ", toString(target)));
}

void device(Workspace &workspace, std::string_view text) {
  if (std::vector<std::string> words = Operands(workspace, text).words(0, 2); !words.empty())
    workspace.select(words[0], words.size() == 1    ? workspace.target()
                               : words[1] == "auto" ? ""
                                                    : words[1]);
  printSelection(workspace);
}

void target(Workspace &workspace, std::string_view text) {
  if (!text.empty())
    workspace.select(workspace.device(), toLower(text) == "auto" ? "" : std::string(text));
  printSelection(workspace);
}

const CommandRegistration timeCommand({
    .name = "time",
    .operands = "CALL [--flops N] [--bytes N] [--repeats N] [--flush] [--json]",
    .summary = "measure a call on the device",
    .example = ":time matmul(a, b, c) --flops 2*512*512*512",
    .section = Section::Running,
    .run = time,
    .completes = Completes::Expressions,
    .keywords = "--flops --bytes --repeats --flush --json",
    .details =
        "Compiling and copying are not counted, and the arrays end as after one call. GB/s counts\n"
        "each array once, unless --bytes says otherwise. --flush empties the caches before each "
        "repeat.",
});

const CommandRegistration sanitizeCommand({
    .name = "sanitize",
    .operands = "CALL [--expect CODE]",
    .summary = "run on the CPU device, looking for races and bad accesses",
    .example = ":sanitize matmul(a, b, c)",
    .section = Section::Running,
    .run = sanitize,
    .completes = Completes::Expressions,
    .keywords = "--expect",
    .details =
        "With --expect, a script goes on after a finding of that code, and fails without one.",
});

const CommandRegistration profileCommand({
    .name = "profile",
    .operands = "CALL [--json]",
    .summary = "count bank conflicts, sectors and idle lanes, line by line",
    .example = ":profile matmul(a, b, c)",
    .section = Section::Running,
    .run = profile,
    .completes = Completes::Expressions,
    .keywords = "--json",
});

const CommandRegistration deviceCommand({
    .name = "device",
    .operands = "[DEVICE [TARGET]]",
    .summary = "show or change where calls run; the arrays follow",
    .example = ":device cpu\n:device ssh://lab/cuda:1",
    .section = Section::Running,
    .run = device,
    .completes = Completes::Devices,
    .details =
        "DEVICE is auto, cpu, cuda[:N], vulkan[:N], hip[:N] or ssh://[USER@]HOST[:PORT][/DEVICE].",
});

const CommandRegistration targetCommand({
    .name = "target",
    .operands = "[TARGET | auto]",
    .summary = "show or change the GPU to compile for",
    .example = ":target gfx942",
    .section = Section::Running,
    .run = target,
    .completes = Completes::Targets,
    .keywords = "auto",
    .details = "The CPU device plays any target.",
});

} // namespace
} // namespace repl
