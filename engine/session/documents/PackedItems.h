// Items on their way from the worker. A large file has 100,000s, too many for a tree of JSON.
#pragma once

#include "analysis/Item.h"
#include "session/worker/Protocol.h"

#include <cstring>

namespace heddle {

/// Each is followed by the label, the detail and the documentation, and each of those by a NUL.
struct PackedItem {
  ItemRange range, extent;
  int32_t kind, flags, parent;
};

inline std::string pack(const Items &items) {
  std::string bytes;
  for (const Item &item : items) {
    PackedItem head{item.range, item.extent, int32_t(item.kind), item.flags, item.parent};
    bytes.append(reinterpret_cast<const char *>(&head), sizeof head);
    for (const std::string *text : {&item.label, &item.detail, &item.documentation})
      bytes.append(text->c_str()).push_back(0);
  }
  return bytes;
}

/// Calls `visit(head, label, detail, documentation)`, with pointers into `bytes`.
template <typename Visit>
void unpack(const std::string &bytes, Visit &&visit) {
  std::string_view rest = bytes;
  auto take = [&](size_t size) {
    if (size == 0 || size > rest.size())
      throwMalformed();
    return std::exchange(rest, rest.substr(size)).data();
  };
  auto takeText = [&] { return take(rest.find('\0') + 1); };
  while (!rest.empty()) {
    PackedItem head;
    std::memcpy(&head, take(sizeof head), sizeof head);
    const char *label = takeText(), *detail = takeText(), *documentation = takeText();
    visit(head, label, detail, documentation);
  }
}

} // namespace heddle
