// `heddle opt`.

#include "dialects/Diagnostics.h"
#include "lowering/Passes.h"
#include "lowering/Pipeline.h"
#include "session/protocol/ModuleRequests.h"
#include "session/worker/Activity.h"
#include "session/worker/Handler.h"
#include "session/worker/Programs.h"
#include "source/Parse.h"
#include "source/text/Encoding.h"
#include "strings/Text.h"
#include "workarounds/Messages.h"
#include "workarounds/NamedStructs.h"
#include "workarounds/Protected.h"

#include "mlir/Bytecode/BytecodeWriter.h"
#include "mlir/IR/BuiltinDialect.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/SourceMgr.h"

using namespace mlir;
using namespace std::string_literals;

namespace heddle {
namespace {

MlirOptMainConfig parseFlags(const std::vector<std::string> &flags, DialectRegistry &registry) {
  for (StringRef flag : flags)
    if (flag = flag.ltrim('-');
        flag.starts_with("load-pass-plugin") || flag.starts_with("load-dialect-plugin"))
      throw Error(
          Code::Argument,
          "Heddle has its own copy of MLIR, which a plugin cannot link with. Build the plugin into "
          "a program, and run that as a step: `:pass !my-opt --my-pass`");
  registerPasses();
  registerCLIOptions("heddle opt", registry);
  std::vector<const char *> argv{"heddle opt"};
  for (const std::string &flag : flags)
    argv.push_back(flag.c_str());
  std::string complaints;
  llvm::raw_string_ostream stream(complaints);
  if (!llvm::cl::ParseCommandLineOptions(argv.size(), argv.data(), "", &stream)) {
    for (const std::string &noise :
         {"heddle opt: "s, concat(messages::kTryHelp.str(), "heddle opt --help'\n")})
      for (size_t at; (at = complaints.find(noise)) != std::string::npos;)
        complaints.replace(at, noise.size(), noise.ends_with('\n') ? " " : "");
    StringRef reason = StringRef(complaints).trim();
    throw Error(Code::Argument, reason.empty() ? "a flag has a wrong value" : reason.str());
  }
  return MlirOptMainConfig::createFromCLOptions();
}

/// Heddle drives the common cases itself, for its front end and its diagnostics' codes.
bool needsUpstreamDriver(const MlirOptMainConfig &config) {
  return config.shouldShowDialects() || config.shouldListPasses() || config.shouldRunReproducer() ||
         config.shouldUseExplicitModule() || config.shouldVerifyRoundtrip() ||
         !config.shouldVerifyOnParsing() || config.shouldEmitRemarks() ||
         !config.getIrdlFile().empty() || !config.getReproducerFilename().empty() ||
         config.bytecodeVersionToEmit() || config.shouldElideResourceDataFromBytecode();
}

/// Each chunk is padded with empty lines, so that its places are those in the whole file.
std::vector<std::string> splitInput(StringRef text, StringRef marker) {
  if (marker.empty())
    return {text.str()};
  std::vector<std::string> chunks(1);
  for (size_t number = 1; !text.empty(); ++number) {
    StringRef line = text.take_front(text.split('\n').first.size() + 1);
    text = text.drop_front(line.size());
    if (line.trim() == marker)
      chunks.emplace_back(number, '\n');
    else
      chunks.back() += line;
  }
  return chunks;
}

/// mlir-opt nests a pass by itself only if that names one op, and not if it takes any function.
LogicalResult nestInterfacePasses(PassManager &passes, ModuleOp program) {
  if (llvm::all_of(passes, [&](Pass &pass) { return canRunOn(pass, program); }))
    return success();
  std::vector<std::string> elements;
  for (Pass &pass : passes) {
    std::string text;
    llvm::raw_string_ostream stream(text);
    pass.printAsTextualPipeline(stream);
    elements.push_back(canRunOn(pass, program) ? text : "any(" + text + ")");
  }
  passes.clear();
  return parsePassPipeline(llvm::join(elements, ","), passes);
}

class Driver {
public:
  Driver(MLIRContext &context, const MlirOptMainConfig &config, std::string file,
         raw_ostream &output)
      : context(context), config(config), file(std::move(file)), output(output) {
    context.allowUnregisteredDialects(config.shouldAllowUnregisteredDialects());
    reportPasses(context);
  }

