#include "session/caller/Function.h"

#include "Functions.h"
#include "Reports.h"
#include "strings/Text.h"

using namespace heddle;
using namespace heddle::capi;

struct heddle_results {
  std::shared_ptr<Session> session;
  CallOutcome outcome;
};

namespace {

CallArgument argumentOf(const heddle_value &value, const Session &session) {
  switch (value.kind) {
  case HEDDLE_VALUE_INTEGER:
    return value.integer;
  case HEDDLE_VALUE_REAL:
    return value.real;
  case HEDDLE_VALUE_ARRAY:
    if (required(value.array, "arguments[i].array").session.get() != &session)
      throw Error(Code::Argument, value.array->array->description() + " is of another session");
    return value.array->array;
  default:
    throw Error(Code::Argument, concat(int(value.kind), " is not a heddle_value_kind"));
  }
}

Extent3 extent(const int64_t (&given)[3]) {
  return {given[0] ? given[0] : 1, given[1] ? given[1] : 1, given[2] ? given[2] : 1};
}

} // namespace

Call capi::unwrap(const heddle_call *pointer, const Session &session) {
  heddle_call given = withDefaults(pointer);
  Call call{.timeoutSeconds = given.timeout_seconds,
            .stream = given.stream,
            .allocator = {given.allocate, given.release, given.context}};
  if (!given.allocate != !given.release)
    throw Error(Code::Argument, "`allocate` and `release` come together");
  call.arguments.reserve(std::min<size_t>(given.argument_count, 64));
  for (size_t index = 0; index < given.argument_count; ++index) {
    const heddle_value &value = (&required(given.arguments, "arguments"))[index];
    call.arguments.push_back(value.kind == HEDDLE_VALUE_TENSOR ? lentTensor(given.tensors, index)
                                                               : argumentOf(value, session));
  }
  if (given.grid[0] || given.block[0]) {
    call.launch = {extent(given.grid), extent(given.block), extent(given.cluster),
                   given.dynamic_shared_bytes};
    // Left as they are, so that a missing one is reported as an empty launch.
    call.launch->grid[0] = given.grid[0];
    call.launch->block[0] = given.block[0];
  }
  if (given.dynamic_shared_bytes < 0)
    throw Error(Code::Argument, "the dynamic shared memory cannot be negative");
  if (!(given.timeout_seconds >= 0))
    throw Error(Code::Argument, concat("a time-out cannot be ", given.timeout_seconds));
  return call;
}

heddle_error *heddle_function_create(heddle_module *module, const char *name,
                                     const heddle_function_options *options,
                                     heddle_function **function) {
  return guarded([&] {
    heddle_function *&out = result(function, "function");
    heddle_function_options given = withDefaults(options);
    Session &session = enter(module, "module");
    out = new heddle_function{module->session,
                              Function(session, module->module, &required(name, "name"),
                                       {given.sanitize != 0, given.profile != 0,
                                        given.private_globals != 0, given.debug != 0})};
  });
}

void heddle_function_destroy(heddle_function *function) { delete function; }

heddle_error *heddle_function_parameters(heddle_function *function, heddle_text **json) {
  return guarded([&] {
    heddle_text *&out = result(json, "json");
    Json all = Json::array();
    for (const Parameter &each : required(function, "function").function.parameters()) {
      Json strides = each.isStrided ? Json::array() : Json();
      for (int64_t stride : each.isStrided ? each.strides : std::vector<int64_t>())
        strides.push_back(stride == INT64_MIN ? Json() : Json(stride));
      all.push_back({{"type", each.typeText},
                     {"element", typeName(each.elementType)},
                     {"array", each.isBuffer},
                     {"written", each.mayBeWritten},
                     {"strides", strides}});
    }
    out = jsonText(all);
  });
}

heddle_error *heddle_function_call(heddle_function *function, const heddle_call *call,
                                   heddle_results **results) {
  return guarded([&] {
    if (results)
      *results = nullptr;
    Call given = unwrap(call, sessionOf(function, "function"));
    CallOutcome outcome = function->function.call(given);
    if (results)
      *results = new heddle_results{function->session, std::move(outcome)};
  });
}

heddle_error *heddle_function_time(heddle_function *function, const heddle_call *call,
                                   const heddle_timing_options *options, heddle_text **json) {
  return guarded([&] {
    heddle_text *&out = result(json, "json");
    heddle_timing_options timing = withDefaults(options);
    if (timing.repeats < 0)
      throw Error(Code::Argument, "the number of repeats cannot be negative");
    Call given = unwrap(call, sessionOf(function, "function"));
    out = jsonText(function->function.time(given, {timing.repeats, timing.flush_cache != 0}));
  });
}

heddle_error *heddle_function_find_writers(heddle_function *function, const heddle_call *call,
                                           size_t argument, const size_t *elements, size_t count,
                                           heddle_text **json) {
  return guarded([&] {
    heddle_text *&out = result(json, "json");
    if (count)
      required(elements, "elements");
    Call given = unwrap(call, sessionOf(function, "function"));
    out = jsonText(function->function.findWriters(given, argument, {elements, count}));
  });
}

size_t heddle_results_count(const heddle_results *results) {
  return results ? results->outcome.results.size() : 0;
}

const char *heddle_results_type(const heddle_results *results, size_t index) {
  return index < heddle_results_count(results) ? typeName(results->outcome.results[index].type)
                                               : nullptr;
}

heddle_error *heddle_results_get(const heddle_results *results, size_t index, heddle_value *value) {
  return guarded([&] {
    heddle_value &out = required(value, "value") = {};
    if (index >= required(results, "results").outcome.results.size())
      throw Error(Code::Argument, concat("there is no result ", index));
    const CallArgument &found = results->outcome.results[index].value;
    if (const auto *integer = std::get_if<int64_t>(&found))
      out = {.kind = HEDDLE_VALUE_INTEGER, .integer = *integer};
    else if (const auto *real = std::get_if<double>(&found))
      out = {.kind = HEDDLE_VALUE_REAL, .real = *real};
    else
      out = {.kind = HEDDLE_VALUE_ARRAY,
             .array = new heddle_array{results->session, std::get<std::shared_ptr<Array>>(found)}};
  });
}

heddle_error *heddle_results_profile(const heddle_results *results, heddle_text **json) {
  return guarded([&] {
    heddle_text *&out = result(json, "json");
    out = jsonText(required(results, "results").outcome.profiles);
  });
}

void heddle_results_destroy(heddle_results *results) { delete results; }
