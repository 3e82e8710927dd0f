// A case for each instruction of the catalogue. The numbers are small, so sums are exact in any
// order.
#include "selftest/Case.h"
#include "support/Strings.h"

#include <map>

namespace repl {
namespace {

// clang-format off
constexpr char kMma[] = {
#embed "mma.mlir.in"
, 0};
constexpr char kTcgen05[] = {
#embed "tcgen05.mlir.in"
, 0};
// clang-format on

using Words = std::map<std::string, std::string>;

/// Replaces each `$NAME` in capitals.
std::string filledIn(std::string text, const Words &words) {
  for (size_t at; (at = text.find('$')) != std::string::npos;) {
    size_t end = text.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ_", at + 1);
    auto word = words.find(text.substr(at + 1, end - at - 1));
    text.replace(at, end - at, word == words.end() ? "" : word->second);
  }
  return text;
}

struct Instruction : heddle_intrinsic_info {
  explicit Instruction(const heddle_intrinsic *handle)
      : heddle_intrinsic_info{sizeof(heddle_intrinsic_info)}, handle(handle) {
    check(heddle_intrinsic_describe(handle, this));
    for (size_t index = 0; index < operand_count; ++index) {
      heddle_operand_info operand{sizeof operand};
      check(heddle_intrinsic_describe_operand(handle, index, /*col_major=*/0, &operand));
      types.emplace_back(operand.type);
      lengths.push_back(operand.vector_length);
    }
  }
  bool mentions(std::string_view word) const {
    return std::string_view(mnemonic).find(word) != std::string::npos;
  }

