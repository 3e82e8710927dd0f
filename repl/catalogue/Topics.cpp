#include "catalogue/Topics.h"

#include "support/Files.h"
#include "support/Report.h"
#include "support/Strings.h"
#include "support/Terminal.h"

#include <unistd.h>

namespace repl {
namespace {

using Layout = Owned<heddle_layout, heddle_layout_destroy>;

bool isType(std::string_view text) {
  return text.starts_with("tensor<") || (text.starts_with('!') && text.ends_with('>'));
}

/// False if the call failed only because nothing has the name. `complaint` then says so.
bool isKnown(heddle_error *error, std::string *complaint = nullptr) {
  try {
    check(error);
    return true;
  } catch (const Failure &failure) {
    if (failure.cause().code != "unknown-name")
      throw;
    if (complaint)
      *complaint = failure.cause().message;
    return false;
  }
}

std::vector<int64_t> numbersIn(const Question &question, const std::string &flag) {
  std::string text = question.flag(flag);
  std::ranges::replace_if(text, [](char c) { return c == ',' || c == '(' || c == ')'; }, ' ');
  std::vector<int64_t> numbers;
  for (std::string_view rest = trim(text); !rest.empty(); rest = trim(rest)) {
    std::optional<int64_t> number = toInteger(takeWord(rest));
    if (!number)
      throw UsageError{concat(flag, " takes whole numbers, not '", question.flag(flag), "'")};
    numbers.push_back(*number);
  }
  return numbers;
}

/// The flags of a question, as the library takes them.
class Answer {
public:
  explicit Answer(const Question &question)
      : question(question), target(targetNamed(question.flag("--target"))),
        path(question.flag("-o", "-")), operand(question.flag("--operand")),
        lane(numbersIn(question, "--lane")), element(numbersIn(question, "--element")) {
    if (question.flags.contains("--lane") && lane.size() != 1)
      throw UsageError{"--lane takes one number"};
    if (question.flags.contains("--element") && element.empty())
      throw UsageError{"--element takes coordinates, such as 14,5"};
    bool isTerminal = path == "-" && isatty(STDOUT_FILENO);
    options = {.size = sizeof options,
               .format = format(),
               .color = isTerminal && hasColour(),
               .width = isTerminal ? terminalSize().columns : 0,
               .col_major = question.flags.contains("--col-major"),
               .operand = operand.c_str(),
               .lane = lane.empty() ? nullptr : lane.data(),
               .element = element.empty() ? nullptr : element.data(),
               .element_rank = element.size()};
  }
  Answer(const Answer &) = delete;

  void deliver(const std::string &text) const {
    path == "-" ? page(text) : writeFile(path, {text});
  }

  std::string aboutTopic() const {
    const std::string &topic = question.topic;
    const heddle_intrinsic *intrinsic = nullptr;
    const heddle_target *named = nullptr;
    std::string complaint;
    Text text;
    if (topic == "-" || topic.ends_with(".mlir") || (topic.starts_with('@') && question.module))
      return aboutSchedules();
    if (isType(topic) && topic.find('#') != topic.npos)
      return aboutLayout(topic);
    if (topic.starts_with("#") && topic.find('<') != topic.npos) {
      refuseLayoutFlags("an attribute");
      check(heddle_iree_explain_attribute(question.session(), topic.c_str(), &options, text.out()));
      return toString(text);
    }
    if (isKnown(heddle_target_find(topic.c_str(), &named))) {
      refuseLayoutFlags("a target");
      check(heddle_target_explain(topic.c_str(), &options, text.out()));
      return toString(text);
    }
    const char *meaning = nullptr;
    for (size_t i = 0; const char *code = heddle_code_get(i, &meaning); ++i)
      if (toLower(topic) == code || toLower(topic) == concat("[", code, "]"))
        return aboutCode(code, meaning);
    if (isKnown(heddle_intrinsic_find(topic.c_str(), target, &intrinsic), &complaint)) {
      if (question.flags.contains("--to") || question.flags.contains("--in"))
        return aboutLayout(topic + "." + (operand.empty() ? "C" : operand));
      check(heddle_intrinsic_explain(intrinsic, &options, text.out()));
      return toString(text);
    }
    if (looksLikeLayout())
      return aboutLayout(topic);
    if (std::optional<std::string> answer = aboutEnum())
      return *answer;
    return aboutIr(complaint);
  }

