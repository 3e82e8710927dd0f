#include "protocol/SocketOwner.h"

#include <cstdio>
#include <fstream>
#include <netinet/in.h>
#include <sstream>

namespace lsp {
namespace {

/// As the tables write it: words in the machine's byte order, then the port.
std::string tableText(const sockaddr_in &address, bool isMapped) {
  char text[48];
  std::snprintf(text, sizeof text, "%s%08X:%04X", isMapped ? "0000000000000000FFFF0000" : "",
                address.sin_addr.s_addr, ntohs(address.sin_port));
  return text;
}

} // namespace

std::optional<uid_t> userAtOtherEnd(int socket) {
  sockaddr_in ours{}, theirs{};
  socklen_t size = sizeof ours;
  if (getsockname(socket, reinterpret_cast<sockaddr *>(&ours), &size) != 0 ||
      getpeername(socket, reinterpret_cast<sockaddr *>(&theirs), &size) != 0)
    return std::nullopt;
  // Java's clients, among others, reach an IPv4 address through an IPv6 socket.
  for (bool isMapped : {false, true}) {
    std::string ends = " " + tableText(theirs, isMapped) + " " + tableText(ours, isMapped) + " ";
    std::ifstream table(isMapped ? "/proc/net/tcp6" : "/proc/net/tcp");
    for (std::string line; std::getline(table, line);) {
      size_t at = line.find(ends);
      if (at == std::string::npos)
        continue;
      std::istringstream fields(line.substr(at + ends.size()));
      std::string state, queues, timer, retransmits, timeout;
      uid_t user = 0;
      ino_t inode = 0;
      // A socket that was closed has no inode, and is listed as root's whoever made it.
      if (fields >> state >> queues >> timer >> retransmits >> user >> timeout >> inode && inode)
        return user;
    }
  }
  return std::nullopt;
}

} // namespace lsp
