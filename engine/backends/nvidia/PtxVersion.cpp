// A driver refuses PTX that is stamped newer than itself, whatever the code uses. So code is
// compiled with all that its target has, and then stamped with the oldest version that has it too.
#include "backends/nvidia/Nvidia.h"
#include "strings/Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/Regex.h"

using llvm::StringRef;

namespace heddle {
namespace {

/// That of CUDA 12.0, the first with sm_90a.
constexpr int kOldest = 80;

/// What each later version added for sm_89 and sm_90, from the release notes of the PTX manual.
constexpr std::pair<int, const char *> kAdditions[] = {
    {81, R"(^(st|red)\.async|^multimem|^fma.*\.oob|^cvt.*\.satfinite.*\.(b?f16(x2)?|tf32)\.f32)"},
    {81, R"(^(atom|red).*\.v[248]|^sured)"},
    {82, R"(\.mmio|^wgmma.*\.sp\.)"},
    {83, R"(^(ld|st|mov|atom).*\.b128|tensormap\.|\.tensormap::|::(entry|func))"},
    {84, R"(\.sys.*\.b128|^wgmma.*\.(u8\.s8|s8\.u8)|^mma.*\.e[45]m[23])"},
    {85, R"(::ordered_metadata)"},
    {86, R"(^cp\.async\.bulk.*\.shared::cta\.global|sync_restrict)"},
    {86, R"(^fence(\.[a-z]+)?\.(acquire|release))"},
    {87, R"(^mma.*(\.f16|m16n8k16.*)\.e[45]m[23])"}};

/// More than this many bytes of a kernel's parameters need 8.1.
constexpr int64_t kParameterBytes = 4352;

int versionOf(StringRef ptx) {
  llvm::StringSet<> opcodes;
  int64_t parameterBytes = 0;
  for (StringRef line : llvm::split(ptx, '\n')) {
    if (int64_t bytes = 8; line.ltrim().starts_with(".param")) {
      line.split('[').second.consumeInteger(10, bytes);
      parameterBytes += bytes;
    }
    // Inline assembly may hold several instructions in a line.
    for (auto [word, rest] = llvm::getToken(line, " \t;{}"); !word.empty();
         std::tie(word, rest) = llvm::getToken(rest, " \t;{}"))
      if (llvm::isAlpha(word.front()) && word.contains('.'))
        opcodes.insert(word);
  }
  // sm_89 got the fp8 conversions of sm_90 one version later.
  bool isAda = ptx.contains(".target sm_89");
  int version = parameterBytes > kParameterBytes || ptx.contains("%aggr_smem_size") ||
                        (isAda && (ptx.contains(".e4m3x2") || ptx.contains(".e5m2x2")))
                    ? 81
                    : kOldest;
  if (ptx.contains("used_bytes_mask"))
    version = 83;
  for (auto [added, pattern] : kAdditions)
    if (llvm::Regex uses(pattern);
        llvm::any_of(opcodes.keys(), [&](StringRef opcode) { return uses.match(opcode); }))
      version = std::max(version, added);
  return version;
}

} // namespace

std::string withOldestVersion(std::string ptx) {
  // No driver that knows a later card lacks the version of its target.
  if (!StringRef(ptx).contains(".target sm_89") && !StringRef(ptx).contains(".target sm_90"))
    return ptx;
  int version = versionOf(ptx);
  constexpr StringRef kDirective = "\n.version ";
  return ptx.replace(ptx.find(kDirective) + kDirective.size(), 3,
                     concat(version / 10, ".", version % 10));
}

} // namespace heddle