  std::string aboutLayout(const std::string &expression) const {
    Layout layout = parse(expression);
    if (question.flags.contains("--to"))
      return aboutConversion(layout, parse(question.flag("--to")));
    if (question.flags.contains("--in"))
      return aboutBanks(layout, parse(question.flag("--in")));
    if (options.col_major || !operand.empty())
      throw UsageError{"--operand and --col-major go with an intrinsic's name alone"};
    Text text;
    check(heddle_layout_explain(layout, &options, text.out()));
    return toString(text);
  }

private:
  heddle_format format() const {
    std::string name = question.flag("--format", path.ends_with(".svg")    ? "svg"
                                                 : path.ends_with(".md")   ? "markdown"
                                                 : path.ends_with(".json") ? "json"
                                                                           : "text");
    constexpr std::string_view kNames[] = {"text", "markdown", "json", "svg"};
    auto found = std::ranges::find(kNames, name);
    if (found == std::end(kNames))
      throw UsageError{concat("--format is text, markdown, json or svg, not '", name, "'")};
    return heddle_format(found - kNames);
  }

  bool wantsJson() const { return options.format == HEDDLE_FORMAT_JSON; }

  void refuseSvg() const {
    if (options.format == HEDDLE_FORMAT_SVG)
      throw UsageError{"only intrinsics and layouts can be drawn as SVG"};
  }

  void refuseLayoutFlags(std::string_view kind) const {
    refuseSvg();
    for (const char *flag : {"--operand", "--lane", "--element", "--col-major", "--to", "--in"})
      if (question.flags.contains(flag))
        throw UsageError{concat(flag, " goes with an intrinsic or a layout, but '", question.topic,
                                "' is ", kind)};
  }

  /// It starts with a shape, or with an intrinsic and one more word.
  bool looksLikeLayout() const {
    std::string start(trim(std::string_view(question.topic).substr(0, question.topic.find('|'))));
    const heddle_intrinsic *ignored = nullptr;
    return start.empty() || std::isdigit(uint8_t(start[0])) ||
           isKnown(heddle_intrinsic_find(start.substr(0, start.find_last_of(". ")).c_str(), target,
                                         &ignored));
  }

  Layout parse(const std::string &expression) const {
    Layout layout;
    check(isType(expression)
              ? heddle_layout_of_type(question.session(), expression.c_str(), layout.out())
              : heddle_layout_parse(expression.c_str(), target, layout.out()));
    return layout;
  }

  std::string aboutCode(const char *code, const char *meaning) const {
    refuseLayoutFlags("a diagnostic code");
    if (wantsJson())
      return dump({{"kind", "code"}, {"name", code}, {"explanation", meaning}}) + "\n";
    return concat("[", code, "] ", meaning, "\n");
  }

  std::string aboutSchedules() const {
    refuseLayoutFlags("a program");
    Text text;
    if (question.topic.starts_with('@')) {
      check(heddle_iree_explain_schedules(question.module(), question.topic.c_str() + 1, &options,
                                          text.out()));
      return toString(text);
    }
    Source source = readSource(question.topic);
    Module module;
    check(heddle_module_parse(question.session(), source.text.data(), source.text.size(),
                              source.name.c_str(), module.out()));
    check(heddle_iree_explain_schedules(module, nullptr, &options, text.out()));
    return toString(text);
  }

  /// One of IREE's enums, or a case that has a meaning to give.
  std::optional<std::string> aboutEnum() const {
    std::string wanted = toLower(question.topic);
    const char *summary = nullptr, *meaning = nullptr;
    for (size_t i = 0; const char *name = heddle_iree_enum_get(i, &summary); ++i) {
      Json cases = Json::array();
      std::string lines;
      int64_t value = 0;
      for (size_t j = 0; const char *each = heddle_iree_enum_case(name, j, &value, &meaning); ++j) {
        if (wanted != toLower(name) && (question.topic != each || !*meaning))
          continue;
        cases.push_back({{"name", each}, {"value", value}, {"meaning", meaning}});
        lines += concat("- ", each, " = ", value, *meaning ? ": " : "", meaning, "\n");
      }
      if (cases.empty())
        continue;
      refuseLayoutFlags("an enum");
      return wantsJson() ? dump({{"kind", "enum"}, {"name", name}, {"cases", cases}}) + "\n"
                         : concat(name, ": ", summary, "\n\n", lines);
    }
    return std::nullopt;
  }

