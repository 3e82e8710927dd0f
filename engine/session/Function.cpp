#include "session/Function.h"

#include "support/Text.h"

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

/// Nothing if the argument does not suit the type.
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

CallResult decodeResult(Session &session, const Json &result) {
  ElementType type = result.at("type");
  if (result.contains("shape")) {
    std::shared_ptr<Array> array = session.createArray(type, result.at("shape"));
    result.at("contents")
        .get_ref<const std::string &>()
        .copy(reinterpret_cast<char *>(session.write(*array)), array->bytes());
    return {type, array};
  }
  uint64_t bits = result.at("bits");
  if (isFloat(type))
    return {type, decode(type, bits)};
  return {type, bitWidth(type) == 64 ? int64_t(bits) : int64_t(decode(type, bits))};
}

} // namespace

Function::Function(Session &session, const Module &module, std::string name,
                   FunctionOptions options)
    : session(session), name(std::move(name)), identity{{"program", module.program},
                                                        {"name", this->name},
                                                        {"sanitize", options.sanitize},
                                                        {"profile", options.profile}},
      signature(session.run("prepare", identity)) {}

Json Function::encodeArguments(const Call &call) {
  auto refuse = [&](const std::string &message) {
    return Error(Code::Argument, message, signature.at("site"));
  };
  const Json &parameters = signature.at("parameters");
  if (signature.at("isKernel") && !call.launch)
    throw refuse(concat("'", name, "' is a kernel, and needs a grid and a block to be launched"));
  if (!signature.at("isKernel") && call.launch)
    throw refuse(concat("'", name, "' is a host function, and takes no grid or block"));
  if (call.arguments.size() != parameters.size())
    throw refuse(concat("'", name, "' takes ", parameters.size(),
                        parameters.size() == 1 ? " argument" : " arguments", ", not ",
                        call.arguments.size()));

  Json encoded = Json::array();
  for (const CallArgument &argument : call.arguments) {
    const Json &parameter = parameters[encoded.size()];
    ElementType type = parameter.at("type");
    bool isBuffer = parameter.at("isBuffer");
    const auto *array = std::get_if<std::shared_ptr<Array>>(&argument);
    if (isBuffer && array && isSameFormat((*array)->type, type))
      encoded.push_back({{"array", session.lend(**array)}, {"shape", (*array)->shape}});
    else if (std::optional<uint64_t> bits = scalarBits(argument, type); bits && !isBuffer)
      encoded.push_back({{"bits", *bits}});
    else
      throw refuse(concat("argument ", encoded.size() + 1, " of '", name, "' must be ",
                          parameter.at("text").get<std::string>(), ", not ", describe(argument)));
  }
  return encoded;
}

Json Function::perform(const Call &call, Json request) {
  request.update(identity);
  request["arguments"] = encodeArguments(call);
  if (const auto &launch = call.launch)
    request["launch"] = {{"grid", launch->grid},
                         {"block", launch->block},
                         {"cluster", launch->cluster},
                         {"sharedBytes", launch->sharedBytes}};
  auto forWrittenArrays = [&](auto action) {
    for (auto [index, argument] : llvm::enumerate(call.arguments))
      if (const auto *array = std::get_if<std::shared_ptr<Array>>(&argument))
        if (signature.at("parameters")[index].at("mayBeWritten"))
          action(**array, index);
  };
  Json reply;
  try {
    reply = session.run("call", std::move(request), call.timeoutSeconds);
  } catch (const Error &) {
    // The worker's copies may be half written. Where the caller has its own, that one counts.
    forWrittenArrays(
        [](Array &array, size_t) { array.version += array.place == Array::Place::Here; });
    throw;
  }
  forWrittenArrays([&](Array &array, size_t index) {
    session.noteWritten(array, reply.at("isOnDevice").at(index));
  });
  return reply;
}

CallOutcome Function::call(const Call &call) {
  Json reply = perform(call, Json::object());
  CallOutcome outcome{{}, std::move(reply.at("profile"))};
  for (const Json &result : reply.at("results"))
    outcome.results.push_back(decodeResult(session, result));
  return outcome;
}

Json Function::time(const Call &call, const TimingOptions &options) {
  Json timing{{"repeats", options.repeats}, {"flushCache", options.flushCache}};
  return perform(call, {{"timing", timing}}).at("timing");
}

} // namespace heddle
