// AMD's matrix instructions. All are square, B is A transposed, and the layouts follow from the
// family and the shape.
#include "hardware/IntrinsicTables.h"

#include "strings/Text.h"

#include <algorithm>
#include <utility>

namespace heddle {
namespace {

using enum ElementType;
using enum Family;

/// One bit an architecture, in the order of `targetsIn`.
enum Chips : uint8_t {
  Cdna1 = 1,
  Cdna2 = 2,
  Cdna3 = 4,
  Cdna4 = 8,
  Rdna3 = 16,
  Rdna4 = 32,
  Gfx1250 = 64
};
constexpr int kFromCdna3 = Cdna3 | Cdna4, kFromCdna2 = Cdna2 | kFromCdna3,
              kAllCdna = Cdna1 | kFromCdna2;
constexpr int kNotInIree = -1;

struct Row {
  Family family;
  int side, k;
  InputTypes inputs;
  ElementType c;
  /// IREE's value for the first pair of inputs. The others follow it.
  int value;
  int chips;
};

std::vector<Row> rows() {
  const InputTypes fnuz = mixed(F8E5M2FNUZ, F8E4M3FNUZ);
  const InputTypes fp8 = mixed(F8E5M2, F8E4M3FN), fp8E4First = mixed(F8E4M3FN, F8E5M2);
  return {
      {Mfma, 16, 4, both(F32), F32, 0x1010, kAllCdna},
      {Mfma, 32, 2, both(F32), F32, kNotInIree, kAllCdna},
      {Mfma, 16, 16, both(F16), F32, 0x1020, kAllCdna},
      {Mfma, 32, 8, both(F16), F32, 0x1021, kAllCdna},
      {Mfma, 16, 16, both(I8), I32, 0x10C0, Cdna1 | Cdna2},
      {Mfma, 32, 8, both(I8), I32, 0x10C1, Cdna1 | Cdna2},
      {Mfma, 16, 8, both(BF16), F32, 0x1120, Cdna1 | Cdna2},
      {Mfma, 32, 4, both(BF16), F32, 0x1121, Cdna1 | Cdna2},
      {Mfma, 16, 4, both(F64), F64, 0x1100, kFromCdna2},
      {Mfma, 16, 16, both(BF16), F32, 0x1220, kFromCdna2},
      {Mfma, 32, 8, both(BF16), F32, 0x1221, kFromCdna2},
      {Mfma, 16, 8, both(TF32), F32, kNotInIree, Cdna3},
      {Mfma, 32, 4, both(TF32), F32, kNotInIree, Cdna3},
      {Mfma, 16, 32, fnuz, F32, 0x1230, Cdna3},
      {Mfma, 32, 16, fnuz, F32, 0x1234, Cdna3},
      {Mfma, 16, 32, both(I8), I32, 0x12C0, kFromCdna3},
      {Mfma, 32, 16, both(I8), I32, 0x12C1, kFromCdna3},
      {Mfma, 16, 32, both(F16), F32, 0x1320, Cdna4},
      {Mfma, 32, 16, both(F16), F32, 0x1321, Cdna4},
      {Mfma, 16, 32, both(BF16), F32, 0x1322, Cdna4},
      {Mfma, 32, 16, both(BF16), F32, 0x1323, Cdna4},
      {Mfma, 16, 32, fp8, F32, 0x1330, Cdna4},
      {Mfma, 32, 16, fp8, F32, 0x1334, Cdna4},
      {Mfma, 16, 128, fp8, F32, 0x1338, Cdna4},
      {Mfma, 32, 64, fp8, F32, 0x133C, Cdna4},
      {Mfma, 16, 64, both(I8), I32, 0x13C0, Cdna4},
      {Mfma, 32, 32, both(I8), I32, 0x13C1, Cdna4},

      {WmmaRdna3, 16, 16, both(F16), F32, 0x1820, Rdna3},
      {WmmaRdna3, 16, 16, both(F16), F16, 0x1821, Rdna3},
      {WmmaRdna3, 16, 16, both(BF16), F32, 0x1822, Rdna3},
      {WmmaRdna3, 16, 16, both(BF16), BF16, 0x1823, Rdna3},
      {WmmaRdna3, 16, 16, both(I8), I32, 0x18C0, Rdna3},
      {WmmaRdna3, 16, 16, both(I4), I32, kNotInIree, Rdna3},

      {WmmaRdna4, 16, 16, both(F16), F32, 0x1920, Rdna4},
      {WmmaRdna4, 16, 16, both(F16), F16, 0x1921, Rdna4},
      {WmmaRdna4, 16, 16, both(BF16), F32, 0x1922, Rdna4},
      {WmmaRdna4, 16, 16, both(BF16), BF16, 0x1923, Rdna4},
      {WmmaRdna4, 16, 16, fp8, F32, 0x1930, Rdna4},
      {WmmaRdna4, 16, 16, both(I8), I32, 0x19C0, Rdna4},
      {WmmaRdna4, 16, 16, both(I4), I32, kNotInIree, Rdna4},
      {WmmaRdna4, 16, 32, both(I4), I32, kNotInIree, Rdna4},

      {WmmaGfx1250, 16, 4, both(F32), F32, 0x1A10, Gfx1250},
      {WmmaGfx1250, 16, 32, both(F16), F32, 0x1A20, Gfx1250},
      {WmmaGfx1250, 16, 32, both(BF16), F32, 0x1A21, Gfx1250},
      {WmmaGfx1250, 16, 32, both(F16), F16, 0x1A22, Gfx1250},
      {WmmaGfx1250, 16, 32, both(BF16), BF16, 0x1A23, Gfx1250},
      {WmmaGfx1250, 16, 64, fp8E4First, F32, 0x1A30, Gfx1250},
      {WmmaGfx1250, 16, 64, fp8E4First, F16, 0x1A34, Gfx1250},
      {WmmaGfx1250, 16, 64, both(I8), I32, 0x1AC0, Gfx1250},
      {WmmaGfx1250, 16, 128, fp8, F32, 0x1A38, Gfx1250},
      {WmmaGfx1250, 16, 128, fp8, F16, 0x1A3C, Gfx1250},

      {VirtualMfma, 16, 32, both(F16), F32, 0, kAllCdna},
      {VirtualMfma, 32, 16, both(F16), F32, 1, kAllCdna},
      {VirtualMfma, 16, 32, both(F8E4M3FNUZ), F32, 2, Cdna3},
      {VirtualMfma, 32, 16, both(F8E4M3FNUZ), F32, 3, Cdna3},
  };
}

std::vector<const Target *> targetsIn(int chips) {
  constexpr std::array kArchitectures = {"CDNA1", "CDNA2", "CDNA3",  "CDNA4",
                                         "RDNA3", "RDNA4", "gfx1250"};
  std::vector<const Target *> targets;
  for (size_t bit = 0; bit < kArchitectures.size(); ++bit)
    for (const Target &target : allTargets())
      if (chips >> bit & 1 && target.architecture == kArchitectures[bit])
        targets.push_back(&target);
  return targets;
}

bool isMfma(Family family) { return family <= ScaledMfma; }
bool isFp8(ElementType type) { return isFloat(type) && bitWidth(type) == 8; }

NestedLayout layoutOfA(const Intrinsic &entry) {
  if (entry.family == WmmaRdna3)
    return {{1, 1}, {16, 1}, {1, 0}, {1, 16}};
  int groups = entry.subgroupSize / entry.m;
  int runs = entry.family == VirtualMfma && isFp8(entry.a().type) ? 2 : 1;
  return {{1, runs}, {entry.m, groups}, {1, entry.m}, {1, entry.k / groups / runs}};
}

NestedLayout layoutOfC(const Intrinsic &entry) {
  int groups = entry.subgroupSize / entry.n;
  int run = entry.family == WmmaRdna3 || entry.c().type == F64 ? 1 : isMfma(entry.family) ? 4 : 8;
  return {{entry.m / groups / run, 1}, {groups, entry.n}, {entry.n, 1}, {run, 1}};
}

void setLayout(IntrinsicOperand &operand, const NestedLayout &nested, int subgroupSize) {
  operand.nested = nested;
  operand.layout = nested.toLayout(subgroupSize);
}

std::string inputsInMnemonic(const Intrinsic &entry) {
  auto fp8Name = [](ElementType type) {
    return type == F8E5M2 || type == F8E5M2FNUZ ? "bf8" : "fp8";
  };
  ElementType a = entry.a().type;
  if (isMfma(entry.family) && isFloat(a) && entry.m * entry.k == 2048)
    return "f8f6f4";
  if (isFp8(a))
    return concat(fp8Name(a), "_", fp8Name(entry.b().type));
  if (!isMfma(entry.family) && !isFloat(a))
    return concat("iu", bitWidth(a));
  return a == TF32 ? "xf32" : typeName(a);
}

std::string mnemonicOf(const Intrinsic &entry, int chips) {
  const char *stem = entry.isScaledMfma()   ? "v_mfma_scale_"
                     : isMfma(entry.family) ? "v_mfma_"
                                            : "v_wmma_";
  int k = entry.family == VirtualMfma && !isFp8(entry.a().type) ? entry.k / 2 : entry.k;
  // The last underscore came with CDNA3.
  return concat(stem, typeName(entry.c().type), "_", entry.m, "x", entry.n, "x", k,
                chips < Cdna3 ? "" : "_", inputsInMnemonic(entry));
}

const char *noteOn(const Intrinsic &entry) {
  if (entry.family == WmmaRdna3)
    return bitWidth(entry.c().type) == 16
               ? "Lanes 16-31 must hold the same A and B as lanes 0-15. C takes 16 slots a lane, "
                 "of which the instruction uses the 8 even ones, or with opsel the odd ones."
               : "Lanes 16-31 must hold the same A and B as lanes 0-15.";
  if (entry.family == WmmaRdna4 && bitWidth(entry.a().type) == 16)
    return "k is numbered as IREE does. AMD's manual exchanges k = 4-7 with k = 8-11, in A and B "
           "alike, so the same products are summed.";
  if (entry.family == VirtualMfma)
    return !isFp8(entry.a().type)
               ? "Two instructions: elements 0-3 of A and B feed the first, and 4-7 the second."
               : "One instruction, with k numbered in two runs of 4, like the rows of C.";
  if (isMfma(entry.family) && entry.m * entry.k == 2048 &&
      (isFp8(entry.a().type) || isFp8(entry.b().type)))
    return entry.isScaledMfma()
               ? "A lane holds its fp8 in two runs of 16 along k. IREE's layout has one run of 32, "
                 "so lanes exchange halves ahead of the instruction."
               : "k is numbered as IREE does. AMD gives a lane two runs of 16, in A and B alike, "
                 "so "
                 "the same products are summed.";
  if (entry.isScaledMfma())
    return "A and B may each be f8E4M3FN, f8E5M2, f6E2M3FN, f6E3M2FN or f4E2M1FN. Each block of 32 "
           "along k has one scale.";
  return "";
}

Intrinsic make(Family family, const MmaSignature &signature, int chips) {
  const char *prefix =
      std::array{"MFMA", "VMFMA", "MFMA_SCALE", "WMMAR3", "WMMAR4", "WMMA"}[size_t(family)];
  Intrinsic entry = makeProduct(family, prefix, signature);
  entry.subgroupSize = isMfma(family) ? 64 : 32;
  entry.targets = targetsIn(chips);
  entry.mnemonic = mnemonicOf(entry, chips);
  entry.note = noteOn(entry);
  NestedLayout a = layoutOfA(entry);
  setLayout(entry.operands[0], a, entry.subgroupSize);
  setLayout(entry.operands[1], a.transposed(), entry.subgroupSize);
  setLayout(entry.operands[2], layoutOfC(entry), entry.subgroupSize);
  return entry;
}

Intrinsic makeScaled(int side, ElementType a, ElementType b) {
  int blocks = 64 / side;
  Intrinsic entry = make(ScaledMfma, {side, side, blocks * kScaleBlock, a, b, F32}, Cdna4);
  // A lane has its fp8 in two runs of 16, and so from two blocks, neither of which it need scale.
  NestedLayout inTwoRuns{{1, 2}, {side, blocks}, {1, side}, {1, kScaleBlock / 2}};
  if (isFp8(a))
    entry.operands[0].layout = inTwoRuns.toLayout(64);
  if (isFp8(b))
    entry.operands[1].layout = inTwoRuns.transposed().toLayout(64);
  entry.operands[0].nested = {{1, 1, 1}, {side, blocks, 1}, {1, side, 1}, {1, 1, kScaleBlock}};
  entry.operands[1].nested = {{1, 1, 1}, {blocks, 1, side}, {side, 1, 1}, {1, kScaleBlock, 1}};
  NestedLayout scale{{1, 1}, {side, blocks}, {1, side}, {1, 1}};
  setLayout(entry.operands.emplace_back(IntrinsicOperand{"A_scale", F8E8M0FNU}), scale, 64);
  setLayout(entry.operands.emplace_back(IntrinsicOperand{"B_scale", F8E8M0FNU}), scale.transposed(),
            64);
  return entry;
}

} // namespace

void addAmdIntrinsics(std::vector<Intrinsic> &catalogue) {
  for (const Row &row : rows()) {
    int value = row.value;
    for (auto [a, b] : row.inputs) {
      Intrinsic entry = make(row.family, {row.side, row.side, row.k, a, b, row.c}, row.chips);
      if (value != kNotInIree) {
        entry.ireeValue = value++;
        if (row.family != VirtualMfma && row.chips != Cdna4 && row.chips != Gfx1250)
          entry.evidence = Evidence::AmdCalculator;
      }
      catalogue.push_back(std::move(entry));
    }
  }

  constexpr std::array kScaledInputs = {F4E2M1FN, F6E2M3FN, F6E3M2FN, F8E4M3FN, F8E5M2};
  for (int side : {16, 32}) {
    size_t first = catalogue.size();
    for (ElementType a : kScaledInputs)
      for (ElementType b : kScaledInputs)
        catalogue.push_back(makeScaled(side, a, b));
    Intrinsic &named = catalogue[first];
    named.name = concat("MFMA_SCALE_F32_", side, "x", side, "x", named.k, "_B32");
    named.ireeValue = 0x1000 + (side == 32);
  }
}

} // namespace heddle
