#include "workarounds/PtxasFaults.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Regex.h"

using llvm::StringRef;

namespace heddle {
namespace {

/// It loses a constant operand when only one half of the sum is used.
std::string addHalves(StringRef line) {
  static const llvm::Regex packed(R"(^[[:space:]]*add\.[su]16x2[[:space:]]+(.*), (.*), (.*);$)");
  return packed.sub(R"(\t{ .reg .b16 %half<4>; mov.b32 {%half0, %half1}, \2; )"
                    R"(mov.b32 {%half2, %half3}, \3; add.s16 %half0, %half0, %half2; )"
                    R"(add.s16 %half1, %half1, %half3; mov.b32 \1, {%half0, %half1}; })",
                    line);
}

/// For -32768, the result widens to +32768.
std::string negateAsWord(StringRef line) {
  static const llvm::Regex narrow(R"(^[[:space:]]*(neg|abs)\.s16[[:space:]]+(.*), (.*);$)");
  return narrow.sub(R"(\t{ .reg .b32 %word; cvt.s32.s16 %word, \3; \1.s32 %word, %word; )"
                    R"(cvt.u16.u32 \2, %word; })",
                    line);
}

} // namespace

std::string avoidPtxasFaults(StringRef ptx) {
  std::string mended;
  for (StringRef line : llvm::split(ptx, '\n')) {
    bool isSuspect = line.contains(".s16") || line.contains(".u16x2");
    mended += isSuspect ? addHalves(negateAsWord(line)) : line.str();
    mended += '\n';
  }
  mended.pop_back();
  return mended;
}

} // namespace heddle
