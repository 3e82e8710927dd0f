// What the fuzzers share. Each is one file that defines `fuzz`.
#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string_view>

/// Runs the code under test on any bytes.
static void fuzz(std::string_view input);

/// A property that must hold for every input. run.py looks for these words.
inline void require(bool holds, const char *property) {
  if (holds)
    return;
  std::fprintf(stderr, "broken property: %s\n", property);
  std::abort();
}

// NOLINTNEXTLINE(misc-definitions-in-headers): each program includes this once.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  fuzz({reinterpret_cast<const char *>(data), size});
  return 0;
}
