/* A back end for an accelerator that Heddle does not know, here one like AWS's Trainium: it has no
 * warps, and its matrix unit sums over at most 128 partitions at once. Each tile op becomes a call
 * of one of its instructions. A real back end would go on to print those in its own language.
 *
 *     cc examples/own_target.c -Icapi/include -Lbuild/lib -lheddle -Wl,-rpath,build/lib
 */
#include <heddle/heddle.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char kernel[] =
    "!stage = memref<128x64xbf16, #gpu.address_space<workgroup>>\n"
    "func.func @gram(%a: memref<128x64xbf16>, %c: memref<64x64xf32>) {\n"
    "  %c1 = arith.constant 1 : index\n"
    "  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)\n"
    "             threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {\n"
    "    %s = tile.alloc : !stage\n"
    "    tile.copy %a to %s : memref<128x64xbf16> to !stage\n"
    "    %zero = arith.constant dense<0.0> : tensor<64x64xf32>\n"
    "    %sum = tile.mma transposed %s, %s, %zero : !stage, !stage -> tensor<64x64xf32>\n"
    "    tile.store %sum to %c : tensor<64x64xf32> to memref<64x64xf32>\n"
    "    gpu.terminator\n"
    "  }\n"
    "  return\n"
    "}\n";

static void check_whole_tile(void *context, heddle_dispatch *op) {
  (void)context;
  heddle_dispatch_require(op, "it has no indices", !heddle_dispatch_fact(op, "/operands/2"));
}

static void check_product(void *context, heddle_dispatch *op) {
  (void)context;
  heddle_dispatch_require(op, "K is the first axis of both operands",
                          heddle_dispatch_fact(op, "/attributes/transposeA") &&
                              !heddle_dispatch_fact(op, "/attributes/transposeB"));
  heddle_dispatch_require(op, "K fits the 128 partitions",
                          heddle_dispatch_number(op, "/operands/0/shape/0", 0) <= 128);
}

static void generate_move(void *instruction, heddle_dispatch *op) {
  const char *from = heddle_dispatch_fact(op, "/operands/0/type");
  const char *to = heddle_dispatch_fact(op, "/operands/1/type");
  char code[2048];
  snprintf(code, sizeof code,
           "!from = %s\n!to = %s\n"
           "func.func private @%s(!from, !to)\n"
           "func.func @variant(%%from: !from, %%to: !to) {\n"
           "  call @%s(%%from, %%to) : (!from, !to) -> ()\n"
           "  return\n"
           "}\n",
           from, to, (const char *)instruction, (const char *)instruction);
  heddle_dispatch_emit(op, code);
}

static void generate_product(void *context, heddle_dispatch *op) {
  char code[2048];
  (void)context;
  snprintf(code, sizeof code,
           "!a = %s\n!b = %s\n!c = %s\n"
           "func.func private @trn.matmul(!a, !b, !c) -> !c\n"
           "func.func @variant(%%a: !a, %%b: !b, %%c: !c) -> !c {\n"
           "  %%sum = call @trn.matmul(%%a, %%b, %%c) : (!a, !b, !c) -> !c\n"
           "  return %%sum : !c\n"
           "}\n",
           heddle_dispatch_fact(op, "/operands/0/type"),
           heddle_dispatch_fact(op, "/operands/1/type"),
           heddle_dispatch_fact(op, "/results/0/type"));
  heddle_dispatch_emit(op, code);
}

static void must(heddle_error *error) {
  if (!error)
    return;
  fprintf(stderr, "%s\n", heddle_error_message(error));
  exit(1);
}

int main(void) {
  const size_t size = sizeof(heddle_variant);
  const heddle_variant variants[] = {
      {size, "tile.copy", "dma", 0, "trn", check_whole_tile, generate_move, "trn.load"},
      {size, "tile.store", "dma", 0, "trn", check_whole_tile, generate_move, "trn.store"},
      {size, "tile.mma", "tensor_engine", 0, "trn", check_product, generate_product, NULL}};
  heddle_session *session;
  heddle_module *module, *dispatched;
  heddle_text *text;

  must(heddle_session_create(NULL, &session));
  for (size_t index = 0; index < sizeof variants / size; ++index)
    must(heddle_session_add_variant(session, &variants[index]));
  must(heddle_module_parse(session, kernel, strlen(kernel), "gram.mlir", &module));
  must(heddle_module_dispatch(module, "trn", &dispatched));
  must(heddle_module_print(dispatched, NULL, &text));
  fputs(heddle_text_data(text), stdout);

  heddle_text_destroy(text);
  heddle_module_destroy(dispatched);
  heddle_module_destroy(module);
  heddle_session_destroy(session);
  return 0;
}
