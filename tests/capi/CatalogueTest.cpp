#include <heddle/heddle.h>

#include <gmock/gmock.h>

namespace {

using testing::ElementsAre;
using Layout = std::unique_ptr<heddle_layout, void (*)(heddle_layout *)>;

/// The error's code, or "".
std::string codeOf(heddle_error *error) {
  std::string code = heddle_error_code(error);
  heddle_error_destroy(error);
  return code;
}

template <typename Make>
Layout made(Make make) {
  heddle_layout *layout = nullptr;
  EXPECT_EQ(codeOf(make(&layout)), "");
  return {layout, heddle_layout_destroy};
}

Layout parse(const char *text) {
  return made([&](auto out) { return heddle_layout_parse(text, nullptr, out); });
}

TEST(Catalogue, DescribesAnIntrinsic) {
  const heddle_intrinsic *mfma = nullptr;
  ASSERT_EQ(codeOf(heddle_intrinsic_find("mfma_f32_32x32x8_f16", nullptr, &mfma)), "");
  heddle_intrinsic_info info{.size = sizeof info}, form = info;
  ASSERT_EQ(codeOf(heddle_intrinsic_describe(mfma, &info)), "");
  EXPECT_EQ(std::tie(info.m, info.k, info.iree_value), std::tuple(32, 8, 4129));
  ASSERT_EQ(codeOf(heddle_intrinsic_describe(heddle_intrinsic_virtual_form(mfma, 0), &form)), "");
  EXPECT_EQ(form.base, mfma);
  EXPECT_EQ(heddle_intrinsic_virtual_form(mfma, 1), nullptr);

  heddle_operand_info sum{.size = sizeof sum};
  ASSERT_EQ(codeOf(heddle_intrinsic_describe_operand(mfma, 2, /*col_major=*/1, &sum)), "");
  EXPECT_THAT(sum.outer, ElementsAre(1, 4, 0));
  EXPECT_THAT(sum.tstrides, ElementsAre(1, 32, 0));
  EXPECT_EQ(codeOf(heddle_intrinsic_describe_operand(mfma, 3, 0, &sum)), "argument");

  Layout c = made([&](auto out) { return heddle_intrinsic_layout(mfma, 2, 0, out); });
  int64_t element[2];
  ASSERT_EQ(codeOf(heddle_layout_apply(c.get(), {.element = 6, .lane = 37}, element)), "");
  EXPECT_THAT(element, ElementsAre(14, 5));
  heddle_place owner{};
  size_t count = 0;
  ASSERT_EQ(codeOf(heddle_layout_owners(c.get(), element, &owner, 1, &count)), "");
  EXPECT_EQ(std::tie(count, owner.element, owner.lane), std::tuple(1, 6, 37));
  EXPECT_EQ(codeOf(heddle_layout_apply(c.get(), {.lane = 64}, element)), "argument");
}

TEST(Catalogue, WritesNoMoreOfAStructThanItsSize) {
  const heddle_target *target = nullptr;
  ASSERT_EQ(codeOf(heddle_target_find("MI300X", &target)), "");
  heddle_target_info info{.size = offsetof(heddle_target_info, memory_banks), .memory_banks = -1};
  ASSERT_EQ(codeOf(heddle_target_describe(target, &info)), "");
  EXPECT_STREQ(info.name, "gfx942");
  EXPECT_EQ(info.max_workgroup_memory_bytes, 65536);
  EXPECT_EQ(info.memory_banks, -1);
  info.size = 0;
  EXPECT_EQ(codeOf(heddle_target_describe(target, &info)), "argument");
  EXPECT_EQ(codeOf(heddle_target_find("gfx1", &target)), "unknown-name");
  EXPECT_EQ(target, nullptr);
}

TEST(Catalogue, HasTheLayoutAlgebra) {
  Layout row = parse("1x8 register[2:d1] lane[4:d1*2]");
  Layout tile =
      made([&](auto out) { return heddle_layout_repeat(row.get(), HEDDLE_AXIS_WARP, 0, 3, out); });
  auto text = [](auto make) { return std::string(heddle_layout_text(made(make).get())); };
  const int64_t order[] = {1, 0}, flat[] = {24};
  EXPECT_EQ(text([&](auto out) { return heddle_layout_slice(tile.get(), 1, out); }),
            "3 lane[4:copy] warp[3:d0]");
  EXPECT_EQ(text([&](auto out) { return heddle_layout_permute(tile.get(), order, out); }),
            "8x3 register[2:d0] lane[4:d0*2] warp[3:d1]");
  EXPECT_EQ(text([&](auto out) { return heddle_layout_invert(tile.get(), out); }),
            "3x4x2 offset[2:d2, 4:d1, 3:d0]");
  EXPECT_EQ(
      text([&](auto out) { return heddle_layout_compose(tile.get(), parse("3x8").get(), out); }),
      text([&](auto out) { return heddle_layout_reshape(tile.get(), flat, 1, out); }));

  int64_t offset = 0;
  ASSERT_EQ(codeOf(heddle_layout_offset(parse("3x8 pad(8, 1)").get(), order, &offset)), "");
  EXPECT_EQ(offset, 9);
  heddle_layout *none = nullptr;
  EXPECT_EQ(codeOf(heddle_layout_replicate(parse("3x8").get(), HEDDLE_AXIS_LANE, 2, &none)),
            "argument");
  EXPECT_EQ(codeOf(heddle_layout_slice(nullptr, 0, &none)), "argument");
}

} // namespace