  const heddle_intrinsic *handle;
  std::vector<std::string> types;
  std::vector<int64_t> lengths;
};

Case throughTileMma(const Instruction &mma) {
  Case made{mma.family, mma.name};
  bool hasScales = mma.types.size() > 3;
  int packing =
      hasScales && mma.k > 32 && mma.types[0] == "f4E2M1FN" && mma.types[1] == mma.types[0] ? 2 : 1;
  std::vector<std::string> types = mma.types;
  for (std::string &type : std::span(types).first(2)) {
    type = packing > 1 ? "i8" : type == "tf32" ? "f32" : type;
    if (type.starts_with("f4E") || type.starts_with("f6E") || type.ends_with("i4"))
      return made;
  }
  // wgmma wants rows of 32 bytes, which all its instructions have.
  int k = mma.k / packing, scales = hasScales ? mma.k / (mma.types[3] == "f8E4M3FN" ? 16 : 32) : 1;
  std::string factor = hasScales ? types[3] : "f32";
  made.program = filledIn(
      kMma,
      {{"M", concat(mma.m)},
       {"N", concat(mma.n)},
       {"K", concat(k)},
       {"S", concat(scales)},
       {"A", types[0]},
       {"B", types[1]},
       {"C", types[2]},
       {"FACTOR", factor},
       {"THREADS", concat(mma.subgroups * mma.subgroup_size)},
       {"INSTRUCTION", mma.name},
       {"WITH_SCALES", hasScales ? "scaled by %sa, %sb" : ""},
       {"TYPES_OF_SCALES", hasScales ? concat(", tensor<", mma.m, "x", scales, "x", factor,
                                              ">, tensor<", mma.n, "x", scales, "x", factor, ">")
                                     : ""}});
  auto random = [](int rows, int columns, const std::string &type, int low, int high) {
    return concat("cast(randint(", rows, "x", columns, "xi32, ", type[0] == 'u' ? 0 : low, ", ",
                  high, "), ", type, ")");
  };
  int limit = packing > 1 ? 128 : 3;
  made.inputs = join(
      std::vector{random(mma.m, k, types[0], -limit, limit),
                  random(mma.n, k, types[1], -limit, limit), random(mma.m, mma.n, types[2], -3, 3),
                  random(mma.m, scales, factor, 1, 3), random(mma.n, scales, factor, 1, 3)},
      ", ");
  return made;
}

/// The bits of a word to keep and to set, for numbers near 1 with few digits.
std::string masksFor(const std::string &type, bool inBytes = false) {
  static const std::map<std::string, std::pair<uint32_t, uint32_t>> kMasks{
      {"f16", {0x8700'8700, 0x3800'3800}},    {"bf16", {0x80E0'80E0, 0x3F00'3F00}},
      {"tf32", {0x80E0'0000, 0x3F00'0000}},   {"f8E4M3FN", {0x8E8E'8E8E, 0x3030'3030}},
      {"f8E5M2", {0x8787'8787, 0x3838'3838}}, {"f8E8M0FNU", {0x0101'0101, 0x7E7E'7E7E}},
      {"ue4m3", {0x0E0E'0E0E, 0x3030'3030}}};
  uint32_t all = inBytes && type.starts_with("f4")   ? 0x3C3C'3C3C
                 : inBytes && type.starts_with("f6") ? 0x3F3F'3F3F
                                                     : ~0u;
  auto [keep, set] = kMasks.contains(type) ? kMasks.at(type) : std::pair(all, 0u);
  return concat(int32_t(keep), ", ", int32_t(set));
}

Case onTensorMemory(const Instruction &instruction, Words words, const std::string &arguments) {
  int blocks = instruction.mentions("cta_group::2") ? 2 : 1;
  words.insert({{"BLOCKS", concat(blocks)},
                {"GROUP", concat("#nvvm.cta_group<cta_", blocks, ">")},
                {"RECEIVERS", concat((1 << blocks) - 1)},
                {"TYPE", "f32"}});
  return {.group = instruction.family,
          .name = instruction.name,
          .program = filledIn(kTcgen05, words),
          .inputs = concat("randint(2x4096xi32, -2147483648, 2147483647), ", arguments)};
}

Case tcgen05Mma(const Instruction &mma, bool readsTensorMemory) {
  heddle_explain_options options{
      .size = sizeof options, .format = HEDDLE_FORMAT_JSON, .operand = "A"};
  Text facts;
  check(heddle_intrinsic_explain(mma.handle, &options, facts.out()));
  std::string_view mnemonic = mma.mnemonic;
  mnemonic.remove_prefix(mnemonic.find("kind::") + 6);
  std::string_view kind = mnemonic.substr(0, mnemonic.find('.'));
  std::string operands =
      concat(" %d, %a_in_", readsTensorMemory ? "tmem" : "smem", ", %b, %idesc, %false");
  std::string types = concat("!tmem, ", readsTensorMemory ? "!tmem" : "i64", ", i64, i32, i1");
  bool hasScales = mma.types.size() > 3;
  std::string issue =
      hasScales
          ? concat("nvvm.tcgen05.mma.block_scale", operands,
                   ", %scales_a, %scales_b {ctaGroup = $GROUP, kind = #nvvm.block_scale_kind<",
                   kind, ">, blockScale = #nvvm.tcgen05_mma_block_scale<",
                   mnemonic.substr(mnemonic.rfind('.') + 1), ">} : (", types, ", !tmem, !tmem)")
          : concat("nvvm.tcgen05.mma", operands,
                   " {ctaGroup = $GROUP, kind = #nvvm.tcgen05_mma_kind<", kind, ">} : (", types,
                   ")");
  bool hasHalfBlocks = mma.mentions("cta_group::2") && mma.m == 128;
  Case made = onTensorMemory(
      mma, {{"BY_ONE", issue}, {"TYPE", mma.types[2]}},
      concat("[", masksFor(mma.types[0]), ", ", masksFor(mma.types[1]), ", ",
             masksFor(mma.types[0], mma.k == 32), ", ",
             masksFor(hasScales && mma.types[3] == "f8E4M3FN" ? "ue4m3" : "f8E8M0FNU"), "], ",
             toJson(facts).at("descriptor").get<int32_t>(), ", ", hasHalfBlocks ? 64 : 128));
  made.name += readsTensorMemory ? ", A in tensor memory" : "";
  // A sum of fp6 has more digits than an f16.
  made.tolerance = Tolerance{.relative = mma.types[2] == "f16" ? 1. / 512 : 0};
  return made;
}

/// Moves cells in this shape one way, and in the plainest the other way.
Case tcgen05Move(const Instruction &move) {
  std::string_view mnemonic = move.mnemonic;
  mnemonic.remove_prefix(mnemonic.find("aligned.") + 8);
  std::string own =
      concat(move.mentions("32bx2") ? ", %second" : "", " {shape = #nvvm.tcgen05_ldst_shape<shape_",
             mnemonic.substr(0, mnemonic.find('.')), ">}");
  std::string plain = " {shape = #nvvm.tcgen05_ldst_shape<shape_32x32b>}";
  std::string type =
      move.lengths[0] > 1 ? concat(" : vector<", move.lengths[0], "xi32>\n") : " : i32\n";
  bool loads = move.mentions("tcgen05.ld");
  return onTensorMemory(
      move,
      {{"BY_ALL", concat("%second = arith.constant ", move.n / 2,
                         " : i64\n%moved = nvvm.tcgen05.ld %own", loads ? own : plain, type,
                         "nvvm.tcgen05.wait #nvvm.tcgen05_wait<load>\nnvvm.tcgen05.st %own, %moved",
                         loads ? plain : own, type)}},
      "zeros(8xi32), 0, 128");
}

} // namespace

std::vector<Case> instructionCases(const heddle_target *target) {
  std::vector<Case> cases;
  for (size_t index = 0; const heddle_intrinsic *handle = heddle_intrinsic_get(index); ++index) {
    if (!heddle_intrinsic_runs_on(handle, target))
      continue;
    Instruction instruction(handle);
    std::string_view family = instruction.family;
    if (family == "tcgen05.mma")
      cases.insert(cases.end(), {tcgen05Mma(instruction, false), tcgen05Mma(instruction, true)});
    else if (family.starts_with("tcgen05"))
      cases.push_back(tcgen05Move(instruction));
    else if (!instruction.k || family == "NV_WMMA")
      cases.push_back({instruction.family, instruction.name});
    // The widths of a wgmma only repeat its columns.
    else if (family != "wgmma" || instruction.n == 8 || instruction.n == 256)
      cases.push_back(throughTileMma(instruction));
  }
  return cases;
}

} // namespace repl
