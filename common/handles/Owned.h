// An owner for a handle of a C library.
#pragma once

#include <memory>

namespace heddle {

/// Copies share the handle.
template <typename Handle, void (*destroy)(Handle *)>
class Owned {
public:
  Owned() = default;
  explicit Owned(Handle *handle) : shared(handle, destroy) {}

  operator Handle *() const { return shared.get(); }

  /// Goes where a C function wants to write a handle. The old one stays until the end of the
  /// expression, so it may be another argument of the same call.
  auto out() {
    struct Receiver {
      ~Receiver() { owner = Owned(handle); }
      operator Handle **() { return &handle; }
      Owned &owner;
      Handle *handle = nullptr;
    };
    return Receiver{*this};
  }

private:
  std::shared_ptr<Handle> shared;
};

} // namespace heddle
