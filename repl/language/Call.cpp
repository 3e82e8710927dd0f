#include "language/Call.h"

namespace repl {

Function Call::compile(heddle_module *module, heddle_function_options options) const {
  options.size = sizeof options;
  Function function;
  check(heddle_function_create(module, name.c_str(), &options, function.out()));
  return function;
}

heddle_call Call::wrap(std::vector<heddle_value> &values) const {
  for (const Value &argument : arguments) {
    if (const auto *integer = std::get_if<int64_t>(&argument))
      values.push_back({.kind = HEDDLE_VALUE_INTEGER, .integer = *integer});
    else if (const auto *real = std::get_if<double>(&argument))
      values.push_back({.kind = HEDDLE_VALUE_REAL, .real = *real});
    else
      values.push_back({.kind = HEDDLE_VALUE_ARRAY, .array = std::get<Array>(argument)});
  }
  heddle_call call = launch;
  call.size = sizeof call;
  call.arguments = values.data();
  call.argument_count = values.size();
  return call;
}

Call::Outcome Call::run(heddle_module *module, heddle_function_options options) const {
  std::vector<heddle_value> values;
  heddle_call call = wrap(values);
  Results results;
  check(heddle_function_call(compile(module, options), &call, results.out()));
  Text profile;
  check(heddle_results_profile(results, profile.out()));
  Outcome outcome{{}, toJson(profile)};
  for (size_t index = 0; index < heddle_results_count(results); ++index) {
    heddle_value value;
    check(heddle_results_get(results, index, &value));
    outcome.results.push_back(value.kind == HEDDLE_VALUE_ARRAY  ? Value(Array(session, value.array))
                              : value.kind == HEDDLE_VALUE_REAL ? Value(value.real)
                                                                : Value(value.integer));
  }
  bool takesFp8 = std::ranges::any_of(arguments, [](const Value &value) {
    const auto *array = std::get_if<Array>(&value);
    return array && !array->isInteger() && array->elementSize() == 1;
  });
  for (const std::vector<Value> *touched : {&arguments, &std::as_const(outcome.results)})
    for (const Value &value : *touched)
      if (const auto *array = std::get_if<Array>(&value))
        array->setComesFromFp8(takesFp8);
  return outcome;
}

std::optional<size_t> Call::positionOf(const Array &array) const {
  for (size_t position = 0; position < arguments.size(); ++position)
    if (const auto *given = std::get_if<Array>(&arguments[position]); given && *given == array)
      return position;
  return std::nullopt;
}

Call Call::onCopies() const {
  Call twin = *this;
  std::map<heddle_array *, Array> copies;
  for (Value &argument : twin.arguments)
    if (const auto *array = std::get_if<Array>(&argument))
      argument = copies.try_emplace(*array, array->copy()).first->second;
  return twin;
}

} // namespace repl
