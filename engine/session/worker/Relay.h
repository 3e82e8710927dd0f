#pragma once

namespace heddle {

/// What ssh starts. It passes requests on to an ordinary worker, so that a fault on this machine
/// is diagnosed as a local one would be, and costs no new login.
[[noreturn]] void relay();

} // namespace heddle
