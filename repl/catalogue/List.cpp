#include "catalogue/Topics.h"
#include "support/Strings.h"
#include "support/Terminal.h"

namespace repl {
namespace {

using Rows = std::vector<std::vector<std::string>>;

/// A few long names would otherwise push a whole column off the screen.
constexpr size_t kWidestColumn = 48;

/// The first row is the heading.
std::string table(const Rows &rows) {
  std::vector<size_t> widths(rows.front().size());
  for (const auto &row : rows)
    for (size_t i = 0; i < row.size(); ++i)
      widths[i] = std::min(std::max(widths[i], row[i].size()), kWidestColumn);
  std::string text;
  for (const auto &row : rows) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i)
      line += padded(row[i], widths[i]) + "  ";
    line.erase(line.find_last_not_of(' ') + 1);
    text += (text.empty() ? styled(Style::Bold, line) : line) + "\n";
  }
  return text;
}

std::string joined(const Json &names) { return join(names.get<std::vector<std::string>>(), " "); }

Json intrinsics(const Question &question) {
  const heddle_target *wanted = targetNamed(question.flag("--target"));
  Json entries = Json::array();
  for (size_t i = 0; const heddle_intrinsic *intrinsic = heddle_intrinsic_get(i); ++i) {
    if (wanted && !heddle_intrinsic_runs_on(intrinsic, wanted))
      continue;
    heddle_intrinsic_info info = infoOf(intrinsic);
    Json &entry = entries.emplace_back(Json{{"name", info.name},
                                            {"family", info.family},
                                            {"mnemonic", info.mnemonic},
                                            {"m", info.m},
                                            {"n", info.n},
                                            {"k", info.k},
                                            {"subgroup_size", info.subgroup_size}});
    if (info.iree_value >= 0)
      entry["value"] = info.iree_value;
    for (size_t j = 0; const heddle_target *target = heddle_target_get(j); ++j)
      if (heddle_intrinsic_runs_on(intrinsic, target))
        entry["targets"].push_back(infoOf(target).name);
  }
  return entries;
}

std::string intrinsicTable(const Json &entries) {
  Rows rows{{"NAME", "TARGETS"}};
  bool hasWgmma = false, hasTcgen05 = false;
  for (const Json &entry : entries) {
    bool isWgmma = entry["family"] == "wgmma";
    hasWgmma |= isWgmma;
    hasTcgen05 |= entry["family"] == "tcgen05.mma";
    if (!isWgmma || entry["n"] == 256)
      rows.push_back({entry["name"], joined(entry["targets"])});
  }
  return table(rows) +
         (hasWgmma ? "\nEach NV_WGMMA has every smaller n that is a multiple of 8; for "
                     "integers, of 16 above 32.\n"
                   : "") +
         (hasTcgen05 ? "\nEach tcgen05.mma has every smaller n that is a multiple of 8; for a "
                       "pair, of 16.\n"
                     : "");
}

Json targets(const Question &) {
  Json entries = Json::array();
  for (size_t i = 0; const heddle_target *target = heddle_target_get(i); ++i) {
    heddle_target_info info = infoOf(target);
    Json &entry =
        entries.emplace_back(Json{{"name", info.name},
                                  {"vendor", info.vendor},
                                  {"architecture", info.architecture},
                                  {"subgroup_size", info.subgroup_sizes[0]},
                                  {"max_workgroup_memory_bytes", info.max_workgroup_memory_bytes},
                                  {"products", Json::array()}});
    for (size_t j = 0; const char *product = heddle_target_product(target, j, nullptr); ++j)
      entry["products"].push_back(product);
  }
  return entries;
}

std::string targetTable(const Json &entries) {
  Rows rows{{"NAME", "ARCHITECTURE", "LANES", "SHARED", "PRODUCTS"}};
  for (const Json &entry : entries)
    rows.push_back({entry["name"], joined({entry["vendor"], entry["architecture"]}),
                    dump(entry["subgroup_size"]),
                    concat(entry["max_workgroup_memory_bytes"].get<int64_t>() / 1024, " KiB"),
                    joined(entry["products"])});
  return table(rows);
}

Json codes(const Question &) {
  Json entries = Json::array();
  const char *meaning = nullptr;
  for (size_t i = 0; const char *code = heddle_code_get(i, &meaning); ++i)
    entries.push_back({{"name", code}, {"description", meaning}});
  return entries;
}

Json fromSession(const Question &question) {
  Text json;
  check(heddle_session_list(question.session(), question.topic.c_str(), json.out()));
  return toJson(json);
}

/// A column for each key.
std::string plainTable(const Json &entries, const std::vector<std::string> &keys) {
  Rows rows{keys};
  for (std::string &heading : rows.front())
    std::ranges::transform(heading, heading.begin(), ::toupper);
  for (const Json &entry : entries) {
    rows.emplace_back();
    for (const std::string &key : keys) {
      std::string cell = entry[key].is_string() ? entry[key].get<std::string>() : dump(entry[key]);
      std::ranges::replace(cell, '\n', ' ');
      rows.back().emplace_back(trim(cell));
    }
  }
  return table(rows);
}

struct Kind {
  const char *name;
  Json (*entries)(const Question &);
  std::string (*asTable)(const Json &entries);
};

constexpr Kind kKinds[] = {
    {"intrinsics", intrinsics, intrinsicTable},
    {"targets", targets, targetTable},
    {"devices", fromSession,
     [](const Json &all) { return plainTable(all, {"name", "target", "description"}); }},
    {"passes", fromSession, [](const Json &all) { return plainTable(all, {"name", "summary"}); }},
    {"variants", fromSession,
     [](const Json &all) { return plainTable(all, {"op", "name", "priority"}); }},
    {"codes", codes, [](const Json &all) { return plainTable(all, {"name", "description"}); }},
};

const Kind &kindOf(const Question &question) {
  std::vector<std::string> names;
  for (const Kind &kind : kKinds)
    if (names.emplace_back(kind.name) == question.topic)
      return kind;
  throw UsageError{concat("KIND is one of ", join(names, ", "), ", not '", question.topic, "'",
                          didYouMean(question.topic, names))};
}

} // namespace

Json listAsJson(const Question &question) { return kindOf(question).entries(question); }

std::string listAsText(const Question &question) {
  return kindOf(question).asTable(listAsJson(question));
}

} // namespace repl
