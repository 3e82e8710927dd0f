/* Parses a kernel, transforms it, compiles it and launches it, from C99.
 *
 *     cc launch.c -lheddle -o launch && ./launch [DEVICE]
 */
#include <heddle/heddle.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char source[] =
    "module attributes {gpu.container_module} {\n"
    "  gpu.module @kernels {\n"
    "    gpu.func @saxpy(%a: f32, %x: memref<?xf32>, %y: memref<?xf32>) kernel {\n"
    "      %i = gpu.global_id x\n"
    "      %xi = memref.load %x[%i] : memref<?xf32>\n"
    "      %yi = memref.load %y[%i] : memref<?xf32>\n"
    "      %product = arith.mulf %a, %xi fastmath<contract> : f32\n"
    "      %sum = arith.addf %product, %yi fastmath<contract> : f32\n"
    "      memref.store %sum, %y[%i] : memref<?xf32>\n"
    "      gpu.return\n"
    "    }\n"
    "  }\n"
    "}\n";

static void check(heddle_error *error) {
  if (!error)
    return;
  fprintf(stderr, "error: %s [%s]\n", heddle_error_message(error), heddle_error_code(error));
  heddle_error_destroy(error);
  exit(1);
}

/* 0, step, 2 step, ... */
static heddle_array *ramp(heddle_session *session, int64_t count, float step) {
  heddle_array *array;
  void *data;
  check(heddle_array_create(session, "f32", 1, &count, &array));
  check(heddle_array_write(array, &data));
  for (int64_t i = 0; i < count; ++i)
    ((float *)data)[i] = step * (float)i;
  return array;
}

int main(int argc, char **argv) {
  heddle_session_options options = {.size = sizeof options, .device = argc > 1 ? argv[1] : "auto"};
  heddle_session *session;
  check(heddle_session_create(&options, &session));

  heddle_module *parsed, *fused;
  check(heddle_module_parse(session, source, strlen(source), "saxpy.mlir", &parsed));
  check(heddle_module_run_passes(parsed, "math-uplift-to-fma,canonicalize", NULL, &fused));

  heddle_text *ptx;
  check(heddle_module_emit(fused, "ptx", NULL, &ptx));
  printf("the PTX has %s fma\n", strstr(heddle_text_data(ptx), "fma.rn.f32") ? "an" : "no");

  heddle_function *saxpy;
  check(heddle_function_create(fused, "saxpy", NULL, &saxpy));
  heddle_array *x = ramp(session, 1024, 1), *y = ramp(session, 1024, 10);
  heddle_value arguments[] = {{.kind = HEDDLE_VALUE_REAL, .real = 2},
                              {.kind = HEDDLE_VALUE_ARRAY, .array = x},
                              {.kind = HEDDLE_VALUE_ARRAY, .array = y}};
  heddle_call call = {.size = sizeof call,
                      .arguments = arguments,
                      .argument_count = 3,
                      .grid = {8},
                      .block = {128}};
  check(heddle_function_call(saxpy, &call, NULL));

  const void *result;
  check(heddle_array_read(y, &result));
  printf("y[1000] = %g\n", ((const float *)result)[1000]);

  heddle_array_destroy(x);
  heddle_array_destroy(y);
  heddle_function_destroy(saxpy);
  heddle_text_destroy(ptx);
  heddle_module_destroy(fused);
  heddle_module_destroy(parsed);
  heddle_session_destroy(session);
  return 0;
}
