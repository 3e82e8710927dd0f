#include "data/Compare.h"
#include "subcommands/Inputs.h"
#include "support/Profile.h"
#include "support/Strings.h"
#include "support/Terminal.h"

namespace repl {
namespace {

double timeoutOf(const Invocation &invocation) {
  if (!invocation.has("--timeout"))
    return 0;
  std::optional<double> seconds = toNumber(invocation.value("--timeout"));
  if (!seconds || !(*seconds > 0))
    throw UsageError{"--timeout takes a number of seconds above 0"};
  return *seconds;
}

/// An array is {type, shape, elements}, with the elements row by row.
Json toJson(const Value &value) {
  if (const auto *integer = std::get_if<int64_t>(&value))
    return *integer;
  const auto *array = std::get_if<Array>(&value);
  if (!array)
    return std::get<double>(value);
  return {{"type", array->type()},
          {"shape", array->shape()},
          {"elements", array->piece(0, array->count())}};
}

/// The arrays that a call has returned or may have written, by "result1" or "argument3".
Tensors outputsOf(const Call &call, const Json &parameters, const std::vector<Value> &results) {
  Tensors outputs;
  auto add = [&](const std::string &name, const Value &value) {
    if (const auto *array = std::get_if<Array>(&value))
      outputs.emplace(name, Tensor{*array, {name}});
  };
  for (size_t position = 0; position < parameters.size(); ++position)
    if (parameters[position].at("written"))
      add(concat("argument", position + 1), call.arguments[position]);
  for (size_t position = 0; position < results.size(); ++position)
    add(concat("result", position + 1), results[position]);
  return outputs;
}

/// The same program with its linalg ops as plain loops, which share no code with the kernels.
Module onHost(heddle_session *session, heddle_module *module) {
  constexpr std::string_view kOnDevice = "heddle.run_on = \"device\"",
                             kOnHost = "heddle.run_on = \"host\"";
  std::string text = printModule(module, "", /*withLocations=*/true);
  if (text.find("linalg.") == std::string::npos)
    throw Failure("argument", "--check runs linalg ops on the host, and this program has none");
  for (size_t at; (at = text.find(kOnDevice)) != std::string::npos;)
    text.replace(at, kOnDevice.size(), kOnHost);
  size_t top = text.starts_with("module") ? 0 : text.find("\nmodule") + 1,
         open = text.find('{', top);
  bool hasAttributes = text.find("attributes", top) < open;
  if (text.find("heddle.run_on", top) > text.find('\n', top))
    text.insert(open + hasAttributes,
                hasAttributes ? concat(kOnHost, ", ") : concat("attributes {", kOnHost, "} "));
  Module reference;
  check(heddle_module_parse(session, text.data(), text.size(), "<on the host>", reference.out()));
  return reference;
}

void requireSame(const Tensors &got, const Tensors &wanted, bool isQuiet) {
  if (got.empty())
    throw Failure("argument",
                  "--check compares arrays, and the function neither returns nor writes any");
  for (const auto &[name, output] : got) {
    Comparison comparison(output.array, wanted.at(name).array, std::nullopt);
    std::string figures = formatted("largest error %.3g, relative error %.3g",
                                    comparison.largestError, comparison.relativeError);
    if (!comparison.wrong.empty())
      throw Failure("mismatch",
                    concat(comparison.wrong.size(), " elements of ", name,
                           " differ from the host's, first ",
                           indexText(output.array.indexOf(comparison.wrong[0])), ": ", figures));
    if (!isQuiet)
      printLine(concat(name, " matches the host's: ", figures));
  }
}

void save(const std::string &path, const Tensors &outputs) {
  if (!toLower(path).ends_with(".npy"))
    return writeSafetensors(path, outputs);
  if (outputs.size() != 1)
    throw Failure("argument", concat("a .npy file holds one array, and there are ", outputs.size(),
                                     "; use .safetensors"));
  writeNpy(path, outputs.begin()->second.array);
}

void run(Invocation &invocation) {
  const std::string &path = invocation.onlyOperand("FILE");
  heddle_function_options options{sizeof options, invocation.has("--sanitize"),
                                  invocation.has("--profile")};
  heddle_call limits{.timeout_seconds = timeoutOf(invocation)};
  if (invocation.wantsJson())
    invocation.capturedOutput = "";

  std::string entry = invocation.value("--entry", "main");
  Call call{invocation.session(), entry.substr(entry.starts_with('@')), {}, limits};
  std::string saved = invocation.value("--save");
  if (invocation.has("--save") && !toLower(saved).ends_with(".npy") &&
      !toLower(saved).ends_with(".safetensors"))
    throw UsageError{"--save takes a .npy or a .safetensors file"};
  Module module = invocation.load(path);
  Text listed;
  check(heddle_function_parameters(call.compile(module, options), listed.out()));
  Json parameters = repl::toJson(listed);
  Workspace workspace(invocation);
  call.arguments = makeInputs(workspace, parameters, invocation.value("--inputs"));
  Call twin = invocation.has("--check") ? call.onCopies() : call;
  Call::Outcome outcome = call.run(module, options);
  Tensors outputs = outputsOf(call, parameters, outcome.results);
  if (!saved.empty())
    save(saved, outputs);
  if (invocation.has("--check"))
    requireSame(outputs,
                outputsOf(twin, parameters, twin.run(onHost(call.session, module)).results),
                invocation.wantsJson());

  invocation.result = Json::object();
  for (const Value &result : outcome.results) {
    if (invocation.wantsJson())
      invocation.result["results"].push_back(toJson(result));
    else if (invocation.has("--entry") && saved.empty() && !invocation.has("--check"))
      printLine(formatValue(result));
  }
  if (options.profile && invocation.wantsJson())
    invocation.result["profile"] = outcome.profile;
  else if (options.profile)
    print(formatProfile(outcome.profile));
}

const SubcommandRegistration registration({
    .name = "run",
    .operands = "FILE",
    .summary = "run the host function @main",
    .flags = {{"--entry", "NAME", "run this function instead, and print its results"},
              {"--inputs", "LIST",
               "its first arguments, as in 'a.npy, randn(4x8xf32), 3'; others are made up"},
              {"--save", "FILE", "write what it returns or writes, as .npy or .safetensors"},
              {"--check", nullptr, "compare that with the same linalg ops on the host"},
              {"--sanitize", nullptr, "look for races and bad accesses, on the CPU device"},
              {"--profile", nullptr, "count conflicts and traffic by line, on the CPU device"},
              {"--timeout", "SECONDS", "stop the program after this long"}},
    .run = run,
});

} // namespace
} // namespace repl
