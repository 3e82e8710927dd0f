#include "hardware/IntrinsicSearch.h"

#include <gmock/gmock.h>

namespace heddle {
namespace {

using testing::HasSubstr;

std::string violation(const char *target, const LaunchShape &launch) {
  std::optional<LimitViolation> found = checkLaunch(findTarget(target), launch);
  return found ? std::string(codeInfo(found->code).name) + ": " + found->message : "";
}

TEST(Target, IsFoundByNameProductOrArchitecture) {
  EXPECT_EQ(findTarget("SM90").name, "sm_90");
  EXPECT_EQ(findTarget("H100").name, "sm_90a");
  EXPECT_EQ(findTarget("hopper").name, "sm_90a");
  EXPECT_EQ(findTarget("RTX 4090").name, "sm_89");
  EXPECT_EQ(findTarget("cdna3").name, "gfx942");
  EXPECT_THAT([] { findTarget("gfx924"); },
              testing::ThrowsMessage<Error>(HasSubstr("did you mean 'gfx942'")));
}

TEST(Target, ACardGetsTheNewestTargetThatItRuns) {
  EXPECT_EQ(targetOfComputeCapability(7, 0), nullptr);
  EXPECT_EQ(targetOfComputeCapability(8, 7)->name, "sm_86");
  EXPECT_EQ(targetOfComputeCapability(9, 0)->name, "sm_90a");
  EXPECT_EQ(targetOfComputeCapability(10, 3)->name, "sm_103");
}

TEST(Target, ChecksEachLimitOfALaunch) {
  EXPECT_EQ(violation("sm_90a", {{4, 65535, 1}, {32, 32, 1}, {2, 1, 1}, 232448}), "");
  EXPECT_THAT(violation("sm_80", {.block = {32, 33, 1}}), HasSubstr("1056 threads"));
  EXPECT_THAT(violation("sm_80", {.block = {1, 1, 65}}), HasSubstr("64 threads along z"));
  EXPECT_EQ(violation("gfx942", {.grid = {1, 65536, 1}, .block = {1, 1, 65}}), "");
  EXPECT_THAT(violation("sm_80", {.grid = {1, 65536, 1}}), HasSubstr("65535 blocks along y"));
  EXPECT_THAT(violation("sm_80", {.grid = {0, 1, 1}}), HasSubstr("empty"));
  EXPECT_THAT(violation("sm_80", {.block = {INT64_MAX, 2, 2}}), HasSubstr("launch-limit"));
  EXPECT_THAT(violation("sm_80", {.grid = {2, 1, 1}, .cluster = {2, 1, 1}}),
              HasSubstr("no clusters"));
  EXPECT_THAT(violation("sm_90", {.grid = {3, 1, 1}, .cluster = {2, 1, 1}}), HasSubstr("divide"));
  EXPECT_THAT(violation("gfx942", {.sharedBytes = 65537}), HasSubstr("shared-memory-limit"));
}

TEST(Target, OccupancyNamesItsLimit) {
  auto summary = [](const char *target, int threads, int registers, int bytes) {
    Occupancy found = *occupancy(findTarget(target), threads, registers, bytes);
    return std::to_string(found.blocksPerSm) + " " + found.limitedBy;
  };
  EXPECT_EQ(summary("sm_80", 256, 32, 0), "8 threads");
  EXPECT_EQ(summary("sm_80", 256, 33, 0), "6 registers");
  EXPECT_EQ(summary("sm_80", 32, 16, 0), "32 blocks");
  EXPECT_EQ(summary("sm_80", 128, 32, 48 * 1024), "3 shared memory");
  EXPECT_EQ(summary("sm_90a", 384, 168, 0), "1 registers");
  EXPECT_EQ(summary("gfx942", 256, 128, 0), "4 registers");
  EXPECT_FALSE(occupancy(findTarget("vulkan"), 256, 0, 0));
}

TEST(IntrinsicSearch, AMnemonicMeansWhatItDoesOnTheTarget) {
  const char *mnemonic = "V_MFMA_F32_16X16X32_FP8_FP8";
  EXPECT_EQ(findIntrinsic(mnemonic).name, "MFMA_F32_16x16x32_F8E4M3FNUZ");
  EXPECT_EQ(findIntrinsic(mnemonic, &findTarget("gfx950")).name, "MFMA_F32_16x16x32_F8E4M3FN");
  EXPECT_EQ(findIntrinsic("ldmatrix.x4.trans").name, "NV_LDMATRIX_X4_TRANS");
  EXPECT_EQ(findIntrinsic("wgmma.mma_async.m64n176k16.f32.bf16.bf16").n, 176);
}

TEST(IntrinsicSearch, EveryNameFindsItsOwnEntryInAnyCase) {
  for (const Intrinsic &entry : allIntrinsics()) {
    EXPECT_EQ(intrinsicNamed(entry.name), &entry);
    if (entry.family == Family::Wgmma && entry.n != 256)
      continue;
    std::string lower = entry.name;
    std::ranges::transform(lower, lower.begin(), ::tolower);
    EXPECT_EQ(findIntrinsic(lower).name, entry.name);
  }
}

TEST(IntrinsicSearch, TheNearestKeepTheTypes) {
  EXPECT_THAT(explainMissingIntrinsic(findIntrinsic("MFMA_I32_16x16x16_I8"), findTarget("gfx942")),
              HasSubstr("gfx908 and gfx90a; the nearest on gfx942 are MFMA_I32_16x16x32_I8"));
  EXPECT_THAT(
      explainMissingIntrinsic(findIntrinsic("MFMA_F32_16x16x32_F8E4M3FNUZ"), findTarget("gfx950")),
      HasSubstr("are MFMA_F32_16x16x32_F8E4M3FN,"));
}

} // namespace
} // namespace heddle