  /// `ofIntrinsics` is what the catalogue said of the name.
  std::string aboutIr(const std::string &ofIntrinsics) const {
    Owned<heddle_items, heddle_items_destroy> items;
    auto markup =
        options.format == HEDDLE_FORMAT_TEXT ? HEDDLE_MARKUP_PLAIN : HEDDLE_MARKUP_MARKDOWN;
    if (std::string ofIr;
        !isKnown(heddle_reference_find(question.topic.c_str(), markup, items.out()), &ofIr)) {
      std::string hint = didYouMean(question.topic, catalogueTopics());
      for (const std::string &complaint : {ofIr, ofIntrinsics})
        if (size_t at = complaint.find("; did you mean"); hint.empty() && at != complaint.npos)
          hint = complaint.substr(at);
      throw Failure("unknown-name", concat("nothing is named '", question.topic, "'",
                                           hint.empty() ? "; `heddle list` shows what is" : hint));
    }
    refuseLayoutFlags("part of MLIR");
    Json entries = Json::array();
    std::vector<std::string> pages;
    for (size_t i = 0; const heddle_item *item = heddle_items_get(items, i); ++i) {
      entries.push_back({{"name", item->label},
                         {"summary", item->detail},
                         {"documentation", item->documentation}});
      pages.emplace_back(trim(item->documentation));
    }
    return (wantsJson()
                ? dump({{"kind", "reference"}, {"name", question.topic}, {"entries", entries}})
                : join(pages, "\n\n")) +
           "\n";
  }

  std::string aboutConversion(const heddle_layout *from, const heddle_layout *to) const {
    refuseSvg();
    heddle_conversion conversion{};
    check(heddle_layout_conversion(from, to, &conversion));
    constexpr const char *kNames[] = {"free", "within-subgroup", "through-shared-memory"};
    constexpr const char *kSentences[] = {
        "The conversion is free: every lane only renames its registers.",
        "The conversion stays within a subgroup: it needs shuffles or selects, and no memory.",
        "The conversion goes through shared memory: elements move between subgroups."};
    bool isEqual = heddle_layout_equal(from, to);
    if (wantsJson())
      return dump(
                 {{"kind", "conversion"}, {"conversion", kNames[conversion]}, {"equal", isEqual}}) +
             "\n";
    return concat(
        isEqual ? "The conversion is free: the layouts are equal." : kSentences[conversion], "\n");
  }

  int elementBits(const heddle_layout *fragment) const {
    std::vector<int64_t> given = numbersIn(question, "--bits");
    if (given.empty() && heddle_layout_element_bits(fragment))
      return heddle_layout_element_bits(fragment);
    if (given.size() != 1 || given[0] < 1 || given[0] > 128)
      throw UsageError{"--in needs the width of an element, from 1 to 128, as in --bits 16"};
    return given[0];
  }

