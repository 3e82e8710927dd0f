#include "language/Builtins.h"

#include "Workspace.h"
#include "data/ArrayFiles.h"
#include "support/Strings.h"

#include <cmath>
#include <numbers>
#include <random>

namespace repl {
namespace {

/// The standard fixes mt19937_64's output but not its distributions', so those are written out:
/// a seed gives the same array everywhere.
class Random {
public:
  Random(Workspace &workspace, Arguments &arguments) : engine(takeSeed(workspace, arguments)) {}

  double uniform() { return (engine() >> 11) * 0x1p-53; }

  double normal() {
    if (spare)
      return *std::exchange(spare, std::nullopt);
    double radius = std::sqrt(-2 * std::log(1 - uniform()));
    double angle = 2 * std::numbers::pi * uniform();
    spare = radius * std::sin(angle);
    return radius * std::cos(angle);
  }

private:
  static uint64_t takeSeed(Workspace &workspace, Arguments &arguments) {
    std::optional<Arguments::Entry> seed = arguments.takeIfGiven("seed");
    return seed ? asInteger(seed->value, seed->range) : workspace.nextSeed++;
  }

  std::mt19937_64 engine;
  std::optional<double> spare;
};

double takeNumber(Arguments &arguments, std::string_view keyword, double fallback) {
  std::optional<Arguments::Entry> given = arguments.takeIfGiven(keyword);
  return given ? asNumber(given->value, given->range) : fallback;
}

Array takeArray(Arguments &arguments) {
  Arguments::Entry given = arguments.take("array");
  return asArray(given.value, given.range);
}

Array zeroed(Workspace &workspace, Arguments &arguments, const char *defaultType = "f32") {
  auto [shape, type] = arguments.takeType();
  return {workspace.session(), type.empty() ? defaultType : type, shape};
}

template <typename Formula>
Array tabulate(Array array, Formula formula) {
  array.generate([&](size_t number, std::span<double> values) {
    for (double &value : values)
      value = formula(number++);
  });
  return array;
}

Array zeros(Workspace &workspace, Arguments &arguments) { return zeroed(workspace, arguments); }

Array ones(Workspace &workspace, Arguments &arguments) {
  Array array = zeroed(workspace, arguments);
  fill(array, 1.0, arguments.call);
  return array;
}

Array full(Workspace &workspace, Arguments &arguments) {
  Array array = zeroed(workspace, arguments);
  Arguments::Entry given = arguments.take("value");
  fill(array, given.value, given.range);
  return array;
}

Array iota(Workspace &workspace, Arguments &arguments) {
  Array array = zeroed(workspace, arguments);
  double start = takeNumber(arguments, "start", 0), step = takeNumber(arguments, "step", 1);
  return tabulate(array, [&](size_t number) { return start + number * step; });
}

Array eye(Workspace &workspace, Arguments &arguments) {
  Array array = zeroed(workspace, arguments);
  if (array.shape().size() != 2)
    throw Failure("argument", "an identity matrix has two axes", arguments.call);
  size_t columns = array.shape()[1];
  return tabulate(array, [&](size_t number) { return number / columns == number % columns; });
}

Array zeroedReals(Workspace &workspace, Arguments &arguments) {
  Array array = zeroed(workspace, arguments);
  if (array.isInteger())
    throw Failure("argument", "random integers come from randint(TYPE, LOW, HIGH)", arguments.call);
  return array;
}

Array randn(Workspace &workspace, Arguments &arguments) {
  Array array = zeroedReals(workspace, arguments);
  Random random(workspace, arguments);
  return tabulate(array, [&](size_t) { return random.normal(); });
}

Array rand(Workspace &workspace, Arguments &arguments) {
  Array array = zeroedReals(workspace, arguments);
  Random random(workspace, arguments);
  return tabulate(array, [&](size_t) { return random.uniform(); });
}

Array randint(Workspace &workspace, Arguments &arguments) {
  Array array = zeroed(workspace, arguments, "i32");
  Arguments::Entry from = arguments.take("low"), to = arguments.take("high");
  double low = asInteger(from.value, from.range), high = asInteger(to.value, to.range);
  if (low >= high)
    throw Failure("argument", "no integer is at least LOW and below HIGH", to.range);
  Array probe = array.sibling(array.type(), {});
  setElement(probe, 0, low, from.range);
  setElement(probe, 0, high - 1, to.range);
  Random random(workspace, arguments);
  return tabulate(array, [&](size_t) { return low + std::floor(random.uniform() * (high - low)); });
}

Array cast(Workspace &, Arguments &arguments) {
  Array array = takeArray(arguments);
  ArrayType type = arguments.takeType();
  if (type.element.empty() || (!type.shape.empty() && type.shape != array.shape()))
    throw Failure("argument", "a cast takes an element type, such as bf16", arguments.call);
  return convert(array, type.element);
}

Array reshape(Workspace &, Arguments &arguments) {
  Array array = takeArray(arguments);
  ArrayType type = arguments.takeType();
  if (bytesOf(type.shape, 1) != array.count() ||
      (!type.element.empty() && type.element != array.type()))
    throw Failure("argument",
                  concat(array.typeText(), " cannot be reshaped to ", formatValue(type)),
                  arguments.call);
  Array reshaped = array.sibling(array.type(), type.shape);
  array.bytes().copy(reshaped.bytesToChange(), array.bytes().size());
  return reshaped;
}

Array transpose(Workspace &, Arguments &arguments) {
  Array array = takeArray(arguments);
  View view{0, array.shape(), rowMajorStrides(array.shape())};
  std::ranges::reverse(view.shape);
  std::ranges::reverse(view.strides);
  Array transposed = array.sibling(array.type(), view.shape);
  gather(array.bytes(), view, transposed);
  return transposed;
}

Array absolute(Workspace &workspace, Arguments &arguments) {
  return magnitudes(takeArray(arguments), workspace.promotion);
}

Array loadNpy(Workspace &workspace, const std::string &path, Arguments &arguments) {
  bool areBits = !arguments.entries.empty() && arguments.entries[0].keyword == "bits";
  if (areBits)
    arguments.entries[0].keyword.clear();
  return readNpy(workspace.session(), path,
                 arguments.entries.empty() ? "" : arguments.takeType().element, areBits);
}

Array load(Workspace &workspace, Arguments &arguments) {
  Arguments::Entry file = arguments.take("file");
  std::string path = workspace.findFile(asString(file.value, file.range));
  if (!toLower(path).ends_with(".safetensors"))
    return loadNpy(workspace, path, arguments);
  std::optional<Arguments::Entry> name = arguments.takeIfGiven("name");
  Tensors found =
      readSafetensors(workspace.session(), path, name ? asString(name->value, name->range) : "");
  if (found.size() != 1)
    throw Failure("argument",
                  concat("the file holds ", counted(found.size(), "tensor"),
                         "; name one after the file, or take all with :load"),
                  arguments.call);
  return found.begin()->second.array;
}

std::vector<Builtin> &registered() {
  static std::vector<Builtin> all;
  return all;
}

const BuiltinRegistration registration{
    {"zeros", "zeros(4x8xf32)", "all zero", zeros},
    {"ones", "ones(4, 8, bf16)", "all one; the shape may be given axis by axis", ones},
    {"full", "full(4xi32, 7)", "all the same", full},
    {"iota", "iota(4x8xf32, start=0, step=1)", "counting up, row by row", iota},
    {"eye", "eye(4x4xf16)", "an identity matrix", eye},
    {"randn", "randn(4x8xbf16, seed=1)", "normal; without a seed, the next of 0, 1, 2...", randn},
    {"rand", "rand(4x8xf32, seed=1)", "uniform from 0 to 1", rand},
    {"randint", "randint(4x8xi8, -5, 5, seed=1)", "integers from LOW to below HIGH", randint},
    {"cast", "cast(a, bf16)", "the nearest values of another type", cast},
    {"reshape", "reshape(a, 8x4)", "the same elements in another shape", reshape},
    {"transpose", "transpose(a)", "with the axes reversed", transpose},
    {"abs", "abs(a - b)", "without the signs", absolute},
    {"load", "load(\"a.npy\")", "from .npy, or load(\"w.safetensors\", \"name\")", load},
};

} // namespace

std::optional<Arguments::Entry> Arguments::takeIfGiven(std::string_view keyword) {
  auto found = std::ranges::find(entries, keyword, &Entry::keyword);
  if (found == entries.end())
    found = std::ranges::find(entries, "", &Entry::keyword);
  if (found == entries.end())
    return std::nullopt;
  Entry taken = *found;
  entries.erase(found);
  return taken;
}

Arguments::Entry Arguments::take(std::string_view keyword) {
  if (std::optional<Entry> given = takeIfGiven(keyword))
    return *given;
  throw Failure("argument", concat("the argument '", keyword, "' is missing; see :help arrays"),
                call);
}

ArrayType Arguments::takeType() {
  ArrayType type;
  for (Entry next = take("type");; next = take("")) {
    if (const auto *array = std::get_if<Array>(&next.value))
      return {array->shape(), array->type()};
    if (const auto *rest = std::get_if<ArrayType>(&next.value)) {
      type.shape.insert(type.shape.end(), rest->shape.begin(), rest->shape.end());
      return {type.shape, rest->element};
    }
    if (!std::holds_alternative<int64_t>(next.value))
      throw Failure("argument", "expected a type such as 4x8xf32, not " + describe(next.value),
                    next.range);
    type.shape.push_back(std::get<int64_t>(next.value));
    if (entries.empty() || !entries[0].keyword.empty())
      return type;
  }
}

void Arguments::finish() const {
  if (!entries.empty())
    throw Failure("argument",
                  entries[0].keyword.empty() ? "this is one argument too many"
                                             : "there is no argument '" + entries[0].keyword + "'",
                  entries[0].range);
}

BuiltinRegistration::BuiltinRegistration(std::initializer_list<Builtin> builtins) {
  registered().insert(registered().end(), builtins);
}

BuiltinRegistration::BuiltinRegistration(const Builtin &builtin) {
  registered().push_back(builtin);
}

std::span<const Builtin> allBuiltins() { return registered(); }

} // namespace repl
