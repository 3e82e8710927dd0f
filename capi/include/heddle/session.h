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
  /* What programs print. By default it goes to the process's own two streams. */
  void (*on_output)(void *context, heddle_stream stream, const char *text, size_t size);
  /* The warnings and remarks of calls that succeed. By default they are dropped. */
  void (*on_diagnostic)(void *context, const heddle_diagnostic *diagnostic);
  void *context;
  /* A folder in which to keep compiled code between runs. It is made if it is missing, may be
   * shared by any number of processes, and holds at most a gigabyte. By default there is none. */
  const char *cache_folder;
} heddle_session_options;

/* `options` may be NULL. The device is opened when it is first needed. */
HEDDLE_API heddle_error *heddle_session_create(const heddle_session_options *options,
                                               heddle_session **session);
/* No callback runs after this. */
HEDDLE_API void heddle_session_destroy(heddle_session *session);

/* Opens another device and target, named as in the options. Arrays follow, and functions are
 * compiled again when they are next called. After a failure the old ones still hold. */
HEDDLE_API heddle_error *heddle_session_select(heddle_session *session, const char *device,
                                               const char *target);
/* Opens the device, and gives its full name, such as "cuda:0". */
HEDDLE_API heddle_error *heddle_session_device(heddle_session *session, heddle_text **name);

/* A JSON array. For the kind "devices" it holds {name, description, target}, for "passes"
 * {name, summary, options: [{name, summary, values}]}, and for "variants" {op, name, priority}. */
HEDDLE_API heddle_error *heddle_session_list(heddle_session *session, const char *kind,
                                             heddle_text **json);

/* The passes of a pipeline, one a line, each a pipeline of its own. */
HEDDLE_API heddle_error *heddle_session_split_pipeline(heddle_session *session,
                                                       const char *pipeline, heddle_text **steps);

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

/* Adds the definitions in `text`, which replace those of the same names and may use the module's
 * symbols and aliases. A gpu.func outside any gpu.module goes into one called "kernels". */
HEDDLE_API heddle_error *heddle_module_define(heddle_module *module, const char *text, size_t size,
                                              const char *file, heddle_module **result);

/* Runs passes, such as "canonicalize,gpu.module(cse)". A pass that does not suit a whole module
 * runs on each op that it does suit. `seconds`, if not NULL, gets the time that the passes took. */
HEDDLE_API heddle_error *heddle_module_run_passes(heddle_module *module, const char *pipeline,
                                                  double *seconds, heddle_module **result);
/* Applies the transform dialect's sequence @__transform_main from `script`. */
HEDDLE_API heddle_error *heddle_module_run_script(heddle_module *module, const char *script,
                                                  size_t size, const char *file,
                                                  heddle_module **result);

typedef enum heddle_level {
  /* Every kernel is a gpu.func, and every tile has its layout. */
  HEDDLE_LEVEL_TILES = 0,
  /* What the back ends and the CPU device receive. */
  HEDDLE_LEVEL_THREADS = 1
} heddle_level;

HEDDLE_API heddle_error *heddle_module_lower(heddle_module *module, heddle_level level,
                                             heddle_module **result);
/* The steps of that lowering, one a line, each a pipeline for heddle_module_run_passes. */
HEDDLE_API heddle_error *heddle_module_pipeline(heddle_module *module, heddle_level level,
                                                heddle_text **steps);
/* The name of the target that the module would be lowered for. */
HEDDLE_API heddle_error *heddle_module_target(heddle_module *module, heddle_text **name);

/* A JSON array of {name, kind, op, type, range}. The kind is "function", "kernel" or "other", and
 * a kernel's name is "module::kernel". */
HEDDLE_API heddle_error *heddle_module_symbols(const heddle_module *module, heddle_text **json);

/* What the tile compiler decides for each op, as a JSON array of {op, range, layouts, variants}.
 * `layouts` has the text of each result's layout, or null. `variants` has {name, priority, chosen,
 * reason} for each implementation, in the order in which they were tried. */