  Diagnostics process(const std::string &chunk) {
    Diagnostics found;
    try {
      found = transform(chunk);
    } catch (const Error &error) {
      found = error.diagnostics();
    }
    if (config.shouldVerifyDiagnostics())
      return unmetExpectations(chunk, found);
    std::erase_if(found, [&](const Diagnostic &diagnostic) {
      return int(diagnostic.severity) > int(config.getDiagnosticVerbosityLevel());
    });
    return found;
  }

private:
  Diagnostics transform(const std::string &chunk) {
    OwningOpRef<ModuleOp> program = [&] {
      Activity activity("the parser", {file});
      return parseProgram(context, chunk, file);
    }();
    DiagnosticCollector diagnostics(&context, Code::Pass);
    DefaultTimingManager timing;
    applyDefaultTimingManagerCLOptions(timing);
    TimingScope timer = timing.getRootScope();
    PassManager passes(program.get()->getName(), PassManager::Nesting::Implicit);
    passes.enableVerifier(config.shouldVerifyPasses());
    diagnostics.require(applyPassManagerCLOptions(passes));
    passes.enableTiming(timer);
    diagnostics.require(config.setupPassPipeline(passes));
    diagnostics.require(nestInterfacePasses(passes, *program));
    diagnostics.require(passes.run(*program));
    if (config.shouldEmitBytecode()) {
      diagnostics.require(writeBytecodeToFile(*program, output));
    } else {
      AsmState state(*program);
      program->print(output, state);
      output << "\n";
    }
    return diagnostics.take();
  }

  Location locationOf(const SourceRange &range) {
    if (!range.begin.line)
      return UnknownLoc::get(&context);
    return FileLineColLoc::get(&context, range.file, range.begin.line, range.begin.column);
  }

  /// Replays what was found before upstream's checker of expected-error comments.
  Diagnostics unmetExpectations(const std::string &chunk, const Diagnostics &found) {
    Diagnostics unmet;
    llvm::SourceMgr sources;
    sources.AddNewSourceBuffer(llvm::MemoryBuffer::getMemBuffer(chunk, file), {});
    sources.setDiagHandler(
        [](const llvm::SMDiagnostic &complaint, void *all) {
          Position place{std::max(complaint.getLineNo(), 0), complaint.getColumnNo() + 1};
          static_cast<Diagnostics *>(all)->push_back(
              {Severity::Error, Code::Expectation, complaint.getMessage().str(),
               SourceRange{complaint.getFilename().str(), place, place}});
        },
        &unmet);
    SourceMgrDiagnosticVerifierHandler checker(sources, &context, config.verifyDiagnosticsLevel());
    for (const Diagnostic &diagnostic : found) {
      constexpr DiagnosticSeverity kSeverities[] = {
          DiagnosticSeverity::Error, DiagnosticSeverity::Warning, DiagnosticSeverity::Remark};
      InFlightDiagnostic replayed = context.getDiagEngine().emit(
          locationOf(diagnostic.range), kSeverities[int(diagnostic.severity)]);
      replayed << diagnostic.message;
      for (const Note &note : diagnostic.notes)
        replayed.attachNote(locationOf(note.range)) << note.message;
    }
    (void)checker.verify();
    return unmet;
  }

  MLIRContext &context;
  const MlirOptMainConfig &config;
  std::string file;
  raw_ostream &output;
};

const Handler dialects([](request::LoadDialects) {
  sharedContext();
  return Done();
});

const Handler opt([](const request::Opt &request) -> request::Opt::Reply {
  const std::string &file = request.file;
  std::string text = decodeSource(request.text, file);
  std::unique_ptr<MLIRContext> context = contextWithOwnDialects();
  DialectRegistry registry;
  context->getDialectRegistry().appendTo(registry);
  NamedPass::setDefaultTarget(settings().target);
  const MlirOptMainConfig config = parseFlags(request.flags, registry);

  std::string printed;
  llvm::raw_string_ostream output(printed);
  Diagnostics diagnostics;
  if (needsUpstreamDriver(config)) {
    if (!settings().dialects.empty())
      throw Error(
          Code::Argument,
          "these flags hand the file to MLIR's own driver, which takes dialects by --irdl-file");
    registry.addExtension(+[](MLIRContext *own, BuiltinDialect *) { reportPasses(*own); });
    if (failed(MlirOptMain(output, llvm::MemoryBuffer::getMemBuffer(text, file), registry, config)))
      throw Error(Code::Pass, "the input was not transformed", {file});
  } else {
    std::optional<Driver> driver;
    for (auto [index, chunk] : llvm::enumerate(splitInput(text, config.inputSplitMarker()))) {
      if (index && !config.outputSplitMarker().empty())
        output << config.outputSplitMarker() << "\n";
      if (index && namesStructs(chunk))
        context = contextWithOwnDialects();
      if (!index || namesStructs(chunk))
        driver.emplace(*context, config, file, output);
      llvm::append_range(diagnostics, driver->process(chunk));
    }
  }
  return {printed, diagnostics};
});

} // namespace
} // namespace heddle
