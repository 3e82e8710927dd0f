// The names of the bits in IreeCapabilities, lowest first, as IREE's target attribute spells them.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace heddle {

inline constexpr const char *computeFlagNames[] = {"fp64",  "fp32", "fp16", "int64", "int32",
                                                   "int16", "int8", "fp8",  "fp6",   "fp4"};
inline constexpr const char *storageFlagNames[] = {"b64", "b32", "b16", "b8"};
inline constexpr const char *subgroupFlagNames[] = {"shuffle", "arithmetic"};
inline constexpr const char *dotFlagNames[] = {"dp4xi8toi32"};

inline std::vector<std::string> namesOfFlags(uint32_t flags, std::span<const char *const> names) {
  std::vector<std::string> set;
  for (size_t bit = 0; bit < names.size(); ++bit)
    if (flags >> bit & 1)
      set.emplace_back(names[bit]);
  return set;
}

} // namespace heddle
