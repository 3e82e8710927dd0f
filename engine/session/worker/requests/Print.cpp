// A program as text or as a binary.

#include "backends/Emit.h"
#include "hardware/Target.h"
#include "session/protocol/ModuleRequests.h"
#include "session/worker/Activity.h"
#include "session/worker/Handler.h"
#include "session/worker/Programs.h"

using namespace mlir;

namespace heddle {
namespace {

/// A format that only one family has implies that family, unless the user named a target.
const Target &targetFor(const OutputFormat &format, const LoadedProgram &program) {
  if (!settings().target.empty() || canEmit(program.target(), format))
    return program.target();
  bool takesOwn = canEmit(program.ownTarget(), format) || !format.usualTarget;
  return takesOwn ? program.ownTarget() : findTarget(format.usualTarget);
}

const Handler print([](const request::Print &request) {
  LoadedProgram program = loadProgram(request.program);
  OpPrintingFlags flags;
  flags.enableDebugInfo(request.locations);
  const std::string &name = request.symbol;
  Operation *chosen = *program.module;
  if (!name.empty()) {
    chosen = &findSymbol(*program.module, name);
    flags.useLocalScope();
  }
  Activity activity("the printer");
  std::string text;
  llvm::raw_string_ostream stream(text);
  chosen->print(stream, flags);
  return StringRef(text).rtrim().str() + "\n";
});

const Handler emitProgram([](const request::Emit &request) {
  LoadedProgram program = loadProgram(request.program);
  const OutputFormat &format = findFormat(request.format);
  const Target &target = targetFor(format, program);
  Activity activity("the back end for " + target.name);
  auto [code, warnings] = emit(*program.module, target, format, request.lineMarkers);
  warn(warnings);
  return code;
});

const Handler nameTarget([](const request::NameTarget &request) {
  return loadProgram(request.program).target().name;
});

} // namespace
} // namespace heddle
