/* Runs @main of the MLIR on standard input. */

#include <heddle/heddle.h>

#include <stdio.h>

int main(void) {
  static char text[1 << 16];
  size_t size = fread(text, 1, sizeof text, stdin);
  heddle_session *session = NULL;
  heddle_module *module = NULL;
  heddle_function *function = NULL;
  heddle_error *error = heddle_session_create(NULL, &session);
  if (!error)
    error = heddle_module_parse(session, text, size, "<stdin>", &module);
  if (!error)
    error = heddle_function_create(module, "main", NULL, &function);
  if (!error)
    error = heddle_function_call(function, NULL, NULL);
  if (error)
    fprintf(stderr, "%s\n", heddle_error_message(error));
  heddle_function_destroy(function);
  heddle_module_destroy(module);
  heddle_session_destroy(session);
  return error != NULL;
}
