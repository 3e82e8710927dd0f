// Compiled code, kept between runs.
//
// An entry is one file, named by the hash of its key and of this build of the library, and it
// starts with the hash of its contents. Writers rename a finished file into place, so they need no
// lock; a torn or foreign file fails its hash and is a miss. Trouble with the folder is a miss too.
#pragma once

#include "session/protocol/Message.h"

namespace heddle {

std::string cachedBytes(const std::string &folder, const std::string &key,
                        const std::function<std::string()> &make);

/// What `make` returned for this key before, or returns now. An empty `folder` keeps entries in
/// this process only.
template <typename Make, typename... Key>
auto cached(const std::string &folder, const std::tuple<Key...> &key, Make make) {
  return wire::decode<decltype(make())>(
      cachedBytes(folder, wire::encode(key), [&] { return wire::encode(make()); }));
}

} // namespace heddle
