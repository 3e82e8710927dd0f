#include "Variables.h"

#include "data/Print.h"
#include "language/Evaluate.h"
#include "support/Strings.h"

using namespace repl;

namespace dap {
namespace {

constexpr int64_t kLevels = 256, kPreviewed = 4;
constexpr size_t kMostDrawn = 1 << 16;

std::string elementText(const Array &array, size_t number) {
  return array.isInteger() ? array.integerText(number) : formatReal(array.get(number));
}

/// Such as "warp 1, lane 5". Empty if there is no layout.
std::string holderOf(const std::string &layout, const Shape &element) {
  if (layout.empty())
    return "";
  Owned<heddle_layout, heddle_layout_destroy> parsed;
  check(heddle_layout_parse(layout.c_str(), nullptr, parsed.out()));
  heddle_place place{};
  size_t count = 0;
  check(heddle_layout_owners(parsed, element.data(), &place, 1, &count));
  return concat("warp ", place.warp, ", lane ", place.lane,
                count > 1 ? concat(" and ", count - 1, " more") : "");
}

} // namespace

int64_t Variables::frameId(int64_t warp, size_t level) { return warp * kLevels + level + 1; }

void Variables::focusWarp(int64_t warp) {
  Debugger &debugger = workspace.stoppedDebugger();
  int64_t thread = debugger.stop().at("thread"), lanes = debugger.stop().at("lanes");
  if (thread / lanes != warp)
    debugger.focus(nullptr, std::min(warp * lanes + thread % lanes, debugger.blockThreads() - 1));
}

size_t Variables::enterFrame(int64_t frame) {
  focusWarp((frame - 1) / kLevels);
  return (frame - 1) % kLevels;
}

int64_t Variables::add(Node node) {
  nodes.push_back(std::move(node));
  return nodes.size();
}

Variables::Node &Variables::nodeOf(const Json &arguments) {
  size_t reference = arguments.at("variablesReference");
  if (reference - 1 >= nodes.size())
    throw Failure("argument", "that variable is of an earlier stop");
  return nodes[reference - 1];
}

const Array &Variables::arrayOf(Node &node) {
  if (!node.array)
    node.array = workspace.stoppedDebugger().value(node.name, enterFrame(node.frame));
  return *node.array;
}

Json Variables::scopes(const Json &arguments) {
  Json values{{"name", "Values"},
              {"presentationHint", "locals"},
              {"expensive", false},
              {"variablesReference", add({arguments.at("frameId")})}};
  return {{"scopes", Json::array({values})}};
}

Json Variables::describe(const Json &variable, int64_t frame) {
  Shape shape = variable.at("shape");
  Json described{{"name", variable.at("name")},
                 {"evaluateName", variable.at("name")},
                 {"type", variable.at("type")},
                 {"value", variable.at("preview")},
                 {"variablesReference", 0}};
  if (!shape.empty())
    described.update(
        {{"indexedVariables", shape[0]},
         {"variablesReference", add({frame, variable.at("name"), variable.value("layout", "")})}});
  return described;
}

Json Variables::describeElement(const Node &parent, int64_t position) {
  Node node = parent;
  node.index.push_back(position);
  Shape shape = node.array->shape();
  size_t first = 0, count = 1;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    first = first * shape[axis] + (axis < node.index.size() ? node.index[axis] : 0);
    count *= axis < node.index.size() ? 1 : shape[axis];
  }
  Json described{{"name", concat("[", position, "]")},
                 {"evaluateName", node.name + indexText(node.index)},
                 {"variablesReference", 0}};
  if (node.index.size() == shape.size()) {
    std::string holder = holderOf(node.layout, node.index);
    described.update({{"value", elementText(*node.array, first)},
                      {"type", concat(node.array->type(), holder.empty() ? "" : " in ", holder)}});
    return described;
  }
  std::vector<std::string> preview;
  for (int64_t number = 0; number < std::min<int64_t>(count, kPreviewed + 1); ++number)
    preview.push_back(number < kPreviewed ? elementText(*node.array, first + number) : "...");
  described.update({{"value", concat("[", join(preview, ", "), "]")},
                    {"indexedVariables", shape[node.index.size()]},
                    {"variablesReference", add(node)}});
  return described;
}

