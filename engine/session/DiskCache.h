// Compiled code, kept between runs.
//
// An entry is one file, named by the hash of its key and of this build of the library, and it
// starts with the hash of its contents. Writers rename a finished file into place, so they need no
// lock; a torn or foreign file fails its hash and is a miss. Trouble with the folder is a miss too.
#pragma once

#include "session/worker/Protocol.h"

namespace heddle {

/// What `make` returned for this key before, or returns now. An empty `folder` keeps entries in
/// this process only.
Json cached(const std::string &folder, const Json &key, const std::function<Json()> &make);

} // namespace heddle
