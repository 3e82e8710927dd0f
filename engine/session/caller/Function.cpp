#include "session/caller/Function.h"

#include "session/caller/InCaller.h"
#include "session/caller/Loan.h"
#include "strings/Text.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/MathExtras.h"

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

CallResult CallResult::of(Session &session, const Result &result) {
  auto [type, bits] = std::pair(result.type, result.bits);
  if (result.shape) {
    std::shared_ptr<Array> array = session.createArray(type, *result.shape);
    result.elements.copy(reinterpret_cast<char *>(session.write(*array)), array->bytes());
    return {type, array};
  }
  if (isFloat(type))
    return {type, decode(type, bits)};
  return {type, bitWidth(type) == 64 ? int64_t(bits) : int64_t(decode(type, bits))};
}

Function::Function(Session &session, const Module &module, const std::string &name,
                   FunctionOptions options)
    : session(session),
      id{module.programFor(name), name, options.sanitize, options.profile, options.debug},
      globals(module.globals), hasPrivateGlobals(options.privateGlobals || options.debug),
      prepared(session.run(request::Prepare{id})) {}

Function::Function(const Function &unsized, const LaunchShape &launch)
    : session(unsized.session), id(unsized.id), globals(unsized.globals),
      hasPrivateGlobals(unsized.hasPrivateGlobals) {
  id.teams = {launch.block, launch.cluster};
  session.begin();
  prepared = session.run(request::Prepare{id});
}

Function::~Function() = default;

const std::vector<Parameter> &Function::parameters() const {
  if (prepared.needsTeams)
    throw Error(
        Code::Unsupported,
        concat("'", id.name, "' is compiled only when it is launched; give it a known_block_size"));
  return prepared.signature.parameters;
}

Function &Function::chosenFor(const Call &call) {
  if (!prepared.needsTeams || !call.launch) {
    checkArguments(call);
    return *this;
  }
  std::unique_ptr<Function> &chosen = sized[{call.launch->block, call.launch->cluster}];
  if (!chosen)
    chosen.reset(new Function(*this, *call.launch));
  return chosen->chosenFor(call);
}

void Function::checkArguments(const Call &call) const {
  const auto &[isKernel, parameters, site] = prepared.signature;
  const std::string &name = id.name;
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
  if (id.sanitize || id.profile || id.debug)
    throw Error(Code::Unsupported, "the CPU device cannot check a call on the memory of " + device);
  session.requireDevice(device);
  request::FunctionId there = id;
  there.device = device;
  return *(loaded = std::make_unique<InCaller>(session, there));
}

GlobalsInUse Function::globalsInUse() {
  return {session, globals, prepared.variables, id, hasPrivateGlobals};
}

request::Call::Reply Function::perform(const Call &call, request::Call request) {
  const std::vector<Parameter> &parameters = prepared.signature.parameters;
  if (deviceOfOwnMemory(call))
    throw Error(Code::Unsupported, "the CPU device cannot look into a call on your own GPU memory");
  if (id.debug != request.debug.has_value())
    throw Error(Code::Argument,
                "a function that is made with `debug` is for the debugger, and no other is");
  session.begin();
  GlobalsInUse used = globalsInUse();
  request.function = id;
  request.variables = used.lend();
  request.launch = call.launch.value_or(LaunchShape());
  Loan loan(session, call.arguments, parameters);
  for (auto [index, argument, parameter] : llvm::enumerate(call.arguments, parameters)) {
    const auto *array = std::get_if<std::shared_ptr<Array>>(&argument);
    if (!array) {
      request.arguments.emplace_back(*scalarBits(argument, parameter.elementType));
      continue;
    }
    const Loan::Place &place = loan.placeOf(index);
    request.arguments.emplace_back(request::Call::View{session.lend(*place.holder), place.offset,
                                                       (*array)->shape, place.strides});
  }
  auto forWrittenArrays = [&](auto action) {
    for (auto [index, parameter] : llvm::enumerate(parameters))
      if (parameter.mayBeWritten)
        action(*loan.placeOf(index).holder, index);
  };
  request::Call::Reply reply;
  try {
    reply = session.run(request, call.timeoutSeconds);
  } catch (const Error &) {
    // The worker's copies may be half written. Where the caller has its own, that one counts.
    forWrittenArrays(
        [](Array &array, size_t) { array.version += array.place == Array::Place::Here; });
    used.noteFailure();
    throw;
  }
  if (id.debug)
    return reply;
  forWrittenArrays([&](Array &array, size_t index) {
    session.noteWritten(array, llvm::is_contained(reply.leftOnDevice, index));
  });
  used.noteWritten(reply);
  loan.giveBack();
  return reply;
}

CallOutcome Function::call(const Call &call) {
  Function &chosen = chosenFor(call);
  if (const std::string *device = deviceOfOwnMemory(call))
    return chosen.inCaller(*device).call(call, chosen.globalsInUse());
  request::Call::Reply reply = chosen.perform(call, {});
  CallOutcome outcome{{}, std::move(reply.profiles)};
  for (const Result &result : reply.results)
    outcome.results.push_back(CallResult::of(session, result));
  return outcome;
}

uint64_t Function::debug(const Call &call, std::map<std::string, std::string> texts) {
  return chosenFor(call).perform(call, {.debug = std::move(texts)}).debugger;
}

Timing Function::time(const Call &call, const TimingOptions &options) {
  Function &chosen = chosenFor(call);
  if (const std::string *device = deviceOfOwnMemory(call))
    return chosen.inCaller(*device).time(call, chosen.globalsInUse(), options);
  return chosen.perform(call, {.timing = options}).timing;
}

std::vector<std::optional<Writer>> Function::findWriters(const Call &call, size_t argument,
                                                         std::span<const size_t> elements) {
  Function &chosen = chosenFor(call);
  if (!id.sanitize)
    throw Error(Code::Argument, "only a function made with `sanitize` knows who wrote an element");
  const auto *array = argument < call.arguments.size()
                          ? std::get_if<std::shared_ptr<Array>>(&call.arguments[argument])
                          : nullptr;
  if (!array || llvm::any_of(elements, [&](size_t element) { return element >= (*array)->count; }))
    throw Error(Code::Argument, concat("argument ", argument + 1, " does not have those elements"));
  request::Call::WriterQuery query{argument, {elements.begin(), elements.end()}};
  return chosen.perform(call, {.writers = query}).writers;
}

} // namespace heddle
