#include "session/Function.h"

#include "session/InCaller.h"
#include "session/Loan.h"
#include "session/Results.h"
#include "strings/Text.h"

namespace heddle {
namespace {

/// MLIR's integers have no sign, so either reading of the bits will do.
bool fits(int64_t value, int width) {
  return llvm::isIntN(width, value) || llvm::isUIntN(width, value);
}

bool isSameFormat(ElementType a, ElementType b) {
  bool bothIntegers = !isFloat(a) && !isFloat(b);
  bool bothSingles = isFloat(a) && isFloat(b) && bitWidth(a) == 32;
  return a == b || (bitWidth(a) == bitWidth(b) && (bothIntegers || bothSingles));
}

std::string describe(const CallArgument &argument) {
  if (const auto *array = std::get_if<std::shared_ptr<Array>>(&argument)) {
    const Array &given = **array;
    std::string type =
        concat(join(given.shape, "x"), given.shape.empty() ? "" : "x", typeName(given.type));
    return given.name.empty() ? "an array of " + type : concat("'", given.name, "' (", type, ")");
  }
  if (const double *real = std::get_if<double>(&argument))
    return concat("the float ", *real);
  return concat(std::get<int64_t>(argument));
}

/// The GPU in whose memory the caller keeps the arrays. Null if they are the session's.
const std::string *deviceOfOwnMemory(const Call &call) {
  const Array *first = nullptr;
  for (const CallArgument &argument : call.arguments) {
    const auto *array = std::get_if<std::shared_ptr<Array>>(&argument);
    first = first || !array ? first : array->get();
    if (array && (*array)->device != first->device)
      throw Error(Code::Argument,
                  "the arrays of one call must all be in host memory, or all in the "
                  "memory of one GPU");
  }
  return first && !first->device.empty() ? &first->device : nullptr;
}

} // namespace

std::optional<uint64_t> scalarBits(const CallArgument &argument, ElementType type) {
  if (const double *real = std::get_if<double>(&argument); real && isFloat(type))
    return encode(type, *real);
  const int64_t *integer = std::get_if<int64_t>(&argument);
  if (integer && isFloat(type))
    return encode(type, *integer);
  if (integer && fits(*integer, bitWidth(type)))
    return *integer & llvm::maskTrailingOnes<uint64_t>(bitWidth(type));
  return std::nullopt;
}

Function::Function(Session &session, const Module &module, std::string name,
                   FunctionOptions options)
    : session(session), name(std::move(name)), identity{{"program", module.program()},
                                                        {"name", this->name},
                                                        {"sanitize", options.sanitize},
                                                        {"profile", options.profile},
                                                        {"teams", nullptr}},
      globals(module.globals), hasPrivateGlobals(options.privateGlobals) {
  prepare();
}

Function::Function(const Function &unsized, const LaunchShape &launch)
    : session(unsized.session), name(unsized.name), identity(unsized.identity),
      globals(unsized.globals), hasPrivateGlobals(unsized.hasPrivateGlobals) {
  identity["teams"] = {{"block", launch.block}, {"cluster", launch.cluster}};
  session.begin();
  prepare();
}

void Function::prepare() {
  Json signature = session.run("prepare", identity);
  isKernel = signature.at("isKernel");
  site = signature.at("site");
  needsTeams = signature.contains("needsTeams");
  if (needsTeams)
    return;
  signature.at("parameters").get_to(parameters);
  signature.at("variables").get_to(variables);
}

Function::~Function() = default;

Function &Function::chosenFor(const Call &call) {
  if (!needsTeams || !call.launch) {
    checkArguments(call);
    return *this;
  }
  std::unique_ptr<Function> &chosen = sized[{call.launch->block, call.launch->cluster}];
  if (!chosen)
    chosen.reset(new Function(*this, *call.launch));
  return chosen->chosenFor(call);
}

void Function::checkArguments(const Call &call) const {
  auto refuse = [&](const auto &...parts) { return Error(Code::Argument, concat(parts...), site); };
  if (isKernel && !call.launch)
    throw refuse("'", name, "' is a kernel, and needs a grid and a block to be launched");
  if (!isKernel && call.launch)
    throw refuse("'", name, "' is a host function, and takes no grid or block");
  if (call.arguments.size() != parameters.size())
    throw refuse("'", name, "' takes ", counted(parameters.size(), "argument"), ", not ",
                 call.arguments.size());
  for (auto [index, argument, parameter] : llvm::enumerate(call.arguments, parameters)) {
    const auto *array = std::get_if<std::shared_ptr<Array>>(&argument);
    if (parameter.isBuffer ? !array || !isSameFormat((*array)->type, parameter.elementType)
                           : !scalarBits(argument, parameter.elementType))
      throw refuse("argument ", index + 1, " of '", name, "' must be ", parameter.typeText,
                   ", not ", describe(argument));
    if (array && (*array)->isReadOnly && parameter.mayBeWritten)
      throw refuse("argument ", index + 1, " is read-only, but '", name, "' may write to it");
  }
}

InCaller &Function::inCaller(const std::string &device) {
  std::unique_ptr<InCaller> &loaded = inCallers[{device, session.selections()}];
  if (loaded)
    return *loaded;
  if (identity.at("sanitize") || identity.at("profile"))
    throw Error(Code::Unsupported, "the CPU device cannot check a call on the memory of " + device);
  session.requireDevice(device);
  Json request = identity;
  request["device"] = device;
  return *(loaded = std::make_unique<InCaller>(session, std::move(request)));
}

Json Function::perform(const Call &call, Json request) {
  request.update(identity);
  if (deviceOfOwnMemory(call))
    throw Error(Code::Unsupported,
                "your own GPU memory can only be passed to heddle_function_call");
  session.begin();
  GlobalsInUse used(session, globals, variables, identity, hasPrivateGlobals);
  request["variables"] = used.lend();
  Loan loan(session, call.arguments, parameters);
  Json &arguments = request["arguments"] = Json::array();
  for (auto [index, argument, parameter] : llvm::enumerate(call.arguments, parameters)) {
    const auto *array = std::get_if<std::shared_ptr<Array>>(&argument);
    if (!array) {
      arguments.push_back({{"bits", *scalarBits(argument, parameter.elementType)}});
      continue;
    }
    const Loan::Place &place = loan.placeOf(index);
    arguments.push_back({{"array", session.lend(*place.holder)},
                         {"offset", place.offset},
                         {"shape", (*array)->shape},
                         {"strides", place.strides}});
  }
  if (const auto &launch = call.launch)
    request["launch"] = {{"grid", launch->grid},
                         {"block", launch->block},
                         {"cluster", launch->cluster},
                         {"sharedBytes", launch->sharedBytes}};
  auto forWrittenArrays = [&](auto action) {
    for (auto [index, parameter] : llvm::enumerate(parameters))
      if (parameter.mayBeWritten)
        action(*loan.placeOf(index).holder, index);
  };
  Json reply;
  try {
    reply = session.run("call", std::move(request), call.timeoutSeconds);
  } catch (const Error &) {
    // The worker's copies may be half written. Where the caller has its own, that one counts.
    forWrittenArrays(
        [](Array &array, size_t) { array.version += array.place == Array::Place::Here; });
    used.noteFailure();
    throw;
  }
  forWrittenArrays([&](Array &array, size_t index) {
    session.noteWritten(array, reply.at("isOnDevice").at(index));
  });
  used.noteWritten(reply);
  loan.giveBack();
  return reply;
}

CallOutcome Function::call(const Call &call) {
  Function &chosen = chosenFor(call);
  if (const std::string *device = deviceOfOwnMemory(call)) {
    InCaller &loaded = chosen.inCaller(*device);
    return loaded.call(call,
                       {session, globals, chosen.variables, chosen.identity, hasPrivateGlobals});
  }
  Json reply = chosen.perform(call, Json::object());
  CallOutcome outcome{{}, std::move(reply.at("profile"))};
  for (const Json &result : reply.at("results"))
    outcome.results.push_back(decodeResult(session, result));
  return outcome;
}

Json Function::time(const Call &call, const TimingOptions &options) {
  Json timing{{"repeats", options.repeats}, {"flushCache", options.flushCache}};
  return chosenFor(call).perform(call, {{"timing", timing}}).at("timing");
}

Json Function::findWriters(const Call &call, size_t argument, std::span<const size_t> elements) {
  Function &chosen = chosenFor(call);
  if (!identity.at("sanitize"))
    throw Error(Code::Argument, "only a function made with `sanitize` knows who wrote an element");
  const auto *array = argument < call.arguments.size()
                          ? std::get_if<std::shared_ptr<Array>>(&call.arguments[argument])
                          : nullptr;
  if (!array || llvm::any_of(elements, [&](size_t element) { return element >= (*array)->count; }))
    throw Error(Code::Argument, concat("argument ", argument + 1, " does not have those elements"));
  Json question{{"argument", argument},
                {"elements", std::vector(elements.begin(), elements.end())}};
  return chosen.perform(call, {{"writers", question}}).at("writers");
}

} // namespace heddle
