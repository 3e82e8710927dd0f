// The examples, at sizes that take several blocks and that TMA can address.
#include "selftest/Case.h"

namespace repl {
namespace {

// clang-format off
constexpr char kMatmul[] = {
#embed <matmul.mlir>
, 0};
constexpr char kAttention[] = {
#embed <attention.mlir>
, 0};
constexpr char kMatmulFp8[] = {
#embed <matmul_fp8.mlir>
, 0};
constexpr char kMatmulMxfp4[] = {
#embed <matmul_mxfp4.mlir>
, 0};
constexpr char kMatmulInt4[] = {
#embed <matmul_int4.mlir>
, 0};
constexpr char kSoftmax[] = {
#embed <softmax.mlir>
, 0};
constexpr char kRmsnorm[] = {
#embed <rmsnorm.mlir>
, 0};
// clang-format on

Case example(const char *name, const char *program, const char *inputs) {
  return {"examples", name, program, name, inputs, std::nullopt, /*mayBeUnsupported=*/true};
}

} // namespace

std::vector<Case> exampleCases() {
  return {
      example("matmul", kMatmul, "randn(264x200xbf16), randn(200x520xbf16), zeros(264x520xbf16)"),
      example("attention", kAttention,
              "randn(2x384x128xbf16), randn(2x384x128xbf16), randn(2x384x128xbf16), "
              "zeros(2x384x128xbf16), 1"),
      example("matmul_fp8", kMatmulFp8,
              "randn(264x528xf8E4M3FN), randn(520x528xf8E4M3FN), zeros(264x520xbf16)"),
      example("matmul_mxfp4", kMatmulMxfp4,
              "randint(264x336xi8, -128, 128), cast(randint(264x21xi32, 1, 3), "
              "f8E8M0FNU), randint(136x336xi8, -128, 128), cast(randint(136x21xi32, "
              "1, 3), f8E8M0FNU), zeros(264x136xbf16)"),
      example("matmul_int4", kMatmulInt4,
              "randint(264x272xi8, -128, 128), randint(136x272xi8, -128, 128), "
              "zeros(264x136xi32)"),
      example("softmax", kSoftmax, "randn(5x9000xbf16), zeros(5x9000xbf16)"),
      example("rmsnorm", kRmsnorm, "randn(5x9000xbf16), randn(9000xbf16), zeros(5x9000xbf16)")};
}

} // namespace repl
