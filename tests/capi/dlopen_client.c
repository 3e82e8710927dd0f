/* Loads the library that is its argument at run time, and runs a kernel from two threads, each with
 * its own session. It frees all that it is given, on the paths that fail too. */

#define _POSIX_C_SOURCE 200809L

#include <heddle/heddle.h>

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void *library;

#define CALL(name) ((__typeof__(&heddle_##name))find("heddle_" #name))

static void fail(const char *message) {
  fprintf(stderr, "%s\n", message);
  exit(1);
}

static void *find(const char *name) {
  void *function = dlsym(library, name);
  if (!function)
    fail(dlerror());
  return function;
}

static void succeeds(heddle_error *error) {
  if (error)
    fail(CALL(error_message)(error));
}

static void failsWith(const char *code, heddle_error *error) {
  if (!error || strcmp(CALL(error_code)(error), code) != 0)
    fail(code);
  CALL(error_destroy)(error);
}

static const char kSquare[] = "module attributes {gpu.container_module} { gpu.module @m {\n"
                              "gpu.func @square(%x: memref<f32>) kernel {\n"
                              "  %v = memref.load %x[] : memref<f32>\n"
                              "  %w = arith.mulf %v, %v : f32\n"
                              "  memref.store %w, %x[] : memref<f32>\n"
                              "  gpu.return\n"
                              "}}}";

static void *square(void *number) {
  /* As an older caller would have it: the struct ends after the device. */
  heddle_session_options options = {.size = offsetof(heddle_session_options, target),
                                    .device = "cpu",
                                    .target = "not to be read"};
  heddle_session *session;
  heddle_module *module;
  heddle_function *kernel;
  heddle_array *array;
  succeeds(CALL(session_create)(&options, &session));
  failsWith("syntax", CALL(module_parse)(session, kSquare, 20, "cut.mlir", &module));
  succeeds(CALL(module_parse)(session, kSquare, strlen(kSquare), "square.mlir", &module));
  succeeds(CALL(function_create)(module, "square", NULL, &kernel));
  succeeds(CALL(array_create)(session, "f32", 0, NULL, &array));
  succeeds(CALL(array_set)(array, 0, 1, number));

  heddle_value argument = {.kind = HEDDLE_VALUE_ARRAY, .array = array};
  heddle_call call = {
      .size = sizeof call, .arguments = &argument, .argument_count = 1, .grid = {1}, .block = {1}};
  failsWith("argument", CALL(function_call)(NULL, &call, NULL));
  succeeds(CALL(function_call)(kernel, &call, NULL));
  succeeds(CALL(array_get)(array, 0, 1, number));

  CALL(session_destroy)(session);
  CALL(module_destroy)(module);
  CALL(function_destroy)(kernel);
  CALL(array_destroy)(array);
  return NULL;
}

static void describeLayoutAndDocument(void) {
  heddle_layout *layout;
  heddle_text *text;
  succeeds(CALL(layout_parse)("MFMA_F32_16x16x16_F16.C", NULL, &layout));
  succeeds(CALL(layout_explain)(layout, NULL, &text));
  CALL(text_destroy)(text);
  CALL(layout_destroy)(layout);

  heddle_workspace *workspace;
  heddle_document *document;
  heddle_diagnostics *diagnostics;
  succeeds(CALL(workspace_create)(&workspace));
  succeeds(CALL(document_create)(workspace, kSquare, 20, "cut.mlir", NULL, &document));
  succeeds(CALL(document_check)(document, &diagnostics));
  if (CALL(diagnostics_count)(diagnostics) == 0)
    fail("the cut text has no diagnostic");
  CALL(diagnostics_destroy)(diagnostics);
  CALL(workspace_destroy)(workspace);
  CALL(document_destroy)(document);
}

int main(int argc, char **argv) {
  if (argc != 2 || !(library = dlopen(argv[1], RTLD_NOW | RTLD_LOCAL)))
    fail(argc == 2 ? dlerror() : "usage: dlopen_client LIBRARY");
  if (CALL(version)() >> 16 != HEDDLE_VERSION_MAJOR)
    fail("the library has another major version");

  double numbers[] = {3, 4};
  pthread_t other;
  if (pthread_create(&other, NULL, square, &numbers[0]) != 0)
    fail("cannot start a thread");
  square(&numbers[1]);
  pthread_join(other, NULL);
  describeLayoutAndDocument();
  printf("%g %g\n", numbers[0], numbers[1]);
  return 0;
}
