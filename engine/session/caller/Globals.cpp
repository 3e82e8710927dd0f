#include "session/caller/Globals.h"

#include "strings/Text.h"

#include "llvm/ADT/STLExtras.h"

#include <cstring>

namespace heddle {

void GlobalValue::touch() {
  static std::atomic<uint64_t> stamps = 0;
  stamp = ++stamps;
}

Globals Globals::replacing(const std::vector<std::string> &symbols) const {
  if (symbols.empty())
    return *this;
  BySymbol all = *replaced;
  for (const std::string &symbol : symbols)
    all[symbol] = std::make_shared<Values>();
  Globals result = *this;
  result.replaced = std::make_shared<BySymbol>(std::move(all));
  return result;
}

GlobalValue &Globals::valueOf(const Variable &variable) const {
  auto owner = replaced->find(variable.name);
  if (owner == replaced->end())
    owner = replaced->find(variable.name.substr(0, variable.name.find("::")));
  return (owner == replaced->end() ? *original : *owner->second)[{variable.name, variable.bytes}];
}

GlobalsInUse::GlobalsInUse(Session &session, const Globals &globals,
                           std::span<const Variable> variables, const request::FunctionId &function,
                           bool onCopies)
    : session(session), variables(variables) {
  std::vector<const Variable *> fresh;
  for (const Variable &variable : variables) {
    uint64_t worker = session.workerNumber();
    GlobalValue &value = *(values[variable.name] = &globals.valueOf(variable));
    bool isLost = value.array && (value.array->place == Array::Place::Lost ||
                                  value.worker.value_or(worker) != worker);
    if (isLost && session.listener.onDiagnostic)
      session.listener.onDiagnostic(
          {Severity::Warning, Code::ArrayLost,
           concat("the global @", variable.name, " starts again from its initial value: ",
                  value.worker ? "what it pointed to" : "its value", " was lost with a worker")});
    if (isLost || !value.array)
      fresh.push_back(&variable);
  }
  if (!fresh.empty())
    initialize(function, fresh);
  if (!onCopies)
    return;
  for (GlobalValue *&value : llvm::make_second_range(values)) {
    Array &original = *value->array;
    value = &copies.emplace_back(session.createArray(original.type, original.shape));
    std::memcpy(session.write(*value->array), session.read(original), original.bytes());
    value->touch();
  }
}

void GlobalsInUse::initialize(const request::FunctionId &function,
                              const std::vector<const Variable *> &fresh) try {
  request::Initialize request{function};
  for (const Variable *variable : fresh) {
    GlobalValue &value = (*this)[variable->name] = {
        session.createArray(ElementType::I8, {int64_t(variable->bytes)})};
    value.array->name = "@" + variable->name;
    request.fresh.push_back(variable->name);
  }
  request.variables = lend();
  session.begin();
  session.run(request);
  for (const Variable *variable : fresh) {
    GlobalValue &value = (*this)[variable->name];
    session.noteWritten(*value.array, /*isInWorker=*/false);
    value.touch();
    noteAddresses(value, variable->holdsPointers);
  }
} catch (const Error &) {
  for (const Variable *variable : fresh)
    (*this)[variable->name] = {};
  throw;
}

void GlobalsInUse::noteAddresses(GlobalValue &value, bool holdsAny) {
  value.worker = holdsAny ? std::optional(session.workerNumber()) : std::nullopt;
  if (holdsAny)
    session.noteAddresses();
}

std::map<std::string, request::ArrayId> GlobalsInUse::lend() {
  std::map<std::string, request::ArrayId> references;
  for (auto [name, value] : values)
    references[name] = session.lend(*value->array);
  return references;
}

void GlobalsInUse::noteWritten(const request::Call::Reply &reply) {
  for (const Variable &variable : variables) {
    if (!variable.mayBeWritten)
      continue;
    auto [isOnDevice, holdsAddresses] = reply.variables.at(variable.name);
    GlobalValue &value = (*this)[variable.name];
    session.noteWritten(*value.array, isOnDevice);
    noteAddresses(value, holdsAddresses);
    value.touch();
  }
}

// The worker's copies may be half written. Where the caller has its own, that one counts.
void GlobalsInUse::noteFailure() {
  for (GlobalValue *value : llvm::make_second_range(values)) {
    value->array->version += value->array->place == Array::Place::Here;
    value->touch();
  }
}

} // namespace heddle
