// Who is at the other end of a loopback connection. TCP has no credentials, but both of its sockets
// are in this kernel's tables, each with the user who made it.
#pragma once

#include <optional>
#include <sys/types.h>

namespace lsp {

/// For an accepted IPv4 socket. Nothing if no process holds the other end any more.
std::optional<uid_t> userAtOtherEnd(int socket);

} // namespace lsp
