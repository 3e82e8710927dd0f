#include "support/Reproducer.h"

#include "support/Files.h"
#include "support/Strings.h"

namespace repl {

void leaveReproducer(Failure &failure, std::string_view extension,
                     const std::function<std::string()> &contents, std::string_view command,
                     std::string_view flags) {
  constexpr std::string_view kPreface = "to reproduce this: ";
  auto crash = std::ranges::find(failure.diagnostics, "crash", &Diagnostic::code);
  if (crash == failure.diagnostics.end() || cacheFolder().empty() ||
      (!crash->notes.empty() && crash->notes.back().message.starts_with(kPreface)))
    return;
  try {
    std::string text = contents();
    std::error_code ignored;
    create_directories(cacheFolder() / "crashes", ignored);
    std::string path = cacheFolder() / "crashes" /
                       concat(formatted("%016zx", std::hash<std::string>()(text)), extension);
    writeFile(path, {text});
    crash->notes.push_back({concat(kPreface, command, " ", shellQuoted(path), flags)});
  } catch (const Failure &another) {
    crash->notes.push_back({"no reproducer was saved: " + another.cause().message});
  }
}

} // namespace repl
