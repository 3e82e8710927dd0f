// A program as text or as a binary.

#include "backends/Emit.h"
#include "dialects/Diagnostics.h"
#include "hardware/Target.h"
#include "session/requests/Programs.h"
#include "session/worker/Handler.h"
#include "strings/Text.h"

using namespace mlir;

namespace heddle {
namespace {

/// A format that only one family has implies that family, unless the user named a target.
const Target &targetFor(EmitFormat format, const Json &request, ModuleOp module) {
  const Target &target = chooseTarget(request, module);
  if (!request.value("target", "").empty())
    return target;
  if ((format == EmitFormat::Ptx || format == EmitFormat::Cubin) && !target.isNvidia())
    return findTarget("sm_90a");
  if ((format == EmitFormat::Isa || format == EmitFormat::Hsaco) && !target.isAmd()) {
    const Target &own = chooseTarget({{"program", request.at("program")}}, module);
    return own.isAmd() ? own : format == EmitFormat::Isa ? target : findTarget("gfx942");
  }
  if (format == EmitFormat::Spirv && (target.isNvidia() || target.isAmd()))
    return findTarget("vulkan");
  return target;
}

const RequestHandler print("print", [](const Json &request) -> Json {
  Program program = loadProgram(request.at("program"));
  OpPrintingFlags flags;
  flags.enableDebugInfo(request.at("locations"));
  std::string name = request.at("symbol");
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

const RequestHandler emitProgram("emit", [](const Json &request) -> Json {
  Program program = loadProgram(request.at("program"));
  EmitFormat format = request.at("format");
  const Target &target = targetFor(format, request, *program.module);
  Activity activity("the back end for " + target.name);
  Diagnostics warnings;
  std::string code = emit(*program.module, target, format, {request.at("lineMarkers"), &warnings});
  return {{"code", std::move(code)}, {"diagnostics", warnings}};
});

const RequestHandler target("target", [](const Json &request) -> Json {
  return chooseTarget(request, *loadProgram(request.at("program")).module).name;
});

} // namespace
} // namespace heddle
