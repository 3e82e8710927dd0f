// A worker that has caught a crash retires, and its successor has to parse every file again. That
// is too slow for each keystroke of a half-typed op. So once a document has crashed the parser, a
// forked copy of the worker tries each request first. If it crashes, its answer counts, and only
// the copy retires.
#pragma once

#include <functional>
#include <optional>
#include <string>

namespace heddle {

/// What `work` returned in a copy of this process, if it caught a crash there.
std::optional<std::string> rehearse(const std::function<std::string()> &work);

} // namespace heddle
