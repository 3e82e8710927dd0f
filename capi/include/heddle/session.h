#ifndef HEDDLE_SESSION_H
#define HEDDLE_SESSION_H

#include "core.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Sessions ------------------------------------------------------------------------------ */

/* A device, and the worker processes that compile for it and run on it. Handles made from a
 * session keep it alive, so they can be destroyed in any order. */
typedef struct heddle_session heddle_session;

typedef enum heddle_stream { HEDDLE_STREAM_OUTPUT = 0, HEDDLE_STREAM_ERRORS = 1 } heddle_stream;

/* Callbacks run on the calling thread, during the call that caused them. Their arguments last
 * until they return, and they must not use the session. */
typedef struct heddle_session_options {
  size_t size;
  /* "auto" (the default), "cpu", "cuda[:N]", "vulkan[:N]", "hip[:N]" or "ssh://HOST[/DEVICE]". */
  const char *device;
  /* Such as "sm_90a". By default the device's own; on the CPU the module's own, else sm_90a. */
  const char *target;
  /* Where to leave the reproducers of compiler crashes. By default nothing is written. */
  const char *cache_folder;
  /* What programs print. By default it goes to the process's own two streams. */
  void (*on_output)(void *context, heddle_stream stream, const char *text, size_t size);
  /* The warnings and remarks of calls that succeed. By default they are dropped. */
  void (*on_diagnostic)(void *context, const heddle_diagnostic *diagnostic);
  void *context;
} heddle_session_options;

/* `options` may be NULL. The device is opened when it is first needed. */
HEDDLE_API heddle_error *heddle_session_create(const heddle_session_options *options,
                                               heddle_session **session);
/* No callback runs after this. */
HEDDLE_API void heddle_session_destroy(heddle_session *session);

/* Makes the session's call in progress, if there is one, fail with the code "interrupted". Safe
 * from any thread, and in a signal handler. */
HEDDLE_API void heddle_session_interrupt(const heddle_session *session);

/* Does what mlir-opt would with these flags, which name no input or output file. With
 * --split-input-file some parts may fail while others do not, so errors in the text go to
 * `diagnostics`, and `output` holds the rest. Wrong flags fail with the code "argument". */
HEDDLE_API heddle_error *heddle_session_opt(heddle_session *session, const char *text, size_t size,
                                            const char *file, const char *const *flags,
                                            size_t flag_count, heddle_text **output,
                                            heddle_diagnostics **diagnostics);

/* The main function of the heddle-worker program. No other program has a use for it. */
HEDDLE_API int heddle_worker_main(int argc, char **argv);

/* ---- Modules ------------------------------------------------------------------------------- */

/* A verified program. It never changes: a transformation returns a new module, whose ops keep
 * their places in the original text. */
typedef struct heddle_module heddle_module;

/* Diagnostics will call the text `file`. */
HEDDLE_API heddle_error *heddle_module_parse(heddle_session *session, const char *text, size_t size,
                                             const char *file, heddle_module **module);
HEDDLE_API void heddle_module_destroy(heddle_module *module);

#ifdef __cplusplus
}
#endif

#endif
