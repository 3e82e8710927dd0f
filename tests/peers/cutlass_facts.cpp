// Prints what CUTLASS holds about Blackwell's layouts and descriptors, as lines of JSON. It runs on
// the host. A place in tensor memory is [lane, column], with columns that count elements.
#include <cute/tensor.hpp>

#include <cute/atom/copy_traits_sm100.hpp>
#include <cute/atom/mma_traits_sm100.hpp>
#include <cute/atom/mma_traits_sm120.hpp>

#include <cstdio>
#include <string>

using namespace cute;
using UMMA::Major;
using UMMA::TmemAllocMode;

namespace {

template <typename Entry>
void printTable(const std::string &name, int rows, int columns, Entry entry) {
  std::printf(R"({"name": "%s", "value": [)", name.c_str());
  for (int row = 0; row < rows; ++row)
    for (int column = 0; column < columns; ++column) {
      auto [first, second] = entry(row, column);
      std::printf("%s[%d, %d]%s",
                  column ? ", "
                  : row  ? ", ["
                         : "[",
                  first, second, column + 1 < columns ? "" : "]");
    }
  std::printf("]}\n");
}

void printNumber(const char *name, unsigned long long number) {
  std::printf("{\"name\": \"%s\", \"value\": %llu}\n", name, number);
}

/// CUTLASS's addresses count elements of `bits`, and a lane is 65536 cells.
std::pair<int, int> placeOf(long long offset, int bits, int storedBits) {
  long long lane = 65536LL * 32 / bits;
  return {offset / lane, offset % lane * bits / storedBits};
}

/// The place of each element that one block has.
template <typename Fragment, int rows, int columns>
void printFragment(const char *name, int bits, int storedBits) {
  auto layout = Fragment::make(Shape<Shape<Int<rows>, Int<columns>>, _1, _1>{}).layout();
  printTable(name, rows, columns, [&](int row, int column) {
    return placeOf(layout(make_coord(row, column), 0, 0), bits, storedBits);
  });
}

template <bool isA, int rows>
void printScales(const char *name) {
  using Fragment = UMMA::tmem_sf_frg<uint8_t, 16, 1, isA>;
  auto layout = Fragment::make(Shape<Shape<Int<rows>, Shape<_16, _4>>, _1, _1>{}).layout();
  printTable(name, rows, 4, [&](int row, int block) {
    return placeOf(layout(make_coord(make_coord(row, 0), make_coord(0, block)), 0, 0), 8, 8);
  });
}

/// The cell of each register of each thread.
template <typename Op, bool loads>
void printMove(const char *name) {
  using Traits = Copy_Traits<Op>;
  std::conditional_t<loads, typename Traits::DstLayout, typename Traits::SrcLayout> registers;
  printTable(name, 32, size<1>(registers) / 32, [&](int thread, int word) {
    return placeOf(typename Traits::ValID{}(registers(thread, 32 * word)), 1, 32);
  });
}

/// The row and the place along k of each value of each thread.
template <typename Layout>
void printOperand(const std::string &name, int rows, int step = 1) {
  printTable(name, 32, size<1>(Layout{}) / step, [&](int thread, int value) {
    int number = Layout{}(thread, value * step);
    return std::pair(number % rows, number / rows / step);
  });
}

template <typename Op, int block>
void printScaledMmaSync(const std::string &name) {
  using Traits = MMA_Traits<Op>;
  printOperand<typename Traits::ALayout>(name + " A", 16);
  printOperand<typename Traits::BLayout>(name + " B", 8);
  printOperand<typename Traits::CLayout>(name + " C", 16);
  printOperand<typename Traits::SFALayout>(name + " A_scale", 16, block);
  printOperand<typename Traits::SFBLayout>(name + " B_scale", 8, block);
}

/// A descriptor for the first instruction on a tile of 128 rows, and the byte of each element.
template <Major major, typename Element, typename Atom>
void printShared(const std::string &name) {
  constexpr int kDepth = 32 / sizeof(Element);
  auto tile = make_tensor(make_smem_ptr(static_cast<Element *>(nullptr)),
                          tile_to_shape(Atom{}, Shape<_128, Int<4 * kDepth>>{}));
  auto first = local_tile(tile, Shape<_128, Int<kDepth>>{}, make_coord(_0{}, _0{}));
  uint64_t descriptor = UMMA::make_umma_desc<major>(first);
  printNumber(("descriptor " + name).c_str(), descriptor);
  printTable("bytes " + name, 128, kDepth, [&](int row, int step) {
    return std::pair(int(reinterpret_cast<intptr_t>(&first(row, step))), 0);
  });
}

template <typename A, typename B, typename C, int m, int n>
uint32_t plain() {
  return UMMA::make_instr_desc<A, B, C, m, n, Major::K, Major::K>().desc_;
}

template <typename A, typename B, typename Scale, int m, int n>
uint32_t scaled() {
  return UMMA::make_instr_desc_block_scaled<A, B, float, Scale, m, n, Major::K, Major::K>().desc_;
}

} // namespace

#define MOVE(shape, count)                                                                         \
  printMove<SM100_TMEM_LOAD_##shape##count##x, true>("ld " #shape " " #count);                     \
  printMove<SM100_TMEM_STORE_##shape##count##x, false>("st " #shape " " #count);
