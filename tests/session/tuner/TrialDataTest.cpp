#include "session/worker/tuner/TrialData.h"

#include "session/caller/Array.h"

#include <gmock/gmock.h>

namespace heddle::tuner {
namespace {

bool agree(ElementType type, const std::vector<double> &got, const std::vector<double> &wanted) {
  auto bytesOf = [&](const std::vector<double> &values) {
    size_t size = storageBytes(type);
    Bytes bytes(values.size() * size);
    for (size_t index = 0; index < values.size(); ++index) {
      uint64_t bits = encode(type, values[index]);
      std::memcpy(&bytes[index * size], &bits, size);
    }
    return bytes;
  };
  return findDifference(type, bytesOf(got), bytesOf(wanted)).empty();
}

TEST(TrialData, AllowsTheRoundingOfAnEpilogue) {
  EXPECT_TRUE(agree(ElementType::F32, {1e-7, 3.0000005, 16}, {0, 3, 16}));
  EXPECT_TRUE(agree(ElementType::BF16, {0, 3, 16.125}, {0, 3, 16}));
}

TEST(TrialData, FindsErrorsAtAnyScale) {
  EXPECT_FALSE(agree(ElementType::BF16, {0, 0, -1e9}, {0.001, -0.016, -1e9}));
  EXPECT_FALSE(agree(ElementType::F32, {1, 5}, {1, -INFINITY}));
  EXPECT_FALSE(agree(ElementType::F8E5M2, {0, 0}, {4, -16}));
  EXPECT_FALSE(agree(ElementType::BF16, {39}, {40}));
}

} // namespace
} // namespace heddle::tuner
