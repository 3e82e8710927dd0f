// Heddle's C interface, with owners for its handles and exceptions for its errors.
#pragma once

#include "handles/Owned.h"
#include "protocol/Peer.h"

#include <heddle/heddle.h>

namespace lsp {

using heddle::Owned;

using OwnedError = Owned<heddle_error, heddle_error_destroy>;
using OwnedText = Owned<heddle_text, heddle_text_destroy>;
using OwnedWorkspace = Owned<heddle_workspace, heddle_workspace_destroy>;

inline std::string_view view(const heddle_text *text) {
  return {heddle_text_data(text), heddle_text_size(text)};
}

inline void check(heddle_error *result) {
  if (OwnedError error{result})
    throw RequestError{ErrorCode::RequestFailed, heddle_error_message(error)};
}

class Items : public Owned<heddle_items, heddle_items_destroy> {
public:
  size_t size() const { return heddle_items_count(*this); }
  const heddle_item &operator[](size_t index) const { return *heddle_items_get(*this, index); }

  struct Iterator {
    const Items *items;
    size_t index;
    const heddle_item &operator*() const { return (*items)[index]; }
    void operator++() { ++index; }
    bool operator==(const Iterator &) const = default;
  };
  Iterator begin() const { return {this, 0}; }
  Iterator end() const { return {this, size()}; }
};

} // namespace lsp
