// What Blackwell adds: tcgen05 on sm_100a and sm_103a, and the block-scaled mma.sync of sm_120a.
#include "hardware/IntrinsicTables.h"

#include "strings/Text.h"

#include <algorithm>
#include <charconv>
#include <map>
#include <mutex>

namespace heddle {
namespace {

using enum ElementType;

constexpr int kWidest = 256, kLanes = 128, kQuarter = 32;

struct KindRow {
  PtxKind kind;
  int k;
  InputTypes inputs;
  std::vector<ElementType> accumulators{F32};
  /// What a name has for the scales, their type, and the elements that share one.
  const char *format = nullptr;
  ElementType scale = F8E8M0FNU;
  int scaleBlock = kScaleBlock;
};

std::vector<KindRow> kindRows() {
  InputTypes small;
  constexpr std::array kSmall{F8E4M3FN, F8E5M2, F6E2M3FN, F6E3M2FN, F4E2M1FN};
  for (ElementType a : kSmall)
    for (ElementType b : kSmall)
      small.emplace_back(a, b);
  return {{PtxKind::F16, 16, both(F16), {F32, F16}},
          {PtxKind::F16, 16, both(BF16)},
          {PtxKind::Tf32, 8, both(TF32)},
          {PtxKind::I8, 32, mixed(I8, U8), {I32}},
          {PtxKind::F8F6F4, 32, small, {F32, F16}},
          {PtxKind::Mxf8f6f4, 32, small, {F32}, "_MX"},
          {PtxKind::Mxf4, 64, both(F4E2M1FN), {F32}, "_MX"},
          {PtxKind::Mxf4Nvf4, 64, both(F4E2M1FN), {F32}, "_MX16", F8E8M0FNU, 16},
          {PtxKind::Mxf4Nvf4, 64, both(F4E2M1FN), {F32}, "_NV", F8E4M3FN, 16}};
}

std::vector<const Target *> targetsWithTcgen05() {
  std::vector<const Target *> targets;
  for (const Target &target : allTargets())
    if (target.features.tcgen05)
      targets.push_back(&target);
  return targets;
}

void padToBytes(Intrinsic &entry) {
  for (int side : {0, 1})
    entry.operands[side].takesByte = entry.k == 32 && bitWidth(entry.operands[side].type) < 8;
}

/// The layouts that depend on n.
void layOutColumns(Intrinsic &entry) {
  entry.operands[2].layout = accumulatorInTensorMemory(entry.m, entry.n, entry.blocks);
  if (entry.hasScales())
    entry.operands[4].layout = scalesInTensorMemory((entry.n + kQuarter - 1) / kQuarter * kQuarter,
                                                    entry.k / entry.scaleBlock())
                                   .replicate(Axis::Warp, entry.blocks)
                                   .transposed();
}

Intrinsic makeTcgen05Mma(const KindRow &row, const MmaSignature &signature, int blocks) {
  Intrinsic entry = makeProduct(
      Family::Tcgen05Mma,
      concat("NV_TCGEN05", blocks > 1 ? "_PAIR" : "", row.format ? row.format : ""), signature);
  entry.mnemonic = concat("tcgen05.mma.cta_group::", blocks, ".kind::", kindName(row.kind),
                          row.format ? concat(".block_scale.block", row.scaleBlock) : "");
  entry.subgroups = 0;
  entry.blocks = blocks;
  entry.kind = row.kind;
  entry.targets = targetsWithTcgen05();
  if (row.kind == PtxKind::I8)
    entry.targets = {&findTarget("sm_100a")};
  padToBytes(entry);
  int rows = entry.m / blocks;
  LayoutParts ofA = accumulatorInTensorMemory(entry.m, entry.k, blocks).parts();
  // A pair with 64 rows in each block has them twice.
  if (blocks > 1 && rows < kLanes) {
    ofA.registers = {{entry.k, 1, 1}};
    ofA.lanes.back() = Digit::copies(2);
  }
  entry.operands[0].layout = Layout(ofA);
  if (row.format) {
    entry.operands.push_back(
        {"A_scale", row.scale,
         scalesInTensorMemory(rows, entry.k / row.scaleBlock).repeat(Axis::Warp, 0, blocks)});
    entry.operands.push_back({"B_scale", row.scale});
  }
  layOutColumns(entry);
  entry.note = concat(
      "One thread issues it. C is in tensor memory, B in shared memory, and A in either. N may be "
      "any multiple of ",
      8 * blocks,
      " up to 256. Columns count elements here: each of C takes a cell of "
      "32 bits, and those of A",
      row.format ? " and of the scales" : "", " are packed into cells.");
  return entry;
}

void addTcgen05Mmas(std::vector<Intrinsic> &catalogue) {
  for (const KindRow &row : kindRows())
    for (auto [m, blocks] : {std::pair{128, 1}, {64, 1}, {256, 2}, {128, 2}})
      for (ElementType c : row.accumulators)
        for (auto [a, b] : row.inputs)
          if (!row.format || m == kLanes * blocks)
            catalogue.push_back(makeTcgen05Mma(row, {m, kWidest, row.k, a, b, c}, blocks));
}

/// With selectors of zero.
Intrinsic makeScaledMmaSync(const KindRow &row, ElementType a, ElementType b) {
  Intrinsic entry = makeProduct(Family::ScaledMmaSync, concat("NV_MMA_SYNC", row.format),
                                {16, 8, row.k, a, b, F32});
  int count = row.k / row.scaleBlock, run = row.k / 8;
  entry.mnemonic = concat("mma.sync.aligned.m16n8k", row.k, ".row.col.kind::", kindName(row.kind),
                          ".block_scale.scale_vec::", count, "X.f32.", ptxName(a), ".", ptxName(b),
                          ".f32.", row.scale == F8E4M3FN ? "ue4m3" : "ue8m0");
  entry.kind = row.kind;
  entry.targets = {&findTarget("sm_120a")};
  padToBytes(entry);
  entry.operands[0].layout = nvidiaFragment(16, row.k, run);
  entry.operands[1].layout = nvidiaFragment(8, row.k, run).transposed();
  entry.operands[2].layout = nvidiaFragment(16, 8, 2);
  entry.operands.push_back({"A_scale", row.scale,
                            Layout({.shape = {16, count},
                                    .registers = {{count, 1, 1}},
                                    .lanes = {{2, 0, 8}, Digit::copies(2), {8, 0, 1}}})});
  entry.operands.push_back({"B_scale", row.scale,
                            Layout({.shape = {count, 8},
                                    .registers = {{count, 0, 1}},
                                    .lanes = {Digit::copies(4), {8, 1, 1}}})});
  entry.note = "Of the lanes that hold copies of a scale, the instruction reads only the one that "
               "its thread selector names.";
  return entry;
}

struct MoveRow {
  const char *shape;
  /// Of `.x1`: rows are lanes of tensor memory, and columns are its cells.
  LayoutParts brick;
};

/// `count` bricks side by side. The second half of 16x32bx2 is shown right after the first.
Layout cellsMoved(const MoveRow &row, int count) {
  if (std::string_view(row.shape) != "16x32bx2")
    return Layout(row.brick).repeat(Axis::Register, 1, count);
  return Layout(row.brick).repeat(Axis::Register, 1, count).repeat(Axis::Lane, 1, 2);
}

void addTcgen05Moves(std::vector<Intrinsic> &catalogue) {
  const MoveRow rows[] = {
      {"32x32b", {.shape = {32, 1}, .lanes = {{32, 0, 1}}}},
      {"16x64b", {.shape = {16, 2}, .lanes = {{2, 0, 8}, {2, 1, 1}, {8, 0, 1}}}},
      {"16x128b", nvidiaFragment(16, 4, 1).parts()},
      {"16x256b", nvidiaFragment(16, 8, 2).parts()},
      {"16x32bx2", {.shape = {16, 1}, .lanes = {{16, 0, 1}}}}};
  for (Family family : {Family::Tcgen05Ld, Family::Tcgen05St})
    for (const MoveRow &row : rows)
      for (int count = 1; cellsMoved(row, count).size(Axis::Register) <= 128; count *= 2) {
        Layout cells = cellsMoved(row, count);
        catalogue.push_back(
            {.name = concat(family == Family::Tcgen05Ld ? "NV_TCGEN05_LD_" : "NV_TCGEN05_ST_",
                            row.shape, "_X", count),
             .family = family,
             .mnemonic =
                 concat(familyName(family), ".sync.aligned.", row.shape, ".x", count, ".b32"),
             .m = int(cells.shape()[0]),
             .n = int(cells.shape()[1]),
             .operands = {{"D", I32, cells}},
             .targets = targetsWithTcgen05(),
             .note = "Rows are lanes of tensor memory, and columns its cells, from the address on. "
                     "A warp reaches only the 32 lanes from 32 * (warp % 4)."});
      }
}

} // namespace

Layout accumulatorInTensorMemory(int m, int n, int blocks, bool fillsLanes) {
  int rows = m / blocks, parts = blocks > 1 || fillsLanes ? kLanes / rows : 1;
  return Layout({.shape = {m, n},
                 .registers = {{n / parts, 1, 1}},
                 .lanes = {{rows, 0, 1}, {parts, 1, n / parts}},
                 .warps = {{blocks, 0, rows}},
                 .padding = {16, rows * parts < kLanes ? 16 : 0},
                 .inTensorMemory = true});
}

Layout scalesInTensorMemory(int rows, int count) {
  int inCell = std::min(count, 4);
  return Layout({.shape = {rows, count},
                 .registers = {{inCell, 1, 1},
                               Digit::copies(4 / inCell),
                               {rows / kQuarter, 0, kQuarter},
                               {count / inCell, 1, inCell}},
                 .lanes = {{kQuarter, 0, 1}, Digit::copies(4)},
                 .inTensorMemory = true});
}

const Intrinsic *withWidth(const Intrinsic &listed, int n) {
  if (n < 1 || n > kWidest || n % (8 * listed.blocks))
    return nullptr;
  if (n == listed.n)
    return &listed;
  std::string name = listed.name, width = concat("x", listed.n, "x");
  name.replace(name.find(width), width.size(), concat("x", n, "x"));
  static std::mutex mutex;
  static auto &made = *new std::map<std::string, Intrinsic>;
  std::lock_guard lock(mutex);
  auto [entry, isNew] = made.try_emplace(name, listed);
  if (isNew) {
    entry->second.name = name;
    entry->second.n = n;
    layOutColumns(entry->second);
  }
  return &entry->second;
}

const Intrinsic *narrowerTcgen05Named(std::string_view name) {
  size_t first = name.find('x') + 1;
  int n = 0;
  const char *rest = std::from_chars(name.data() + first, name.data() + name.size(), n).ptr;
  std::string widest = concat(name.substr(0, first), kWidest, name.substr(rest - name.data()));
  auto listed = std::ranges::find(allIntrinsics(), widest, &Intrinsic::name);
  const Intrinsic *found = listed != allIntrinsics().end() && listed->family == Family::Tcgen05Mma
                               ? withWidth(*listed, n)
                               : nullptr;
  return found && found->name == name ? found : nullptr;
}

void addBlackwellIntrinsics(std::vector<Intrinsic> &catalogue) {
  size_t first = catalogue.size();
  addTcgen05Mmas(catalogue);
  addTcgen05Moves(catalogue);
  for (const KindRow &row : kindRows())
    for (auto [a, b] : row.inputs)
      if (row.format && std::string_view(row.format) != "_MX16")
        catalogue.push_back(makeScaledMmaSync(row, a, b));
  // By tests/peers/test_cutlass.py.
  for (Intrinsic &entry : std::span(catalogue).subspan(first))
    entry.evidence = Evidence::Cutlass;
}

} // namespace heddle