#define MOVES(shape) MOVE(shape, 1) MOVE(shape, 2) MOVE(shape, 32)
#define SHARED(major, atom, type)                                                                  \
  printShared<Major::major, type, UMMA::Layout_##major##_##atom##_Atom<type>>(#major " " #atom     \
                                                                                     " " #type);
#define SWIZZLES(major, type)                                                                      \
  SHARED(major, INTER, type)                                                                       \
  SHARED(major, SW32, type) SHARED(major, SW64, type) SHARED(major, SW128, type)

int main() {
  using bf16 = bfloat16_t;
  using e4m3 = float_e4m3_t;
  using e5m2 = float_e5m2_t;
  using e2m1 = float_e2m1_t;
  using tf32 = tfloat32_t;
  using ue8m0 = float_ue8m0_t;
  using wide_e2m1 = cutlass::detail::float_e2m1_unpacksmem_t;
  using e2m3 = cutlass::detail::float_e2m3_unpacksmem_t;
  using e3m2 = cutlass::detail::float_e3m2_unpacksmem_t;

  printFragment<UMMA::tmem_frg_1sm<float>, 128, 32>("NV_TCGEN05_F32_128x32x16_BF16 C", 32, 32);
  printFragment<UMMA::tmem_frg_1sm<float>, 64, 32>("NV_TCGEN05_F32_64x32x16_BF16 C", 32, 32);
  printFragment<UMMA::tmem_frg_1sm<half_t>, 128, 32>("NV_TCGEN05_F16_128x32x16_F16 C", 16, 32);
  printFragment<UMMA::tmem_frg_2sm<float>, 128, 32>("NV_TCGEN05_PAIR_F32_256x32x16_BF16 C", 32, 32);
  printFragment<UMMA::tmem_frg_2sm<float>, 64, 32>("NV_TCGEN05_PAIR_F32_128x32x16_BF16 C", 32, 32);
  using OfA = UMMA::tmem_frg_1sm<bf16, bf16, TmemAllocMode::NonInterleaved>;
  printFragment<OfA, 128, 16>("NV_TCGEN05_F32_128x32x16_BF16 A", 16, 16);
  printFragment<OfA, 64, 16>("NV_TCGEN05_F32_64x32x16_BF16 A", 16, 16);
  printScales<true, 128>("NV_TCGEN05_NV_F32_128x256x64_F4E2M1FN A_scale");
  printScales<false, 256>("NV_TCGEN05_NV_F32_128x256x64_F4E2M1FN B_scale");
  printFragment<UMMA::tmem_frg_ws_1sm<float>, 32, 64>("ws 32", 32, 32);
  printFragment<UMMA::tmem_frg_ws_1sm<float>, 64, 64>("ws 64", 32, 32);

  MOVES(32dp32b) MOVES(16dp32b) MOVES(16dp64b) MOVES(16dp128b) MOVES(16dp256b);
  SWIZZLES(K, bf16) SWIZZLES(MN, bf16) SWIZZLES(K, e4m3) SWIZZLES(MN, e4m3) SWIZZLES(K, tf32);
  SHARED(MN, SW128_32B, tf32);

  using namespace SM120::BLOCKSCALED;
  printScaledMmaSync<SM120_16x8x32_TN_VS<e4m3, e4m3, float, ue8m0, 32>, 32>(
      "NV_MMA_SYNC_MX_F32_16x8x32_F8E4M3FN");
  printScaledMmaSync<SM120_16x8x64_TN_VS<e2m1, e2m1, float, ue8m0, 32>, 32>(
      "NV_MMA_SYNC_MX_F32_16x8x64_F4E2M1FN");
  printScaledMmaSync<SM120_16x8x64_TN_VS<e2m1, e2m1, float, float_ue4m3_t, 16>, 16>(
      "NV_MMA_SYNC_NV_F32_16x8x64_F4E2M1FN");

  printNumber("NV_TCGEN05_F32_128x128x16_BF16", plain<bf16, bf16, float, 128, 128>());
  printNumber("NV_TCGEN05_F16_64x8x16_F16", plain<half_t, half_t, half_t, 64, 8>());
  printNumber("NV_TCGEN05_F32_128x256x8_TF32", plain<tf32, tf32, float, 128, 256>());
  printNumber("NV_TCGEN05_PAIR_I32_256x48x32_U8_I8", plain<uint8_t, int8_t, int32_t, 256, 48>());
  printNumber("NV_TCGEN05_F32_128x64x32_F8E5M2_F6E2M3FN", plain<e5m2, e2m3, float, 128, 64>());
  printNumber("NV_TCGEN05_F32_128x64x32_F4E2M1FN_F6E3M2FN",
              plain<wide_e2m1, e3m2, float, 128, 64>());
  printNumber("NV_TCGEN05_MX_F32_128x256x32_F8E4M3FN_F4E2M1FN",
              scaled<e4m3, wide_e2m1, ue8m0, 128, 256>());
  printNumber("NV_TCGEN05_MX_F32_128x128x64_F4E2M1FN", scaled<e2m1, e2m1, ue8m0, 128, 128>());
  printNumber("NV_TCGEN05_PAIR_NV_F32_256x256x64_F4E2M1FN",
              scaled<e2m1, e2m1, float_ue4m3_t, 256, 256>());
}
