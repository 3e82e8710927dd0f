#include "workarounds/NamedStructs.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"

namespace heddle {

bool blamesAnotherTextsStruct(llvm::StringRef message, llvm::StringRef text) {
  if (!message.contains("identified type already used with a different body") &&
      !message.contains("redeclaring defined struct as opaque"))
    return false;
  llvm::StringMap<std::string> bodies;
  while (!(text = text.split("struct<\"").second).empty()) {
    auto [name, rest] = text.split('"');
    std::string body;
    for (size_t at = 0, depth = 1;
         at < rest.size() && (depth += (rest[at] == '<') - (rest[at] == '>')); ++at)
      if (!llvm::isSpace(rest[at]))
        body += rest[at];
    if (!body.empty() && bodies.try_emplace(name, body).first->second != body)
      return false;
  }
  return true;
}

} // namespace heddle
