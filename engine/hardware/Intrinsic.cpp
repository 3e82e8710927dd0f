#include "hardware/IntrinsicTables.h"

#include <algorithm>
#include <utility>

namespace heddle {
namespace {

/// Done last, when the entries no longer move.
void link(std::vector<Intrinsic> &catalogue) {
  for (Intrinsic &entry : catalogue) {
    if (entry.family != Family::VirtualMfma && !entry.isScaledMfma())
      continue;
    auto first = std::ranges::find(catalogue, entry.mnemonic, &Intrinsic::mnemonic);
    if (entry.family == Family::VirtualMfma)
      entry.base = &*first;
    else if (&*first != &entry)
      entry.variantOf = &*first;
  }
}

} // namespace

const char *familyName(Family family) {
  return std::array{
      "MFMA",        "virtual MFMA", "scaled MFMA", "WMMAR3",          "WMMAR4",
      "WMMA",        "NV_WMMA",      "mma.sync",    "scaled mma.sync", "wgmma",
      "tcgen05.mma", "ldmatrix",     "stmatrix",    "tcgen05.ld",      "tcgen05.st"}[size_t(
      family)];
}

const char *kindName(PtxKind kind) {
  return std::array{"f16", "tf32", "f8f6f4", "i8", "mxf8f6f4", "mxf4", "mxf4nvf4"}[size_t(kind)];
}

std::string nameInIntrinsic(ElementType type) {
  std::string name = typeName(type);
  if (name.starts_with("ui"))
    name.erase(1, 1);
  for (char &c : name)
    if (c >= 'a' && c <= 'z')
      c += 'A' - 'a';
  return name;
}

Intrinsic makeProduct(Family family, std::string_view prefix, const MmaSignature &signature) {
  const auto &[m, n, k, a, b, c] = signature;
  std::string name = std::string(prefix) + "_" + nameInIntrinsic(c) + "_" + std::to_string(m) +
                     "x" + std::to_string(n) + "x" + std::to_string(k) + "_" + nameInIntrinsic(a);
  if (b != a)
    name += "_" + nameInIntrinsic(b);
  return {.name = std::move(name),
          .family = family,
          .m = m,
          .n = n,
          .k = k,
          .operands = {{"A", a}, {"B", b}, {"C", c}}};
}

bool Intrinsic::runsOn(const Target &target) const {
  return std::ranges::count(targets, target.name, &Target::name);
}

std::span<const Intrinsic> allIntrinsics() {
  static const std::vector<Intrinsic> &all = *[] {
    auto *catalogue = new std::vector<Intrinsic>;
    addAmdIntrinsics(*catalogue);
    addNvidiaIntrinsics(*catalogue);
    addBlackwellIntrinsics(*catalogue);
    link(*catalogue);
    return catalogue;
  }();
  return all;
}

const Intrinsic *intrinsicNamed(std::string_view name) {
  for (const Intrinsic &intrinsic : allIntrinsics())
    if (intrinsic.name == name)
      return &intrinsic;
  return narrowerTcgen05Named(name);
}

MmaSignature signatureOf(const Intrinsic &product) {
  return {product.m, product.n, product.k, product.a().type, product.b().type, product.c().type};
}

const Intrinsic *lookUpIntrinsic(Family family, const MmaSignature &signature) {
  for (const Intrinsic &entry : allIntrinsics())
    if (entry.family == family && entry.isProduct() && signatureOf(entry) == signature)
      return &entry;
  return nullptr;
}

std::vector<const Intrinsic *> mmasFor(const Target &target, ElementType a, ElementType b,
                                       ElementType c) {
  std::vector<const Intrinsic *> found;
  for (const Intrinsic &entry : allIntrinsics())
    if (entry.isProduct() && entry.family != Family::NvWmma && entry.subgroups &&
        entry.a().type == a && entry.b().type == b && entry.c().type == c && entry.runsOn(target))
      found.push_back(&entry);
  return found;
}

std::vector<const Intrinsic *> virtualFormsOf(const Intrinsic &intrinsic) {
  std::vector<const Intrinsic *> forms;
  for (const Intrinsic &entry : allIntrinsics())
    if (entry.base == &intrinsic)
      forms.push_back(&entry);
  return forms;
}

std::vector<const Intrinsic *> ireeIntrinsicsOf(const Target &target) {
  std::vector<const Intrinsic *> listed;
  for (const Intrinsic &entry : allIntrinsics()) {
    if (!entry.ireeValue || entry.base || entry.isScaledMfma() || !entry.runsOn(target))
      continue;
    // IREE offers each bf16 MFMA one generation after it came.
    bool isEarly = entry.family == Family::Mfma && entry.a().type == ElementType::BF16 &&
                   entry.targets.back()->architecture != target.architecture &&
                   entry.targets.front()->architecture == target.architecture;
    if (!isEarly)
      listed.push_back(&entry);
  }
  return listed;
}

Intrinsic withColumnMajorAccumulator(const Intrinsic &intrinsic) {
  if (!intrinsic.isProduct() || intrinsic.m != intrinsic.n || !intrinsic.c().nested)
    throw Error(Code::Argument, intrinsic.name + " has no col_major form; only AMD's MMAs do");
  Intrinsic copy = intrinsic;
  IntrinsicOperand &sum = copy.operands[2];
  sum.nested = sum.nested->transposed();
  sum.layout = sum.layout->transposed();
  return copy;
}

} // namespace heddle
