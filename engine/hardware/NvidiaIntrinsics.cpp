// NVIDIA's matrix instructions. Every fragment is made of one brick: 8 rows of four 32-bit words,
// with lane 4 * row + word holding one word.
#include "hardware/IntrinsicTables.h"

#include "strings/Text.h"

#include <algorithm>
#include <utility>

namespace heddle {
namespace {

using enum ElementType;

struct MmaSyncRow {
  int m;
  std::vector<int> depths;
  InputTypes inputs;
  std::vector<ElementType> accumulators;
  int sinceGeneration;
};

std::vector<MmaSyncRow> mmaSyncRows() {
  return {
      {16, {8}, both(F16), {F32, F16}, 75},
      {16, {16}, both(F16), {F32, F16}, 80},
      {16, {8, 16}, both(BF16), {F32}, 80},
      {16, {4, 8}, both(TF32), {F32}, 80},
      {8, {4}, both(F64), {F64}, 80},
      {16, {4, 8, 16}, both(F64), {F64}, 90},
      {8, {16}, mixed(I8, U8), {I32}, 75},
      {16, {16, 32}, mixed(I8, U8), {I32}, 80},
      {8, {32}, mixed(I4, U4), {I32}, 75},
      {16, {32, 64}, mixed(I4, U4), {I32}, 80},
      {16, {16, 32}, mixed(F8E4M3FN, F8E5M2), {F32, F16}, 89},
  };
}

std::vector<const Target *> targetsSince(int generation) {
  std::vector<const Target *> targets;
  for (const Target &target : allTargets())
    if (target.isNvidia() && target.generation >= generation)
      targets.push_back(&target);
  return targets;
}

std::string ptxShape(const Intrinsic &entry) {
  return "m" + std::to_string(entry.m) + "n" + std::to_string(entry.n) + "k" +
         std::to_string(entry.k);
}

/// The types of D, A and B.
std::string ptxTypes(const Intrinsic &entry) {
  return ptxName(entry.c().type) + "." + ptxName(entry.a().type) + "." + ptxName(entry.b().type);
}

/// Bricks with `run` elements to a lane, going down the rows first.
NestedLayout bricks(int rows, int columns, int run) {
  return {{rows / 8, columns / (4 * run)}, {8, 4}, {4, 1}, {1, run}};
}

int elementsPerWord(ElementType type) { return std::max(32 / bitWidth(type), 1); }

Intrinsic makeMmaSync(const MmaSignature &signature, int sinceGeneration) {
  const auto &[m, n, k, a, b, c] = signature;
  Intrinsic entry = makeProduct(Family::MmaSync, "NV_MMA_SYNC", signature);
  entry.mnemonic =
      "mma.sync.aligned." + ptxShape(entry) + ".row.col." + ptxTypes(entry) + "." + ptxName(c);
  entry.targets = targetsSince(sinceGeneration);
  int run = elementsPerWord(a);
  entry.operands[0].layout = nvidiaFragment(m, k, run);
  entry.operands[0].nested = bricks(m, k, run);
  entry.operands[1].layout = nvidiaFragment(n, k, run).transposed();
  entry.operands[1].nested = bricks(n, k, run).transposed();
  entry.operands[2].layout = nvidiaFragment(m, n, 2);
  entry.operands[2].nested = bricks(m, n, 2);
  if (m > 8 && k > 4 * run)
    entry.note = "A's registers are in the instruction's order, down the rows first. IREE's outer "
                 "and element lists go along k first, and it reorders them before issuing.";
  return entry;
}

void addMmaSync(std::vector<Intrinsic> &catalogue) {
  for (const MmaSyncRow &row : mmaSyncRows())
    for (int k : row.depths)
      for (ElementType c : row.accumulators)
        for (auto [a, b] : row.inputs)
          catalogue.push_back(makeMmaSync({row.m, 8, k, a, b, c}, row.sinceGeneration));
}

void addWmma(std::vector<Intrinsic> &catalogue) {
  int value = 0x2020;
  for (ElementType c : {F32, F16}) {
    Intrinsic entry = makeProduct(Family::NvWmma, "NV_WMMA", {16, 16, 16, F16, F16, c});
    entry.mnemonic =
        concat("wmma.mma.sync.aligned.row.row.m16n16k16.", ptxName(c), ".", ptxName(c));
    entry.ireeValue = value++;
    entry.targets = targetsSince(75);
    entry.note = "The layout is officially opaque: NVIDIA does not say which lane holds which "
                 "element, and may change it. Use mma.sync where that matters.";
    catalogue.push_back(std::move(entry));
  }
}

void addWgmma(std::vector<Intrinsic> &catalogue, ElementType a, ElementType b, ElementType c) {
  int run = elementsPerWord(a), k = 8 * run;
  Layout layoutOfA = nvidiaFragment(16, k, run).repeat(Axis::Warp, 0, 4);
  Layout columnOfC = nvidiaFragment(16, 8, 2).repeat(Axis::Warp, 0, 4);
  const Target *hopper = &findTarget("sm_90a");
  for (int n = 8; n <= 256; n += isFloat(a) || n < 32 ? 8 : 16) {
    Intrinsic entry = makeProduct(Family::Wgmma, "NV_WGMMA", {64, n, k, a, b, c});
    entry.mnemonic = "wgmma.mma_async.sync.aligned." + ptxShape(entry) + "." + ptxTypes(entry);
    entry.subgroups = 4;
    entry.targets = {hopper};
    entry.operands[0].layout = layoutOfA;
    entry.operands[2].layout = columnOfC.repeat(Axis::Register, 1, n / 8);
    entry.note = "Four warps issue it together. B is always read from shared memory, and A may be.";
    catalogue.push_back(std::move(entry));
  }
}

/// The 8x8 matrices are shown one below the other, as they are addressed.
Intrinsic makeMatrixMove(Family family, int count, bool transposes) {
  bool loads = family == Family::Ldmatrix;
  Layout matrix = transposes ? nvidiaFragment(8, 8, 2).transposed() : nvidiaFragment(8, 8, 2);
  Layout rows({.shape = {8 * count, 8}, .registers = {{8, 1, 1}}, .lanes = {{8 * count, 0, 1}}});
  return {.name =
              concat(loads ? "NV_LDMATRIX_X" : "NV_STMATRIX_X", count, transposes ? "_TRANS" : ""),
          .family = family,
          .mnemonic = concat(familyName(family), ".sync.aligned.m8n8.x", count,
                             transposes ? ".trans" : "", ".shared.b16"),
          .m = 8 * count,
          .n = 8,
          .operands = {{"D", I16, matrix.repeat(Axis::Register, 0, count)}, {"address", I16, rows}},
          .targets = targetsSince(loads ? 75 : 90),
          .note = "Lane i gives the address of row i, which is 16 contiguous, aligned bytes of "
                  "shared memory. Rows 8j to 8j+7 are matrix j, and belong to 32-bit register j."};
}

} // namespace

std::string ptxName(ElementType type) {
  std::string name = toLower(typeName(type));
  if (type == F8E8M0FNU)
    return "ue8m0";
  if (isFloat(type))
    return bitWidth(type) <= 8 ? name.substr(2, 4) : name;
  return (type == U4 || type == U8 ? "u" : "s") + std::to_string(bitWidth(type));
}

Layout nvidiaFragment(int rows, int columns, int run) {
  return Layout(
             {.shape = {8, 4 * run}, .registers = {{run, 1, 1}}, .lanes = {{4, 1, run}, {8, 0, 1}}})
      .repeat(Axis::Register, 0, rows / 8)
      .repeat(Axis::Register, 1, columns / (4 * run));
}

void addNvidiaIntrinsics(std::vector<Intrinsic> &catalogue) {
  addWmma(catalogue);
  size_t firstWithLayouts = catalogue.size();
  addMmaSync(catalogue);
  for (const InputTypes &inputs : {both(F16), mixed(F8E4M3FN, F8E5M2)})
    for (auto [a, b] : inputs)
      for (ElementType c : {F32, F16})
        addWgmma(catalogue, a, b, c);
  addWgmma(catalogue, BF16, BF16, F32);
  addWgmma(catalogue, TF32, TF32, F32);
  for (auto [a, b] : mixed(I8, U8))
    addWgmma(catalogue, a, b, I32);
  for (Family family : {Family::Ldmatrix, Family::Stmatrix})
    for (bool transposes : {false, true})
      for (int count : {1, 2, 4})
        catalogue.push_back(makeMatrixMove(family, count, transposes));
  // By tests/devices/matrix/test_nvidia.py, on an H100.
  for (Intrinsic &entry : std::span(catalogue).subspan(firstWithLayouts))
    entry.evidence = Evidence::Hardware;
}

} // namespace heddle
