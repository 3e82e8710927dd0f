#include "backends/llvm/Jit.h"

#include "backends/llvm/Builtins.h"
#include "backends/llvm/Lowering.h"
#include "support/Diagnostic.h"

#include "llvm/ExecutionEngine/Orc/AbsoluteSymbols.h"
#include "llvm/ExecutionEngine/Orc/LLJIT.h"
#include "llvm/Support/TargetSelect.h"

namespace orc = llvm::orc;

namespace heddle {
namespace {

void check(llvm::Error error) {
  if (error)
    throw Error(Code::Internal, "the JIT failed: " + llvm::toString(std::move(error)));
}

template <typename T>
T take(llvm::Expected<T> result) {
  check(result.takeError());
  return std::move(*result);
}

orc::ExecutorSymbolDef symbolAt(const void *address) {
  return {orc::ExecutorAddr::fromPtr(address), llvm::JITSymbolFlags::Exported};
}

constexpr llvm::StringLiteral kProvidedName = "provided";
constexpr llvm::StringLiteral kBuiltinsName = "builtins";

orc::JITTargetMachineBuilder describeHost() {
  static const orc::JITTargetMachineBuilder host = [] {
    llvm::InitializeNativeTarget();
    llvm::InitializeNativeTargetAsmPrinter();
    return take(orc::JITTargetMachineBuilder::detectHost())
        .setRelocationModel(llvm::Reloc::PIC_)
        .setCodeModel(llvm::CodeModel::Small);
  }();
  return host;
}

} // namespace

std::string compileForHost(llvm::Module &module) {
  std::unique_ptr<llvm::TargetMachine> machine = take(describeHost().createTargetMachine());
  optimize(module, *machine, 2);
  return take(orc::SimpleCompiler(*machine)(module))->getBuffer().str();
}

Jit::Jit() {
  jit = take(orc::LLJITBuilder()
                 .setJITTargetMachineBuilder(describeHost())
                 .setLinkProcessSymbolsByDefault(false)
                 .setPlatformSetUp(orc::setUpInactivePlatform)
                 .create());

  // Libraries of their own, so that the code may use these names for something else.
  orc::ExecutionSession &session = jit->getExecutionSession();
  jit->getMainJITDylib().addToLinkOrder(session.createBareJITDylib(kProvidedName.str()));
  orc::JITDylib &library = session.createBareJITDylib(kBuiltinsName.str());
  jit->getMainJITDylib().addToLinkOrder(library);
  orc::SymbolMap symbols;
  for (const Builtin &builtin : builtins())
    symbols[jit->mangleAndIntern(builtin.name)] = symbolAt(builtin.address);
  check(library.define(orc::absoluteSymbols(std::move(symbols))));
}

Jit::~Jit() = default;

void Jit::define(std::string_view name, const void *address) {
  check(jit->getJITDylibByName(kProvidedName)
            ->define(orc::absoluteSymbols({{jit->mangleAndIntern(name), symbolAt(address)}})));
}

llvm::TargetMachine &Jit::machine() {
  if (!hostMachine)
    hostMachine = take(describeHost().createTargetMachine());
  return *hostMachine;
}

void Jit::addObject(llvm::StringRef object) {
  check(jit->addObjectFile(llvm::MemoryBuffer::getMemBufferCopy(object)));
}

void *Jit::address(std::string_view name) {
  // The session hears which symbol is missing; the caller only that something failed.
  std::string cause;
  orc::ExecutionSession &session = jit->getExecutionSession();
  session.setErrorReporter([&](llvm::Error error) { cause = llvm::toString(std::move(error)); });
  llvm::Expected<orc::ExecutorAddr> found = jit->lookup(name);
  session.setErrorReporter(llvm::consumeError);
  if (!found && !cause.empty()) {
    llvm::consumeError(found.takeError());
    throw Error(Code::ExternalFunction, "the program does not link: " + cause);
  }
  return take(std::move(found)).toPtr<void *>();
}

} // namespace heddle