HEDDLE_API heddle_error *heddle_module_tile_report(heddle_module *module, heddle_text **json);

typedef struct heddle_print_options {
  size_t size;
  /* Print only this function. */
  const char *symbol;
  /* Nonzero prints each op's place in the source. */
  int locations;
} heddle_print_options;

/* As MLIR. `options` may be NULL. */
HEDDLE_API heddle_error *
heddle_module_print(heddle_module *module, const heddle_print_options *options, heddle_text **text);

typedef struct heddle_emit_options {
  size_t size;
  /* Nonzero marks in PTX and ISA which source line each run of instructions came from. */
  int line_markers;
} heddle_emit_options;

/* Compiles to "tiles", "threads", "llvm", "ptx", "cubin", "isa", "hsaco" or "spirv". If the session
 * names no target, one is taken that has the format. `options` may be NULL. */
HEDDLE_API heddle_error *heddle_module_emit(heddle_module *module, const char *format,
                                            const heddle_emit_options *options,
                                            heddle_text **output);

/* ---- Arrays -------------------------------------------------------------------------------- */

/* A dense, row-major array. Types narrower than a byte take a byte each. Heddle moves it to the
 * device when a call needs it there, and back when you read it. If the device faults while it has
 * the only copy, the array is reported lost, and using it fails with the code "array-lost". */
typedef struct heddle_array heddle_array;

struct DLManagedTensor;

/* Filled with zero bits. `type` is an MLIR element type, such as "bf16", "i32" or "index". */
HEDDLE_API heddle_error *heddle_array_create(heddle_session *session, const char *type, size_t rank,
                                             const int64_t *shape, heddle_array **array);
HEDDLE_API void heddle_array_destroy(heddle_array *array);

/* What diagnostics call it. */
HEDDLE_API heddle_error *heddle_array_set_name(heddle_array *array, const char *name);

HEDDLE_API const char *heddle_array_type(const heddle_array *array);
HEDDLE_API size_t heddle_array_rank(const heddle_array *array);
HEDDLE_API const int64_t *heddle_array_shape(const heddle_array *array);
/* The number of elements, and the bytes that each takes. */
HEDDLE_API size_t heddle_array_count(const heddle_array *array);
HEDDLE_API size_t heddle_array_element_size(const heddle_array *array);

/* The current contents, to read or to change until the array is next passed to a function.
 * Asking to change a lost array makes it usable again, filled with zero bits. */
HEDDLE_API heddle_error *heddle_array_read(heddle_array *array, const void **data);
HEDDLE_API heddle_error *heddle_array_write(heddle_array *array, void **data);

/* Converts `count` elements, starting at `first`, to or from doubles. Setting rounds to the
 * nearest value of the type. */
HEDDLE_API heddle_error *heddle_array_get(heddle_array *array, size_t first, size_t count,
                                          double *values);
HEDDLE_API heddle_error *heddle_array_set(heddle_array *array, size_t first, size_t count,
                                          const double *values);

/* An array that stands for your own tensor. On success the tensor is Heddle's, which calls its
 * deleter in the end. In host memory it has to be row-major; calls see its current contents, and
 * their writes reach it. In CUDA or ROCm memory it may have any strides and is never copied, but
 * can only be passed to heddle_function_call. */
HEDDLE_API heddle_error *heddle_array_from_dlpack(heddle_session *session,
                                                  struct DLManagedTensor *tensor,
                                                  heddle_array **array);
/* A tensor in host memory that shares the array's elements in the same way. Call its deleter once,
 * from any thread. It may outlive the array and the session. */
HEDDLE_API heddle_error *heddle_array_to_dlpack(heddle_array *array,
                                                struct DLManagedTensor **tensor);

/* ---- Functions ----------------------------------------------------------------------------- */

/* A host function or a kernel, compiled. */
typedef struct heddle_function heddle_function;
typedef struct heddle_results heddle_results;

/* With either of these nonzero, the function runs on the CPU device, which plays the target. */
typedef struct heddle_function_options {
  size_t size;
  /* A race, a bad access or another finding makes a call fail. */
  int sanitize;
  /* See heddle_results_profile. */
  int profile;
} heddle_function_options;

