#include "Subcommand.h"

#include "project/Dialects.h"
#include "support/Files.h"
#include "support/Report.h"
#include "support/Strings.h"

namespace repl {
namespace {

std::map<std::string, Subcommand> &registered() {
  static std::map<std::string, Subcommand> all;
  return all;
}

void forwardOutput(void *invocation, heddle_output stream, const char *text, size_t size) {
  std::optional<std::string> &captured = static_cast<Invocation *>(invocation)->capturedOutput;
  if (captured && stream == HEDDLE_OUTPUT_STDOUT) {
    captured->append(text, size);
    return;
  }
  std::fwrite(text, 1, size, stream == HEDDLE_OUTPUT_STDOUT ? stdout : stderr);
  std::fflush(stdout);
}

} // namespace

SubcommandRegistration::SubcommandRegistration(Subcommand subcommand) {
  registered().emplace(subcommand.name, std::move(subcommand));
}

const std::map<std::string, Subcommand> &allSubcommands() { return registered(); }

std::string Invocation::value(const std::string &flag, const std::string &fallback) const {
  return has(flag) ? flags.at(flag) : fallback;
}

const std::string &Invocation::onlyOperand(std::string_view what) const {
  if (operands.empty())
    throw UsageError{concat(what, " is missing")};
  if (operands.size() > 1)
    throw UsageError{concat("one ", what, " is enough, but '", operands[1], "' follows it")};
  return operands[0];
}

Source Invocation::dialectsFor(const std::string &path) const {
  std::string file =
      value("--dialects", path.empty() ? "" : heddle::findProjectDialects(path).string());
  return file.empty() ? Source() : readDialects(file);
}

void Invocation::addDialects(const Source &irdl) {
  if (auto known = dialects.find(irdl.name);
      irdl.name.empty() || (known != dialects.end() && known->second == irdl.text))
    return;
  check(heddle_session_add_dialects(session(), irdl.text.c_str(), irdl.name.c_str()));
  dialects[irdl.name] = irdl.text;
}

Source readDialects(const std::string &path) {
  Source irdl = readSource(std::filesystem::absolute(path).lexically_normal());
  return {irdl.name, decodeText(irdl.text).text};
}

const Source &Invocation::read(const std::string &path) {
  addDialects(dialectsFor(path));
  inputPath = path;
  return input = readSource(path);
}

Module Invocation::load(const std::string &path) {
  heddle_session *current = session();
  const Source &source = read(path);
  Module module;
  check(heddle_module_parse(current, source.text.data(), source.text.size(), source.name.c_str(),
                            module.out()));
  return module;
}

heddle_session *Invocation::session() {
  if (opened)
    return opened;
  std::string device = value("--device"), target = value("--target");
  std::string cache = cacheFolder().empty() ? "" : cacheFolder() / "kernels";
  heddle_session_options options{.size = sizeof options,
                                 .device = device.c_str(),
                                 .target = target.c_str(),
                                 .on_output = forwardOutput,
                                 .on_diagnostic =
                                     [](void *invocation, const heddle_diagnostic *found) {
                                       if (static_cast<Invocation *>(invocation)->showsWarnings)
                                         report(copyOf(found));
                                     },
                                 .context = this,
                                 .cache_folder = cache.c_str()};
  try {
    check(heddle_session_create(&options, opened.out()));
  } catch (const Failure &failure) {
    if (failure.cause().code == "unknown-name")
      throw UsageError{failure.cause().message};
    throw;
  }
  return opened;
}

} // namespace repl
