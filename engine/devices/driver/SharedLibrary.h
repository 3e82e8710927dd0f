// A vendor's library, opened at run time so that Heddle runs where it is not installed.
#pragma once

#include <string>
#include <vector>

namespace heddle {

/// It stays loaded for ever, as drivers leave threads and exit handlers behind. Throws Error.
class SharedLibrary {
public:
  /// Takes the first of `files` that opens. `what` names it in errors.
  SharedLibrary(std::string what, const std::vector<std::string> &files);

  /// Converts to the pointer type of the function that it initializes.
  struct Symbol {
    void *address;
    template <typename Function>
    operator Function *() const {
      return reinterpret_cast<Function *>(address);
    }
  };
  Symbol operator[](const char *name) const;
  /// Null if the library is too old to have it.
  Symbol optional(const char *name) const;

private:
  std::string what;
  void *handle = nullptr;
};

} // namespace heddle