/* `name` has no '@'; a kernel's is "kernel" or "module::kernel". `options` may be NULL. */
HEDDLE_API heddle_error *heddle_function_create(heddle_module *module, const char *name,
                                                const heddle_function_options *options,
                                                heddle_function **function);
HEDDLE_API void heddle_function_destroy(heddle_function *function);

typedef enum heddle_value_kind {
  HEDDLE_VALUE_INTEGER = 0,
  HEDDLE_VALUE_REAL = 1,
  HEDDLE_VALUE_ARRAY = 2
} heddle_value_kind;

/* An argument or a result. Only the field that the kind names counts. A number is converted to its
 * parameter's type, but never a real to an integer. These come in arrays, so the struct will never
 * grow. */
typedef struct heddle_value {
  heddle_value_kind kind;
  int64_t integer;
  double real;
  heddle_array *array;
} heddle_value;

typedef struct heddle_call {
  size_t size;
  const heddle_value *arguments;
  size_t argument_count;
  /* For a kernel: blocks, threads of a block, and blocks of a cluster, as x, y and z. grid[0] and
   * block[0] are required, and any other 0 stands for 1. */
  int64_t grid[3], block[3], cluster[3];
  int64_t dynamic_shared_bytes;
  /* After this long the call is stopped, and fails with the code "timeout". */
  double timeout_seconds;
  /* For arrays in your own GPU memory: a CUstream or hipStream_t. NULL is the default stream. */
  void *stream;
} heddle_call;

/* Returns when the function and its kernels have finished. `call` may be NULL for no arguments,
 * and `results` if you want none.
 *
 * A call on your own GPU memory is different, and is the one thing that can end your process. A
 * worker compiles the kernels, but the function runs in your process and on your stream, and
 * returns once its kernels are queued. It has no time-out and cannot be interrupted, what it prints
 * goes to your standard output, and a fault is yours, as with any other kernel. */
HEDDLE_API heddle_error *heddle_function_call(heddle_function *function, const heddle_call *call,
                                              heddle_results **results);

HEDDLE_API size_t heddle_results_count(const heddle_results *results);
/* The element type of a result. NULL past the last one. */
HEDDLE_API const char *heddle_results_type(const heddle_results *results, size_t index);
/* An array in `value` is a new handle, and yours. */
HEDDLE_API heddle_error *heddle_results_get(const heddle_results *results, size_t index,
                                            heddle_value *value);
/* A JSON array with the counts of each kernel that ran, line by line. Empty without `profile`. */
HEDDLE_API heddle_error *heddle_results_profile(const heddle_results *results, heddle_text **json);
HEDDLE_API void heddle_results_destroy(heddle_results *results);

typedef struct heddle_timing_options {
  size_t size;
  /* By default as many as take a quarter of a second, and at least three. */
  int64_t repeats;
  /* Nonzero empties the device's caches before each repeat. */
  int flush_cache;
} heddle_timing_options;

/* Calls the function once, then times repeats of it on the device, without compiling or copying.
 * The arrays are left as the first call left them. The JSON object holds device, target, repeats,
 * median_seconds, lower_quartile_seconds, upper_quartile_seconds, min_seconds, max_seconds and
 * kernels: [{name, registers, shared_bytes}]. `options` may be NULL. */
HEDDLE_API heddle_error *heddle_function_time(heddle_function *function, const heddle_call *call,
                                              const heddle_timing_options *options,
                                              heddle_text **json);

/* Calls a function that was made with `sanitize`, whatever the sanitizer finds, and tells which
 * thread last wrote some elements of the array that is argument number `argument`, counted from 0.
 * The JSON array has {kernel, block, subgroup, lane, range} for each, or null if no thread did. */
HEDDLE_API heddle_error *heddle_function_find_writers(heddle_function *function,
                                                      const heddle_call *call, size_t argument,
                                                      const size_t *elements, size_t count,
                                                      heddle_text **json);

#ifdef __cplusplus
}
#endif

#endif
