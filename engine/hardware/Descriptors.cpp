#include "hardware/Descriptors.h"

#include "strings/Text.h"

#include <algorithm>
#include <bit>

namespace heddle {
namespace {

using enum ElementType;

struct Field {
  int first, count = 1;

  int of(uint64_t word) const { return word >> first & ((1 << count) - 1); }
  uint64_t with(uint64_t value) const { return (value & ((1 << count) - 1)) << first; }
  DescriptorField say(std::string name, std::string value) const {
    return {count == 1 ? concat(first) : concat(first, "-", first + count - 1), std::move(name),
            std::move(value)};
  }
};

constexpr Field kStart{0, 14}, kLeading{16, 14}, kStride{32, 14}, kVersion{46, 3}, kBase{49, 3},
    kAbsolute{52};
/// Hopper has only the upper two bits of Blackwell's field.
Field swizzleField(Family family) { return family == Family::Wgmma ? Field{62, 2} : Field{61, 3}; }
constexpr std::array kSwizzles{0, 128, 128, -1, 64, -1, 32, -1};
constexpr int kWideAtoms = 1, kUnit = 16;

constexpr Field kSparse{2}, kSaturate{3}, kTypeC{4, 2}, kScaleB{4, 2}, kTypeA{7, 3}, kTypeB{10, 3},
    kNegateA{13}, kNegateB{14}, kMajorA{15}, kMajorB{16}, kN{17, 6}, kScaleType{23}, kM{24, 5},
    kScaleA{29, 2}, kDeeper{31};

/// By the number in the field.
using Formats = std::array<std::optional<ElementType>, 8>;
constexpr Formats kAccumulators{F16, F32, I32};

Formats inputsOf(PtxKind kind) {
  switch (kind) {
  case PtxKind::F16:
    return {F16, BF16};
  case PtxKind::Tf32:
    return {std::nullopt, std::nullopt, TF32};
  case PtxKind::I8:
    return {U8, I8};
  case PtxKind::F8F6F4:
  case PtxKind::Mxf8f6f4:
    return {F8E4M3FN, F8E5M2, std::nullopt, F6E2M3FN, F6E3M2FN, F4E2M1FN};
  default:
    return {std::nullopt, F4E2M1FN};
  }
}

int numberIn(const Formats &formats, std::optional<ElementType> type) {
  return std::ranges::find(formats, type) - formats.begin();
}

const char *yesOrNo(bool holds) { return holds ? "yes" : "no"; }

} // namespace

SharedDescriptor SharedDescriptor::decode(Family family, uint64_t bits) {
  bool isHoppers = family == Family::Wgmma;
  int mode = swizzleField(family).of(bits) << isHoppers;
  return {.start = kStart.of(bits) * kUnit,
          .leadingOffset = kLeading.of(bits) * kUnit,
          .strideOffset = kStride.of(bits) * kUnit,
          .swizzle = kSwizzles[mode],
          .hasWideAtoms = mode == kWideAtoms,
          .baseOffset = kBase.of(bits),
          .hasAbsoluteLeading = !isHoppers && kAbsolute.of(bits),
          .version = isHoppers ? 1 : kVersion.of(bits)};
}

uint64_t SharedDescriptor::encode(Family family) const {
  int mode = hasWideAtoms ? kWideAtoms
             : swizzle    ? 2 * std::countr_zero(unsigned(256 / swizzle))
                          : 0;
  uint64_t bits = kStart.with(start / kUnit) | kLeading.with(leadingOffset / kUnit) |
                  kStride.with(strideOffset / kUnit) | kBase.with(baseOffset) |
                  swizzleField(Family::Tcgen05Mma).with(mode);
  return family == Family::Wgmma
             ? bits
             : bits | kVersion.with(version) | kAbsolute.with(hasAbsoluteLeading);
}

std::vector<DescriptorField> SharedDescriptor::fields(Family family) const {
  std::vector all{kStart.say("start", concat("byte ", start)),
                  kLeading.say("leading offset", counted(leadingOffset, "byte")),
                  kStride.say("stride offset", counted(strideOffset, "byte"))};
  if (family != Family::Wgmma)
    all.push_back(
        kVersion.say("version", concat(version, version == 1 ? "" : ", but it must be 1")));
  all.push_back(kBase.say("base offset", concat(baseOffset)));
  if (family != Family::Wgmma)
    all.push_back(kAbsolute.say("leading offset is an address", yesOrNo(hasAbsoluteLeading)));
  all.push_back(swizzleField(family).say(
      "swizzle", swizzle < 0 ? "no such mode"
                 : swizzle   ? concat(swizzle, " bytes", hasWideAtoms ? ", in atoms of 32" : "")
                             : "none"));
  return all;
}

int64_t SharedDescriptor::offsetOf(int64_t line, int64_t along, bool transposed) const {
  int64_t width = swizzle ? swizzle : kUnit, period = hasWideAtoms ? 4 : 8;
  bool swapped = transposed && !swizzle;
  int64_t offset = start + line / period * (swapped ? leadingOffset : strideOffset) +
                   line % period * width +
                   along / width * (swapped ? strideOffset : leadingOffset) + along % width;
  return (hasWideAtoms ? Swizzle{2, 5, 2} : Swizzle::ofWidth(width, 8))(offset);
}

InstructionDescriptor InstructionDescriptor::decode(PtxKind kind, uint32_t bits) {
  InstructionDescriptor word{.kind = kind,
                             .a = inputsOf(kind)[kTypeA.of(bits)],
                             .b = inputsOf(kind)[kTypeB.of(bits)],
                             .c = F32,
                             .m = kM.of(bits) * 16,
                             .n = kN.of(bits) * 8,
                             .transposesA = bool(kMajorA.of(bits)),
                             .transposesB = bool(kMajorB.of(bits)),
                             .negatesA = bool(kNegateA.of(bits)),
                             .negatesB = bool(kNegateB.of(bits)),
                             .isSparse = bool(kSparse.of(bits))};
  if (word.hasScales()) {
    word.scale = kScaleType.of(bits) ? F8E8M0FNU : F8E4M3FN;
    word.isDeeper = kDeeper.of(bits);
    word.firstScaleA = kScaleA.of(bits);
    word.firstScaleB = kScaleB.of(bits);
  } else {
    word.c = kAccumulators[kTypeC.of(bits)];
    word.saturates = kSaturate.of(bits);
  }
  return word;
}

InstructionDescriptor InstructionDescriptor::of(const Intrinsic &mma) {
  return {.kind = *mma.kind,
          .a = mma.a().type,
          .b = mma.b().type,
          .c = mma.c().type,
          .scale = mma.hasScales() ? mma.aScale().type : F8E8M0FNU,
          .m = mma.m,
          .n = mma.n};
}

uint32_t InstructionDescriptor::encode() const {
  uint32_t bits = kSparse.with(isSparse) | kTypeA.with(numberIn(inputsOf(kind), a)) |
                  kTypeB.with(numberIn(inputsOf(kind), b)) | kNegateA.with(negatesA) |
                  kNegateB.with(negatesB) | kMajorA.with(transposesA) | kMajorB.with(transposesB) |
                  kN.with(n / 8) | kM.with(m / 16);
  if (!hasScales())
    return bits | kSaturate.with(saturates) | kTypeC.with(numberIn(kAccumulators, c));
  return bits | kScaleB.with(firstScaleB) | kScaleType.with(scale == F8E8M0FNU) |
         kScaleA.with(firstScaleA) | kDeeper.with(isDeeper);
}

std::vector<DescriptorField> InstructionDescriptor::fields() const {
  auto named = [&](std::optional<ElementType> type) {
    return type ? typeName(*type) : concat("no type of kind ", kindName(kind));
  };
  std::vector all{kSparse.say("sparse", yesOrNo(isSparse))};
  if (hasScales())
    all.push_back(kScaleB.say("B's scales", concat("from byte ", firstScaleB)));
  else
    all.insert(all.end(),
               {kSaturate.say("saturates", yesOrNo(saturates)), kTypeC.say("D", named(c))});
  all.insert(all.end(),
             {kTypeA.say("A", named(a)), kTypeB.say("B", named(b)),
              kNegateA.say("negates A", yesOrNo(negatesA)),
              kNegateB.say("negates B", yesOrNo(negatesB)),
              kMajorA.say("A is", transposesA ? "M-major" : "K-major"),
              kMajorB.say("B is", transposesB ? "N-major" : "K-major"), kN.say("N", concat(n))});
  if (hasScales())
    all.push_back(kScaleType.say("scales", scale == F8E8M0FNU ? "ue8m0" : "ue4m3"));
  all.push_back(kM.say("M", concat(m)));
  if (hasScales())
    all.insert(all.end(), {kScaleA.say("A's scales", concat("from byte ", firstScaleA)),
                           kDeeper.say("K", concat(k()))});
  return all;
}

int InstructionDescriptor::k() const {
  return isDeeper ? 96 : std::array{16, 8, 32, 32, 32, 64, 64}[size_t(kind)];
}

const Intrinsic *InstructionDescriptor::intrinsic(int blocks, int scaleBlock) const {
  for (const Intrinsic &entry : allIntrinsics())
    if (entry.family == Family::Tcgen05Mma && entry.m == m && entry.k == k() &&
        entry.blocks == blocks && entry.a().type == a && entry.b().type == b &&
        entry.c().type == c && entry.hasScales() == hasScales() &&
        (!hasScales() || (entry.aScale().type == scale && entry.scaleBlock() == scaleBlock)))
      return withWidth(entry, n);
  return nullptr;
}

} // namespace heddle
