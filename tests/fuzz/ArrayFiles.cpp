// The readers of .npy and .safetensors, and the writers on whatever those accept.
#include "Fuzzer.h"

#include "data/ArrayFiles.h"
#include "data/Print.h"
#include "support/Strings.h"

#include <sys/mman.h>
#include <unistd.h>

using namespace repl;

namespace {

void requireSame(const Array &first, const Array &again) {
  require(again.shape() == first.shape() && again.bytes() == first.bytes(),
          "a saved array is read back the same");
}

template <typename Read>
auto unlessRefused(Read read) -> std::optional<decltype(read())> {
  try {
    return read();
  } catch (const Failure &failure) {
    require(failure.cause().code != "internal", "bad input is no internal error");
    return std::nullopt;
  }
}

} // namespace

static void fuzz(std::string_view input) {
  static int file = memfd_create("input", 0);
  static std::string path = concat("/proc/self/fd/", file), copy = concat("copy-", getpid());
  require(ftruncate(file, 0) == 0 && pwrite(file, input.data(), input.size(), 0) == input.size(),
          "the input is written");
  heddle_session_options options{.size = sizeof options, .device = "cpu"};
  Session session;
  check(heddle_session_create(&options, session.out()));

  for (const char *rawType : {"", "f8E4M3FN"})
    if (auto array = unlessRefused([&] { return readNpy(session, path, rawType); })) {
      formatArray(*array);
      writeNpy(copy, *array);
      requireSame(*array, readNpy(session, copy, array->type()));
    }
  if (auto arrays = unlessRefused([&] { return readSafetensors(session, path); })) {
    writeSafetensors(copy, *arrays);
    for (const auto &[name, again] : readSafetensors(session, copy))
      requireSame(arrays->at(name).array, again.array);
  }
  unlink(copy.c_str());
}
