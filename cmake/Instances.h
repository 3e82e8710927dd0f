// Part of every precompiled header, and never called. The templates that it uses are instantiated
// there, once, and not again in each source: that saves a quarter of the time outside the engine.
#pragma once

#include <nlohmann/json.hpp>

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace precompiled {

inline nlohmann::json writeJson(const nlohmann::json &value, const std::string &text) {
  nlohmann::json json = {1,       int64_t(1), size_t(1),          1.0,   true,
                         nullptr, "",         std::string_view(), value, text};
  json = {std::vector<std::string>(), std::vector<int64_t>(), nlohmann::json::parse(text)};
  // Each length of a key is a type of its own.
  json = {"1", "12", "123", "1234", "12345", "123456", "1234567", "12345678", "123456789"};
  json[""] = nlohmann::json::array();
  json[text] = nlohmann::json::object();
  json.push_back(value);
  json.push_back(text);
  json.update(value);
  json.erase("");
  return json;
}

inline bool readJson(const nlohmann::json &json, std::string &text) {
  text = json.value("", "") + json.value("", text) + json.get<std::string>() + json.dump();
  text = json.at("");
  for (const auto &[key, value] : json.items())
    for (const auto &element : value)
      text = element[""];
  return json.contains("") && json.find("") != json.end() && json.value("", false) &&
         json.value("", 0) == json.get<int>() && json.get<int64_t>() == json.get<size_t>() &&
         json.get<double>() > 0 && json.get<std::vector<std::string>>().empty() &&
         json.get<std::vector<int64_t>>().empty() && json != json.value("", nlohmann::json()) &&
         json == "" && json == true && json == 1 && json == text;
}

inline void useContainers(std::vector<std::string> &list, const std::string &text) {
  list = std::vector<std::string>{text};
  list.push_back(text);
  list.push_back(std::optional(text).value_or(""));
  list.emplace_back(std::string_view());
  std::map<std::string, std::string>()[text] = text;
  std::set<std::string>().insert(text);
  std::function<void()>([] {})();
}

} // namespace precompiled