  std::string aboutBanks(const heddle_layout *fragment, const heddle_layout *shared) const {
    refuseSvg();
    int bits = elementBits(fragment);
    heddle_bank_conflicts found{.size = sizeof found};
    check(heddle_layout_bank_conflicts(fragment, shared, bits, target, &found));
    Layout swizzled, padded;
    if (found.ways > 1)
      check(heddle_layout_remove_conflicts(&fragment, 1, shared, bits, target, swizzled.out(),
                                           padded.out()));
    if (wantsJson()) {
      auto textOf = [](const heddle_layout *cure) {
        return cure ? Json(heddle_layout_text(cure)) : Json();
      };
      return dump({{"kind", "bank-conflicts"},
                   {"access_bits", found.access_bits},
                   {"ways", found.ways},
                   {"passes", found.passes},
                   {"ideal_passes", found.ideal_passes},
                   {"swizzled", textOf(swizzled)},
                   {"padded", textOf(padded)}}) +
             "\n";
    }
    std::string accesses = concat("Lanes move ", found.access_bits, " bits at a time, ");
    if (found.ways == 1)
      return concat(accesses, "with no bank conflict.\n");
    std::string text = concat(accesses, "with ", found.ways, "-way bank conflicts: ", found.passes,
                              " passes where ", found.ideal_passes, " would do.\n");
    if (swizzled)
      text += concat("A swizzle removes it: ", heddle_layout_text(swizzled), "\n");
    if (padded)
      text += concat("Padding removes it:   ", heddle_layout_text(padded), "\n");
    return swizzled || padded ? text : text + "No swizzle or padding of the rows removes it.\n";
  }

  const Question &question;
  const heddle_target *target;
  std::string path, operand;
  std::vector<int64_t> lane, element;
  heddle_explain_options options{};
};

} // namespace

const std::vector<Flag> &questionFlags() {
  static const std::vector<Flag> flags{
      {"--operand", "NAME", "show only A, B or C"},
      {"--lane", "N", "what does this lane hold?"},
      {"--element", "ROW,COLUMN", "who holds this element? Of C, unless --operand says otherwise"},
      {"--col-major", nullptr, "show IREE's col_major form"},
      {"--to", "LAYOUT", "what does converting to this layout cost?"},
      {"--in", "LAYOUT", "which bank conflicts are there in this shared layout, such as 64x64?"},
      {"--bits", "N", "the width of an element, for --in"},
      {"--format", "FORMAT", "text, markdown, json or svg; by default as OUT's extension says"},
      {"-o", "OUT", "where to write; by default standard output"},
  };
  return flags;
}

void explain(const Question &question) {
  Answer answer(question);
  answer.deliver(answer.aboutTopic());
}

void explainLayout(const Question &question) {
  Answer answer(question);
  const heddle_intrinsic *ignored = nullptr;
  bool isIntrinsic = isKnown(heddle_intrinsic_find(question.topic.c_str(), nullptr, &ignored));
  answer.deliver(isIntrinsic ? answer.aboutTopic() : answer.aboutLayout(question.topic));
}

std::vector<std::string> catalogueTopics() {
  std::vector<std::string> names = targetNames();
  for (size_t i = 0; const char *code = heddle_code_get(i, nullptr); ++i)
    names.emplace_back(code);
  for (size_t i = 0; const char *name = heddle_iree_enum_get(i, nullptr); ++i) {
    names.emplace_back(name);
    const char *meaning = nullptr;
    for (size_t j = 0; const char *each = heddle_iree_enum_case(name, j, nullptr, &meaning); ++j)
      if (*meaning && !std::string_view(name).ends_with("Intrinsic"))
        names.emplace_back(each);
  }
  for (size_t i = 0; const heddle_intrinsic *intrinsic = heddle_intrinsic_get(i); ++i)
    names.emplace_back(infoOf(intrinsic).name);
  return names;
}

std::vector<std::string> targetNames() {
  std::vector<std::string> names;
  for (size_t i = 0; const heddle_target *target = heddle_target_get(i); ++i) {
    names.emplace_back(infoOf(target).name);
    for (size_t j = 0; const char *product = heddle_target_product(target, j, nullptr); ++j)
      names.emplace_back(product);
  }
  return names;
}

const heddle_target *targetNamed(const std::string &name) {
  const heddle_target *target = nullptr;
  if (std::string complaint;
      !name.empty() && !isKnown(heddle_target_find(name.c_str(), &target), &complaint))
    throw UsageError{complaint};
  return target;
}

heddle_target_info infoOf(const heddle_target *target) {
  heddle_target_info info{.size = sizeof info};
  check(heddle_target_describe(target, &info));
  return info;
}

heddle_intrinsic_info infoOf(const heddle_intrinsic *intrinsic) {
  heddle_intrinsic_info info{.size = sizeof info};
  check(heddle_intrinsic_describe(intrinsic, &info));
  return info;
}

} // namespace repl