Json Variables::variables(const Json &arguments) {
  Node &node = nodeOf(arguments);
  bool isFrame = node.name.empty();
  Json listed = Json::array();
  if (arguments.value("filter", "") == (isFrame ? "indexed" : "named"))
    return {{"variables", listed}};
  Json inFrame;
  if (isFrame) {
    size_t level = enterFrame(node.frame);
    inFrame = workspace.stoppedDebugger().stop().at("frames").at(level).at("variables");
  }
  size_t size = isFrame ? inFrame.size() : arrayOf(node).shape()[node.index.size()];
  size_t count = arguments.value("count", size_t(0));
  for (size_t at = arguments.value("start", size_t(0));
       at < size && (!count || listed.size() < count); ++at)
    listed.push_back(isFrame ? describe(inFrame[at], node.frame) : describeElement(node, at));
  return {{"variables", listed}};
}

Value Variables::valueOf(const std::string &expression) {
  Assignment statement = parseStatement(expression, {});
  if (!statement.targets.empty())
    throw Failure("syntax", "only the console assigns");
  return repl::evaluate(workspace, statement.value);
}

Json Variables::evaluate(const Json &arguments) {
  std::string expression = arguments.at("expression");
  int64_t frame = arguments.value("frameId", 1);
  if (arguments.contains("frameId"))
    enterFrame(frame);
  // Python's names have no '%'.
  for (const std::string &name : {expression, "%" + expression})
    if (const Json *variable = workspace.stoppedDebugger().variable(name)) {
      Json described = describe(*variable, frame);
      described["result"] = described["value"];
      for (const char *key : {"name", "evaluateName", "value"})
        described.erase(key);
      return described;
    }
  if (arguments.value("context", "") == "hover")
    throw Failure("unknown-name", concat("no value is called ", expression, " here"));
  Value value = valueOf(expression);
  const auto *array = std::get_if<Array>(&value);
  if (!array || array->shape().empty())
    return {{"result", formatValue(value)}, {"variablesReference", 0}};
  return {{"result", repl::describe(value)},
          {"indexedVariables", array->shape()[0]},
          {"variablesReference", add({.name = concat("(", expression, ")"), .array = *array})}};
}

Json Variables::dataBreakpointInfo(const Json &arguments) {
  std::string name = arguments.at("name");
  if (arguments.value("variablesReference", 0)) {
    Node &node = nodeOf(arguments);
    Shape index = node.index;
    index.push_back(toInteger(name.substr(1, name.size() - 2)).value_or(-1));
    if (node.name.empty() || !node.layout.empty() || index.size() != arrayOf(node).shape().size())
      return {{"dataId", nullptr}, {"description", "only an element of memory can be watched"}};
    name = node.name + indexText(index);
  }
  return {{"dataId", name}, {"description", name}, {"accessTypes", Json::array({"write"})}};
}

Json Variables::array(const Json &arguments) {
  std::string expression = arguments.at("expression");
  Array whole = asArray(valueOf(expression), {});
  if (whole.count() > kMostDrawn)
    throw Failure("input-limit", concat(expression, " has more than ", kMostDrawn,
                                        " elements; take a slice of it"));
  Json drawn{{"shape", whole.shape()}, {"type", whole.type()}, {"values", Json::array()}};
  for (size_t number = 0; number < whole.count(); ++number)
    drawn["values"].push_back(elementText(whole, number));
  if (const Json *variable = workspace.stoppedDebugger().variable(expression);
      variable && variable->contains("layout"))
    drawn["layout"] = variable->at("layout");
  return drawn;
}

} // namespace dap
