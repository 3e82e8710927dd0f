#include "session/protocol/Descriptor.h"

#include "session/protocol/Frames.h"
#include "strings/Text.h"
#include "support/Diagnostic.h"

#include <cstring>
#include <fcntl.h>
#include <unistd.h>

namespace heddle {

Descriptor::~Descriptor() {
  if (number >= 0)
    close(number);
}

Descriptor ownDescriptor(int number, const char *purpose) {
  if (number < 0)
    throw Error(Code::File, concat("cannot ", purpose, ": ", std::strerror(errno)));
  Descriptor owned(number);
  if (number > kSharedMemoryDescriptor)
    return owned;
  return ownDescriptor(fcntl(number, F_DUPFD_CLOEXEC, kSharedMemoryDescriptor + 1), purpose);
}

} // namespace heddle
