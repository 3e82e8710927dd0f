#include "devices/driver/SharedLibrary.h"

#include "strings/Text.h"
#include "support/Diagnostic.h"

#include <dlfcn.h>
#include <utility>

namespace heddle {

SharedLibrary::SharedLibrary(std::string name, const std::vector<std::string> &files)
    : what(std::move(name)) {
  for (const std::string &file : files)
    if (!handle)
      handle = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!handle)
    throw Error(Code::Device, concat(what, " is not installed: cannot open ", join(files, " or ")));
}

SharedLibrary::Symbol SharedLibrary::optional(const char *name) const {
  return {dlsym(handle, name)};
}

SharedLibrary::Symbol SharedLibrary::operator[](const char *name) const {
  Symbol symbol = optional(name);
  if (!symbol.address)
    throw Error(Code::Device, concat(what, " is too old: it has no ", name));
  return symbol;
}

} // namespace heddle
