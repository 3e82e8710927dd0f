/* Heddle's C interface, for C99 and C++11 or later.
 *
 * Errors.    A function that can fail returns a heddle_error, or NULL for success, and writes its
 *            results through its last parameters. After a failure those are NULL or untouched. A
 *            NULL that is not said to be allowed, or a number that is not in its enum, fails with
 *            the code "argument". A function that cannot fail answers those with 0, "" or NULL.
 * Ownership. An error, and what arrives through a pointer to a non-const handle, is yours: pass it
 *            once to its _destroy function. A const handle or a string that an accessor returns is
 *            borrowed, and lasts as long as the handle that it came from. Heddle keeps no pointer
 *            that you pass in, unless the function says so.
 * Strings.   All text is UTF-8. Names end in a NUL. Source text comes with its size in bytes, and
 *            with `file`, which is only what diagnostics call it, and may be NULL.
 * Structs.   Where a struct starts with `size`, set that to its sizeof. Zero is the default of
 *            every other field, and an int that turns something on does so unless it is zero.
 * Threads.   A session or a workspace, with the handles made from it, is for one thread at a time.
 *            Separate ones are independent. Functions that take only const handles may run
 *            concurrently. The child of a fork cannot use or destroy its parent's handles.
 * Callbacks. They run on the calling thread, during the call that caused them, and their arguments
 *            last until they return. They must return, and must not destroy the session or what
 *            was made from it. They may interrupt it; any other use of it fails.
 * Crashes.   No input ends your process: parsing, compiling and running happen in a worker
 *            process, whose death is an error like any other. The one exception is a call on
 *            your own GPU memory: see heddle_function_call. Heddle installs no signal handler.
 * Versions.  A later version only adds: functions, fields at the end of structs, values of enums,
 *            diagnostic codes and keys of JSON objects. Expect those that you do not know. An older
 *            library refuses a struct in which a field that it does not know is set.
 */
#ifndef HEDDLE_HEDDLE_H
#define HEDDLE_HEDDLE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define HEDDLE_API __attribute__((visibility("default")))

/* Every enum is as wide as an int. C++ has to be told that it may hold values of later versions. */
#ifdef __cplusplus
#define HEDDLE_ENUM_BASE : int
#else
#define HEDDLE_ENUM_BASE
#endif

#define HEDDLE_VERSION_MAJOR 0
#define HEDDLE_VERSION_MINOR 2

/* The library's version, as major << 16 | minor. */
HEDDLE_API uint32_t heddle_version(void);

/* ---- Text ---------------------------------------------------------------------------------- */

/* Text or bytes that the library produced. */
typedef struct heddle_text heddle_text;

/* The contents, followed by a NUL that the size does not count. */
HEDDLE_API const char *heddle_text_data(const heddle_text *text);
/* In bytes. */
HEDDLE_API size_t heddle_text_size(const heddle_text *text);
/* Frees it. Accepts NULL. */
HEDDLE_API void heddle_text_destroy(heddle_text *text);

/* ---- Diagnostics --------------------------------------------------------------------------- */

/* One finding, a list of them, and the failure of a call. */
typedef struct heddle_diagnostic heddle_diagnostic;
typedef struct heddle_diagnostics heddle_diagnostics;
typedef struct heddle_error heddle_error;

typedef enum heddle_severity HEDDLE_ENUM_BASE {
  HEDDLE_SEVERITY_ERROR = 0,
  HEDDLE_SEVERITY_WARNING = 1,
  HEDDLE_SEVERITY_REMARK = 2
} heddle_severity;

/* Lines and columns count from 1, columns in bytes, and the end is exclusive. Line 0 means that
 * the place is unknown. `file` is borrowed and never NULL. It will never grow. */
typedef struct heddle_range {
  const char *file;
  int32_t line, column;
  int32_t end_line, end_column;
} heddle_range;

/* Only an error makes a call fail. */
HEDDLE_API heddle_severity heddle_diagnostic_severity(const heddle_diagnostic *diagnostic);
/* A stable name, such as "race". */
HEDDLE_API const char *heddle_diagnostic_code(const heddle_diagnostic *diagnostic);
/* What is wrong, without the place, the severity or the code. */
HEDDLE_API const char *heddle_diagnostic_message(const heddle_diagnostic *diagnostic);
/* Where it is in the source. */
HEDDLE_API heddle_range heddle_diagnostic_range(const heddle_diagnostic *diagnostic);

/* Notes add detail, often at another place. */
HEDDLE_API size_t heddle_diagnostic_note_count(const heddle_diagnostic *diagnostic);
/* A note's message, or NULL past the last one. `range` may be NULL. */
HEDDLE_API const char *heddle_diagnostic_note(const heddle_diagnostic *diagnostic, size_t index,
                                              heddle_range *range);

/* A fix replaces one range of the source. Several are alternatives. */
HEDDLE_API size_t heddle_diagnostic_fix_count(const heddle_diagnostic *diagnostic);
/* A fix's title, or NULL past the last one. `range` and `replacement` may be NULL. */
HEDDLE_API const char *heddle_diagnostic_fix(const heddle_diagnostic *diagnostic, size_t index,
                                             heddle_range *range, const char **replacement);

/* How many there are, of every severity. */
HEDDLE_API size_t heddle_diagnostics_count(const heddle_diagnostics *diagnostics);
/* One diagnostic, or NULL past the last one. */
HEDDLE_API const heddle_diagnostic *heddle_diagnostics_get(const heddle_diagnostics *diagnostics,
                                                           size_t index);
/* Frees it. Accepts NULL. */
HEDDLE_API void heddle_diagnostics_destroy(heddle_diagnostics *diagnostics);

/* The message of the first error. */
HEDDLE_API const char *heddle_error_message(const heddle_error *error);
/* The code of the first error. Programs should go by this, since messages may change. */
HEDDLE_API const char *heddle_error_code(const heddle_error *error);
/* Everything that was reported on the way to the failure. At least one is an error. */
HEDDLE_API const heddle_diagnostics *heddle_error_diagnostics(const heddle_error *error);
/* Frees it. Accepts NULL. */
HEDDLE_API void heddle_error_destroy(heddle_error *error);

/* The name of a diagnostic code, or NULL past the last one. `explanation` may be NULL. */
HEDDLE_API const char *heddle_code_get(size_t index, const char **explanation);

/* ---- Sessions ------------------------------------------------------------------------------ */

/* A device, and the worker processes that compile for it and run on it. Handles made from a
 * session keep it alive, so they can be destroyed in any order. */
typedef struct heddle_session heddle_session;

typedef enum heddle_output HEDDLE_ENUM_BASE {
  HEDDLE_OUTPUT_STDOUT = 0,
  HEDDLE_OUTPUT_STDERR = 1
} heddle_output;

typedef struct heddle_session_options {
  size_t size;
  /* "auto" (the default), "cpu", "cuda[:N]", "vulkan[:N]", "hip[:N]" or "ssh://HOST[/DEVICE]". */
  const char *device;
  /* Such as "sm_90a". By default the device's own; on the CPU the module's own, else sm_90a. */
  const char *target;
  /* What programs print. By default it goes to the process's own two streams. */
  void (*on_output)(void *context, heddle_output output, const char *text, size_t size);
  /* The warnings and remarks of calls that succeed. By default they are dropped. */
  void (*on_diagnostic)(void *context, const heddle_diagnostic *diagnostic);
  /* Passed to both. It is kept until heddle_session_destroy. */
  void *context;
  /* A folder in which to keep compiled code between runs. It is made if it is missing, may be
   * shared by any number of processes, and holds at most a gigabyte. By default there is none. */
  const char *cache_folder;
} heddle_session_options;

/* Starts no process yet. `options` may be NULL. The device is opened when it is first needed. */
HEDDLE_API heddle_error *heddle_session_create(const heddle_session_options *options,
                                               heddle_session **session);
/* No callback of yours runs after this. What the remaining handles print goes to the process's
 * streams, and compiling an op for which you added a variant fails. */
HEDDLE_API void heddle_session_destroy(heddle_session *session);

/* Lets later modules use the dialects that this IRDL defines. Their ops are checked, printed and
 * transformed, but not run. It replaces what a `file` of the same name defined. Since 0.2. */
HEDDLE_API heddle_error *heddle_session_add_dialects(heddle_session *session, const char *irdl,
                                                     const char *file);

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

/* Reads and verifies MLIR. Its mutable globals are its own. They keep their values from call to
 * call, and are shared with each module that is made from this one, until one defines them anew. */
HEDDLE_API heddle_error *heddle_module_parse(heddle_session *session, const char *text, size_t size,
                                             const char *file, heddle_module **module);
/* Frees it. Accepts NULL. */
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

typedef enum heddle_level HEDDLE_ENUM_BASE {
  /* Every kernel is a gpu.func, and every tile has its layout. */
  HEDDLE_LEVEL_TILES = 0,
  /* What the back ends and the CPU device receive. */
  HEDDLE_LEVEL_THREADS = 1
} heddle_level;

/* Lowers it down to a level, for the target that heddle_module_target names. */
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
/* The same, of those with this name, which for a kernel may leave out its module. Since 0.2. */
HEDDLE_API heddle_error *heddle_module_find(const heddle_module *module, const char *name,
                                            heddle_text **json);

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

/* Picks the ops that match all of the first three fields that are set. */
typedef struct heddle_mark {
  size_t size;
  /* Such as "tile.mma". */
  const char *op;
  /* In the source that the op came from. */
  int32_t line;
  /* Such as "0.3": the fourth op in the regions of the first op in what is printed. */
  const char *path;
  /* Printed after the underline. */
  const char *note;
} heddle_mark;

typedef struct heddle_annotate_options {
  size_t size;
  /* Print only this function. */
  const char *symbol;
  /* Nonzero turns on: ANSI colours, line numbers, each op's place in the source, generic form. */
  int color, line_numbers, locations, generic;
  /* Spaces for each level, up to 16. By default 2. */
  int indent;
  /* The ops to underline. A mark that picks none is an error. */
  const heddle_mark *const *marks;
  size_t mark_count;
  /* With `only_marks` nonzero, lines further than `context_lines` from a marked op are left out. */
  int only_marks, context_lines;
} heddle_annotate_options;

/* The module as MLIR, for people to read. `options` may be NULL. */
HEDDLE_API heddle_error *heddle_module_annotate(heddle_module *module,
                                                const heddle_annotate_options *options,
                                                heddle_text **text);

typedef struct heddle_emit_options {
  size_t size;
  /* Nonzero marks in PTX and ISA which source line each run of instructions came from. */
  int line_markers;
} heddle_emit_options;

typedef enum heddle_emit_kind HEDDLE_ENUM_BASE {
  HEDDLE_EMIT_IR = 0,
  HEDDLE_EMIT_ASSEMBLY = 1,
  HEDDLE_EMIT_BINARY = 2
} heddle_emit_kind;

/* The name of each format in turn, then NULL. `kind` may be NULL. Since 0.2. */
HEDDLE_API const char *heddle_emit_format_get(size_t index, heddle_emit_kind *kind);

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
struct DLManagedTensorVersioned;

/* Filled with zero bits. `type` is an MLIR element type, such as "bf16" or "i32"; "index" is
 * taken for "i64". `shape` may be NULL if `rank` is 0. */
HEDDLE_API heddle_error *heddle_array_create(heddle_session *session, const char *type, size_t rank,
                                             const int64_t *shape, heddle_array **array);
/* Frees it. Accepts NULL. */
HEDDLE_API void heddle_array_destroy(heddle_array *array);

/* What diagnostics call it. */
HEDDLE_API heddle_error *heddle_array_set_name(heddle_array *array, const char *name);

/* The element type, as MLIR spells it. */
HEDDLE_API const char *heddle_array_type(const heddle_array *array);
/* The number of dimensions. */
HEDDLE_API size_t heddle_array_rank(const heddle_array *array);
/* The extent of each dimension. */
HEDDLE_API const int64_t *heddle_array_shape(const heddle_array *array);
/* The number of elements. */
HEDDLE_API size_t heddle_array_count(const heddle_array *array);
/* The bytes that each element takes. */
HEDDLE_API size_t heddle_array_element_size(const heddle_array *array);

/* Where its first element is, if that is in a GPU's memory. Otherwise NULL. Since 0.2. */
HEDDLE_API void *heddle_array_device_address(const heddle_array *array);

/* The current contents, borrowed until the array is next passed to a function. */
HEDDLE_API heddle_error *heddle_array_read(heddle_array *array, const void **data);
/* The same, to be changed. This makes a lost array usable again, filled with zero bits. */
HEDDLE_API heddle_error *heddle_array_write(heddle_array *array, void **data);

/* Converts `count` elements, starting at `first`, to doubles. */
HEDDLE_API heddle_error *heddle_array_get(heddle_array *array, size_t first, size_t count,
                                          double *values);
/* The reverse, which rounds to the nearest value of the type. */
HEDDLE_API heddle_error *heddle_array_set(heddle_array *array, size_t first, size_t count,
                                          const double *values);

typedef struct heddle_memory {
  size_t size;
  /* The first element. */
  void *data;
  /* As for heddle_array_create. */
  const char *type;
  size_t rank;
  const int64_t *shape;
  /* In elements, and of either sign. By default those of a dense, row-major array. */
  const int64_t *strides;
  /* Nonzero makes a call fail that changes it. */
  int64_t read_only;
} heddle_memory;

/* An array that stands for your own host memory, which has to outlive it. Calls see its current
 * contents, and their writes reach it. Arguments that overlap do so for the function too, unless
 * a parameter's type cannot describe the strides: that one gets a dense copy. */
HEDDLE_API heddle_error *heddle_array_borrow(heddle_session *session, const heddle_memory *memory,
                                             heddle_array **array);

/* An array that stands for your own tensor, in DLPack's unversioned form. On success the tensor is
 * Heddle's, which calls its deleter in the end. In host memory it is passed as
 * heddle_array_borrow's are. In CUDA or ROCm memory it may have any strides
 * and is never copied, but can only be passed to heddle_function_call. */
HEDDLE_API heddle_error *heddle_array_from_dlpack(heddle_session *session,
                                                  struct DLManagedTensor *tensor,
                                                  heddle_array **array);
/* A tensor in host memory that shares the array's elements in the same way. Call its deleter once,
 * from any thread. It may outlive the array and the session. */
HEDDLE_API heddle_error *heddle_array_to_dlpack(heddle_array *array,
                                                struct DLManagedTensor **tensor);
/* As heddle_array_from_dlpack, for DLPack 1.x. A tensor that is marked read-only cannot be written,
 * or passed to a function that may write it. Another major version is refused. */
HEDDLE_API heddle_error *heddle_array_from_dlpack_versioned(heddle_session *session,
                                                            struct DLManagedTensorVersioned *tensor,
                                                            heddle_array **array);
/* As heddle_array_to_dlpack, for DLPack 1.x. It can also share an array that is read-only. */
HEDDLE_API heddle_error *heddle_array_to_dlpack_versioned(heddle_array *array,
                                                          struct DLManagedTensorVersioned **tensor);

typedef struct heddle_ladder_options {
  size_t size;
  /* The emitter's transform kind, 0 to 3. */
  int kind;
  /* Nonzero for an A of M by K, rather than a B of N by K. */
  int is_a;
  /* The width in which the product takes the operand: 4, 8, 16 or 32. By default the array's. */
  int operand_bits;
  /* 4, 2 or 1 packs an array of integers into bytes, low bits first. Values that are narrower than
   * `operand_bits` need kind 0 or 3. By default `operand_bits`, if that is 4. */
  int packed_bits;
  /* Nonzero orders each 32-bit word as tile.unpack's `interleaved` expects. */
  int interleave;
} heddle_ladder_options;

/* Permutes a matrix, whose last axis is K, into the order in which tile.warp.load_a or load_b reads
 * it. Kind 0 gives a matrix again. The others give rows / 16 by K / depth micro tiles, where
 * `depth` is 256 / operand_bits: each as 16 rows, or as one if it is packed more tightly than the
 * operand. */
HEDDLE_API heddle_error *heddle_array_ladder(heddle_array *matrix,
                                             const heddle_ladder_options *options,
                                             heddle_array **result);

/* ---- Functions ----------------------------------------------------------------------------- */

/* A host function or a kernel, compiled. It does not need its module to be kept. */
typedef struct heddle_function heddle_function;
/* What one call returned. */
typedef struct heddle_results heddle_results;

/* With `sanitize` or `profile` nonzero, the function runs on the CPU device, which plays the
 * target. */
typedef struct heddle_function_options {
  size_t size;
  /* A race, a bad access or another finding makes a call fail. */
  int sanitize;
  /* See heddle_results_profile. */
  int profile;
  /* Nonzero gives each call copies of the mutable globals, and leaves the module's as they are. */
  int64_t private_globals;
  /* Nonzero makes it for heddle_debugger_create, and for nothing else. Since 0.2. */
  int64_t debug;
} heddle_function_options;

/* Compiles it. `name` has no '@'; a kernel's is "kernel" or "module::kernel". `options` may be
 * NULL. */
HEDDLE_API heddle_error *heddle_function_create(heddle_module *module, const char *name,
                                                const heddle_function_options *options,
                                                heddle_function **function);
/* Frees it. Accepts NULL. */
HEDDLE_API void heddle_function_destroy(heddle_function *function);
/* For each parameter, the JSON has its "type" and "element" type, and whether it is an "array" and
 * may be "written". "strides" are those that its type fixes, with null for any other, or null if it
 * is dense and row-major. It fails for a tile kernel that leaves its block size open. Since 0.2. */
HEDDLE_API heddle_error *heddle_function_parameters(heddle_function *function, heddle_text **json);

typedef enum heddle_value_kind HEDDLE_ENUM_BASE {
  HEDDLE_VALUE_INTEGER = 0,
  HEDDLE_VALUE_REAL = 1,
  HEDDLE_VALUE_ARRAY = 2,
  /* Only for arguments: see heddle_call. Since 0.2. */
  HEDDLE_VALUE_TENSOR = 3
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
  /* After this long the call is stopped, and fails with the code "timeout". By default never. */
  double timeout_seconds;
  /* For arrays in your own GPU memory: a CUstream or hipStream_t. NULL is the default stream. */
  void *stream;
  /* For such a call too, since 0.2: your allocator of that GPU's memory, in the order of `stream`
   * and aligned to 256 bytes. It serves temporaries, and the arrays among the results, which then
   * stay on the GPU until `release` is called for them: as late as heddle_array_destroy, and on its
   * thread. By default temporaries come from the driver's pool, and results go to host memory. */
  void *(*allocate)(void *context, size_t bytes);
  void (*release)(void *context, void *address);
  void *context;
  /* Since 0.2. Argument i, if its kind is HEDDLE_VALUE_TENSOR, is element i of this array
   * of DLTensor. It is lent for this call only, which saves making a handle. */
  const void *tensors;
} heddle_call;

/* Returns when the function and its kernels have finished. `call` may be NULL for no arguments,
 * and `results` if you want none.
 *
 * A call on your own GPU memory is different, and is the one thing that can end your process. A
 * worker compiles the kernels, but the function runs in your process and on your stream, and
 * returns once its kernels are queued. It has no time-out and cannot be interrupted, what it prints
 * goes to your standard output, and a fault is yours, as with any other kernel. The stream may be
 * under capture, unless host code has to wait for the GPU. */
HEDDLE_API heddle_error *heddle_function_call(heddle_function *function, const heddle_call *call,
                                              heddle_results **results);

/* How many values the function returned. */
HEDDLE_API size_t heddle_results_count(const heddle_results *results);
/* The element type of a result. NULL past the last one. */
HEDDLE_API const char *heddle_results_type(const heddle_results *results, size_t index);
/* One result. An array in `value` is a new handle, and yours. */
HEDDLE_API heddle_error *heddle_results_get(const heddle_results *results, size_t index,
                                            heddle_value *value);
/* A JSON array with the counts of each kernel that ran, line by line. Empty without `profile`. */
HEDDLE_API heddle_error *heddle_results_profile(const heddle_results *results, heddle_text **json);
/* Frees it. Accepts NULL. */
HEDDLE_API void heddle_results_destroy(heddle_results *results);

typedef struct heddle_timing_options {
  size_t size;
  /* By default as many as take a quarter of a second, and at least three. */
  int64_t repeats;
  /* Nonzero empties the device's caches before each repeat. */
  int flush_cache;
} heddle_timing_options;

/* Calls the function once, then times repeats of it on the device, without compiling or copying.
 * Arrays and globals are left as the first call left them. The JSON object holds device, target,
 * repeats, median_seconds, lower_quartile_seconds, upper_quartile_seconds, min_seconds, max_seconds
 * and kernels: [{name, registers, shared_bytes}]. `options` may be NULL. */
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

/* A place in one call on the CPU device, which can move either way. It works on copies of the
 * arrays, and drops what the program prints. All of this is since 0.2.
 *
 * A stop is JSON. Its "reason" is "entry", "step", "breakpoint", "watchpoint", "finding",
 * "not-finite", "limit" or "end", with a "message", the positions of the "breakpoints" that were
 * met, and "findings". "frames", the innermost first, each have a "function", a "site" and
 * "variables" with a "name", a "type", a "shape", a "preview", and for a tile a "layout". The
 * "block" and the "thread" are in focus, among "grid" and "block_size", with "lanes" in a warp. The
 * "active" threads are about to run the op, and "waits" has the "site", "reason" and "threads" of
 * others. "barriers" has the state of each mbarrier of the cluster, in words. */
typedef struct heddle_debugger heddle_debugger;

/* The text that a module was made from, under its name. It will never grow. */
typedef struct heddle_source {
  const char *name, *text;
} heddle_source;

/* A line, or an `element` of memory that is watched for stores: "%name[1, 2]", or "$0[1, 2]" in the
 * call's first argument. Each string may be NULL. It will never grow. */
typedef struct heddle_breakpoint {
  const char *file;
  int64_t line;
  const char *element, *condition;
} heddle_breakpoint;

typedef enum heddle_move {
  HEDDLE_MOVE_CONTINUE = 0,
  HEDDLE_MOVE_REVERSE = 1,
  HEDDLE_MOVE_NEXT = 2,
  HEDDLE_MOVE_BACK = 3,
  HEDDLE_MOVE_INTO = 4,
  HEDDLE_MOVE_OUT = 5
} heddle_move;

/* Starts before the call's first kernel. The `sources` give the values their names. With a
 * function that also has `sanitize`, it stops at each finding. */
HEDDLE_API heddle_error *heddle_debugger_create(heddle_function *function, const heddle_call *call,
                                                const heddle_source *sources, size_t count,
                                                heddle_debugger **debugger);
/* Frees it. Accepts NULL. */
HEDDLE_API void heddle_debugger_destroy(heddle_debugger *debugger);
/* Replaces them all. For each, the JSON has the "site" that it has moved to, or a "problem". */
HEDDLE_API heddle_error *heddle_debugger_set_breakpoints(heddle_debugger *debugger,
                                                         const heddle_breakpoint *breakpoints,
                                                         size_t count, int stop_at_not_finite,
                                                         heddle_text **json);
/* Gives the next stop. */
HEDDLE_API heddle_error *heddle_debugger_move(heddle_debugger *debugger, heddle_move move,
                                              heddle_text **json);
/* Gives the stop in another `block` of three numbers, another `thread`, or at a `link` of the last
 * origin. NULL, -1 and 0 leave them as they are. */
HEDDLE_API heddle_error *heddle_debugger_focus(heddle_debugger *debugger, const int64_t *block,
                                               int64_t thread, int64_t link, heddle_text **json);
/* A copy of the value "%name" in a frame. One that differs by thread has a first axis for them. */
HEDDLE_API heddle_error *heddle_debugger_value(heddle_debugger *debugger, const char *name,
                                               int64_t frame, heddle_array **array);
/* Follows an element back, or with NULL, goes on from a `link`. Outside a kernel, an element is as
 * the call leaves it. Each link of the JSON has a "number", a "depth" of forks, a "site", an "op",
 * a "subject", a "value" and a "note"; whether it is "open", with sources that are not listed; and
 * the "block" and "thread" that made it, if any did. */
HEDDLE_API heddle_error *heddle_debugger_origin(heddle_debugger *debugger, const char *element,
                                                int64_t link, heddle_text **json);

/* ---- Documents ----------------------------------------------------------------------------- */

/* A worker process that reads documents and never runs them. It is apart from every session, so a
 * spinning kernel cannot hold it up. Documents keep their workspace alive. */
typedef struct heddle_workspace heddle_workspace;

/* MLIR text that may be unfinished or wrong. After an edit, only what changed is read again.
 * Lines and columns are as in heddle_range. They do not count a byte order mark, and in a UTF-16
 * file they count the bytes of its UTF-8 form. */
typedef struct heddle_document heddle_document;

/* Returns once the worker is ready, so that the first document is as quick as the others. */
HEDDLE_API heddle_error *heddle_workspace_create(heddle_workspace **workspace);
/* Releases the handle. Its worker ends with the last of its documents. */
HEDDLE_API void heddle_workspace_destroy(heddle_workspace *workspace);

/* Makes the call in progress on one of its documents, if there is one, fail with the code
 * "interrupted". Safe from any thread, and in a signal handler. */
HEDDLE_API void heddle_workspace_interrupt(const heddle_workspace *workspace);

typedef enum heddle_markup HEDDLE_ENUM_BASE {
  HEDDLE_MARKUP_PLAIN = 0,
  HEDDLE_MARKUP_MARKDOWN = 1
} heddle_markup;

typedef struct heddle_document_options {
  size_t size;
  /* For code that names no target of its own. Without either, limits and layouts are those of
   * sm_90a, and any matrix instruction is accepted. */
  const char *target;
  /* If not 0, `target` also replaces those that the text names. */
  int override_target;
  /* How the documentation of items is written. */
  heddle_markup markup;
  /* IRDL, as for heddle_session_add_dialects. Since 0.2. */
  const char *dialects;
} heddle_document_options;

/* Copies the text, and does not read it yet. `options` may be NULL. */
HEDDLE_API heddle_error *heddle_document_create(heddle_workspace *workspace, const char *text,
                                                size_t size, const char *file,
                                                const heddle_document_options *options,
                                                heddle_document **document);
/* Frees it. Accepts NULL. */
HEDDLE_API void heddle_document_destroy(heddle_document *document);

/* Replaces all of the options. */
HEDDLE_API heddle_error *heddle_document_configure(heddle_document *document,
                                                   const heddle_document_options *options);

/* Replaces `length` bytes, from byte `offset` of the text as it was given. No work is done until
 * the next question, so a burst of edits costs as much as one. */
HEDDLE_API heddle_error *heddle_document_edit(heddle_document *document, size_t offset,
                                              size_t length, const char *text, size_t size);

/* All that is wrong with the text, in order: syntax, the rules of each op, and the static checks.
 * Errors in the text are no failure of the call, and neither is a crash of the analysis. */
HEDDLE_API heddle_error *heddle_document_check(heddle_document *document,
                                               heddle_diagnostics **diagnostics);

/* The text with regular indentation and spacing, and the same comments, names and line breaks.
 * `indent` is one level, or NULL for two spaces. Fails if the braces do not match. */
HEDDLE_API heddle_error *heddle_document_format(heddle_document *document, const char *indent,
                                                heddle_text **text);

/* ---- Questions about a document ------------------------------------------------------------ */

typedef enum heddle_item_kind HEDDLE_ENUM_BASE {
  HEDDLE_ITEM_TEXT = 0,
  HEDDLE_ITEM_DIALECT = 1,
  HEDDLE_ITEM_OP = 2,
  HEDDLE_ITEM_VALUE = 3,
  HEDDLE_ITEM_ARGUMENT = 4,
  HEDDLE_ITEM_BLOCK = 5,
  HEDDLE_ITEM_MODULE = 6,
  HEDDLE_ITEM_FUNCTION = 7,
  HEDDLE_ITEM_KERNEL = 8,
  HEDDLE_ITEM_SYMBOL = 9,
  HEDDLE_ITEM_TYPE = 10,
  HEDDLE_ITEM_ATTRIBUTE = 11,
  HEDDLE_ITEM_KEY = 12,
  HEDDLE_ITEM_ENUM_CASE = 13,
  HEDDLE_ITEM_INTRINSIC = 14,
  HEDDLE_ITEM_KEYWORD = 15,
  HEDDLE_ITEM_NUMBER = 16,
  HEDDLE_ITEM_STRING = 17,
  HEDDLE_ITEM_COMMENT = 18,
  HEDDLE_ITEM_REGION = 19,
  HEDDLE_ITEM_PASS = 20
} heddle_item_kind;

typedef enum heddle_item_flag HEDDLE_ENUM_BASE {
  /* The name is defined here, not used. */
  HEDDLE_ITEM_DEFINITION = 1,
  /* The parameter that the cursor is on. */
  HEDDLE_ITEM_ACTIVE = 2,
  /* A host function that can be run as it is. */
  HEDDLE_ITEM_RUNNABLE = 4,
  /* It is or holds code for a GPU. */
  HEDDLE_ITEM_DEVICE_CODE = 8
} heddle_item_flag;

/* One part of an answer; each question says what its fields mean. No string is NULL. Only the
 * library makes these, and later versions may add fields at the end. */
typedef struct heddle_item {
  heddle_item_kind kind;
  uint32_t flags;
  /* The index of the item that holds this one, or -1. */
  int32_t parent;
  /* The name, and all that belongs to it. */
  heddle_range range, extent;
  const char *label, *detail, *documentation;
} heddle_item;

/* The answer to a question. It does not need its document to be kept. */
typedef struct heddle_items heddle_items;

/* 0 if there is no answer. */
HEDDLE_API size_t heddle_items_count(const heddle_items *items);
/* One item, or NULL past the last one. */
HEDDLE_API const heddle_item *heddle_items_get(const heddle_items *items, size_t index);
/* Frees it. Accepts NULL. */
HEDDLE_API void heddle_items_destroy(heddle_items *items);

/* What is at a place, if anything: an item whose documentation explains its range, then one for
 * each layout that is drawn there, with a caption as its label and the layout's text as its detail.
 */
HEDDLE_API heddle_error *heddle_document_hover(heddle_document *document, int32_t line,
                                               int32_t column, heddle_items **items);

/* What could be written at a place, best first. An item's label replaces its range, and its detail
 * is a type or a summary. Long lists are narrowed down by what has been typed of the name, so ask
 * again when that changes; filtering the rest is left to you. */
HEDDLE_API heddle_error *heddle_document_complete(heddle_document *document, int32_t line,
                                                  int32_t column, heddle_items **items);

/* The form of the op or call being written: one item whose label is that form, then one for each
 * parameter, whose label is a part of it. */
HEDDLE_API heddle_error *heddle_document_signature(heddle_document *document, int32_t line,
                                                   int32_t column, heddle_items **items);

/* Each place that has the value, block, symbol or alias named at this place. */
HEDDLE_API heddle_error *heddle_document_references(heddle_document *document, int32_t line,
                                                    int32_t column, heddle_items **items);

/* The edits that would rename it: each label replaces its range. The sigil of `name` may be left
 * out. Fails with the code "argument" if the name is not valid, or is taken. */
HEDDLE_API heddle_error *heddle_document_rename(heddle_document *document, int32_t line,
                                                int32_t column, const char *name,
                                                heddle_items **items);

/* Modules, functions, other symbols and aliases, each after its parent. */
HEDDLE_API heddle_error *heddle_document_symbols(heddle_document *document, heddle_items **items);

/* What spans several lines and could be folded away: regions, attributes and runs of comments. */
HEDDLE_API heddle_error *heddle_document_folds(heddle_document *document, heddle_items **items);

/* The kind of each word on these lines, in order. */
HEDDLE_API heddle_error *heddle_document_tokens(heddle_document *document, int32_t first_line,
                                                int32_t last_line, heddle_items **items);

/* Short labels, such as layouts and sizes, to be shown after their ranges on these lines. */
HEDDLE_API heddle_error *heddle_document_hints(heddle_document *document, int32_t first_line,
                                               int32_t last_line, heddle_items **items);

/* The name of the target in force at a place. It is empty if nothing names one. */
HEDDLE_API heddle_error *heddle_document_target(heddle_document *document, int32_t line,
                                                int32_t column, heddle_text **name);

/* ---- The reference manual ------------------------------------------------------------------ */

/* The ops, attributes, types, dialects and passes of this name, such as "gpu.launch",
 * "#gpu.address_space", "memref" or "canonicalize". The `#`, `!` or `--` may be left out. An item's
 * detail is its summary. Fails with the code "unknown-name", and a suggestion, if there is none. */
HEDDLE_API heddle_error *heddle_reference_find(const char *name, heddle_markup markup,
                                               heddle_items **items);

/* ---- Explanations -------------------------------------------------------------------------- */

/* Targets, intrinsics and layouts are tables and arithmetic, so they need no session. The const
 * handles and the strings of the tables last as long as the library. A struct that Heddle fills
 * in starts with a size, which you set. No more than that is written, and fields that the library
 * does not know become zero. */

typedef enum heddle_format HEDDLE_ENUM_BASE {
  HEDDLE_FORMAT_TEXT = 0,
  HEDDLE_FORMAT_MARKDOWN = 1,
  HEDDLE_FORMAT_JSON = 2,
  HEDDLE_FORMAT_SVG = 3
} heddle_format;

typedef struct heddle_explain_options {
  size_t size;
  heddle_format format;
  /* For text: whether to use ANSI colours, and the columns that a line may take (default 100). */
  int color;
  int width;
  /* For an intrinsic: IREE's col_major form, and the one operand to show. */
  int col_major;
  const char *operand;
  /* Picks out what one lane holds. Lanes count on through the warps. */
  const int64_t *lane;
  /* Picks out one element, by `element_rank` coordinates; of C, unless `operand` says otherwise. */
  const int64_t *element;
  size_t element_rank;
} heddle_explain_options;

/* ---- Targets ------------------------------------------------------------------------------- */

/* A kind of GPU that Heddle compiles for. */
typedef struct heddle_target heddle_target;

/* A "unit" runs whole workgroups: an SM, a compute unit or a workgroup processor. */
typedef struct heddle_target_info {
  size_t size;
  const char *name;
  /* Such as "NVIDIA", and "Hopper". */
  const char *vendor;
  const char *architecture;
  /* Heddle compiles for the first. Unused entries are 0. */
  int32_t subgroup_sizes[4];
  int64_t max_workgroup_threads;
  int64_t max_workgroup_sizes[3];
  int64_t max_workgroup_counts[3];
  int64_t max_cluster_size;
  int64_t max_workgroup_memory_bytes;
  int32_t memory_banks;
  /* These are 0 where a target stands for many kinds of hardware. Registers have 32 bits. */
  int32_t simds_per_unit;
  int32_t threads_per_unit;
  int32_t registers_per_unit;
  int64_t memory_bytes_per_unit;
  /* IREE's ComputeBitwidths, StorageBitwidths, SubgroupOps and DotProductOps. */
  uint32_t compute_flags;
  uint32_t storage_flags;
  uint32_t subgroup_flags;
  uint32_t dot_product_flags;
} heddle_target_info;

/* Each target in turn, or NULL past the last one. */
HEDDLE_API const heddle_target *heddle_target_get(size_t index);
/* By name, architecture or product, such as "gfx942", "cdna3" or "MI300X". */
HEDDLE_API heddle_error *heddle_target_find(const char *name, const heddle_target **target);
/* Describes the target. */
HEDDLE_API heddle_error *heddle_target_describe(const heddle_target *target,
                                                heddle_target_info *info);
/* The name of a card, or NULL past the last one. `units` may be NULL. */
HEDDLE_API const char *heddle_target_product(const heddle_target *target, size_t index,
                                             int32_t *units);
/* Takes any name that heddle_target_find does. Here and below, `options` may be NULL. */
HEDDLE_API heddle_error *
heddle_target_explain(const char *name, const heddle_explain_options *options, heddle_text **text);

/* ---- Layouts ------------------------------------------------------------------------------- */

/* Which element of a tile each register, lane and warp holds (a fragment), or each offset of
 * shared memory. A layout never changes. */
typedef struct heddle_layout heddle_layout;

typedef enum heddle_axis HEDDLE_ENUM_BASE {
  HEDDLE_AXIS_REGISTER = 0,
  HEDDLE_AXIS_LANE = 1,
  HEDDLE_AXIS_WARP = 2,
  HEDDLE_AXIS_OFFSET = 3
} heddle_axis;

/* `element` is the position in the lane's vector, on the register axis. It will never grow. */
typedef struct heddle_place {
  int64_t element, lane, warp;
} heddle_place;

/* Reads a layout's text, such as "8x8 register[2:d1] lane[4:d1*2, 8:d0]", or "64x64" for row-major
 * shared memory, or names an operand, as "MFMA_F32_16x16x16_F16.C". Steps such as "| slice d1" may
 * follow. `target` may be NULL; it chooses among intrinsics that share a mnemonic. */
HEDDLE_API heddle_error *heddle_layout_parse(const char *text, const heddle_target *target,
                                             heddle_layout **layout);
/* The layout in the text of a type: a tensor with a #ttg or a #tile.layout, or a !ttg.memdesc.
 * Since 0.2. */
HEDDLE_API heddle_error *heddle_layout_of_type(heddle_session *session, const char *type,
                                               heddle_layout **layout);
/* Frees it. Accepts NULL. */
HEDDLE_API void heddle_layout_destroy(heddle_layout *layout);

/* The canonical text, which heddle_layout_parse reads. */
HEDDLE_API const char *heddle_layout_text(const heddle_layout *layout);
/* The number of the tile's dimensions. */
HEDDLE_API size_t heddle_layout_rank(const heddle_layout *layout);
/* The extent of each dimension. */
HEDDLE_API const int64_t *heddle_layout_shape(const heddle_layout *layout);
/* How many registers, lanes or warps there are; or offsets, with any padding. */
HEDDLE_API int64_t heddle_layout_size(const heddle_layout *layout, heddle_axis axis);
/* Whether both put every element in the same places. */
HEDDLE_API int heddle_layout_equal(const heddle_layout *first, const heddle_layout *second);
/* The width of the operand's type if the layout was made from an operand, else 0. */
HEDDLE_API int32_t heddle_layout_element_bits(const heddle_layout *layout);

/* The element at a place. Here and below, `coordinates` has one entry for each dimension. */
HEDDLE_API heddle_error *heddle_layout_apply(const heddle_layout *fragment, heddle_place place,
                                             int64_t *coordinates);
/* Writes the first `capacity` places that hold the element, and how many there are in all. */
HEDDLE_API heddle_error *heddle_layout_owners(const heddle_layout *fragment,
                                              const int64_t *coordinates, heddle_place *places,
                                              size_t capacity, size_t *count);
/* Where an element is in shared memory, counted in elements. */
HEDDLE_API heddle_error *heddle_layout_offset(const heddle_layout *shared,
                                              const int64_t *coordinates, int64_t *offset);

/* `count` tiles side by side along `dim`, told apart by `axis`. */
HEDDLE_API heddle_error *heddle_layout_repeat(const heddle_layout *layout, heddle_axis axis,
                                              int64_t dim, int64_t count, heddle_layout **repeated);
/* The same tile on `count` times as many registers, lanes or warps. */
HEDDLE_API heddle_error *heddle_layout_replicate(const heddle_layout *fragment, heddle_axis axis,
                                                 int64_t count, heddle_layout **replicated);
/* What a reduction along `dim` leaves. */
HEDDLE_API heddle_error *heddle_layout_slice(const heddle_layout *fragment, int64_t dim,
                                             heddle_layout **sliced);
/* Dimension i of the result is dimension order[i] of the layout. */
HEDDLE_API heddle_error *heddle_layout_permute(const heddle_layout *layout, const int64_t *order,
                                               heddle_layout **permuted);
/* The same elements in row-major order, in another shape. */
HEDDLE_API heddle_error *heddle_layout_reshape(const heddle_layout *layout, const int64_t *shape,
                                               size_t rank, heddle_layout **reshaped);
/* From an element's row-major number, as an offset, to its [warp, lane, register] or [offset].
 * It fails for a layout with copies, a swizzle or padding. */
HEDDLE_API heddle_error *heddle_layout_invert(const heddle_layout *layout, heddle_layout **inverse);
/* From each place of `layout` to where `other` keeps the same element, written as above. */
HEDDLE_API heddle_error *heddle_layout_compose(const heddle_layout *layout,
                                               const heddle_layout *other,
                                               heddle_layout **composed);

typedef enum heddle_conversion HEDDLE_ENUM_BASE {
  /* Every lane renames its registers alike. */
  HEDDLE_CONVERSION_FREE = 0,
  HEDDLE_CONVERSION_WITHIN_SUBGROUP = 1,
  HEDDLE_CONVERSION_THROUGH_SHARED_MEMORY = 2
} heddle_conversion;

/* What it takes to move a tile from one fragment to another. */
HEDDLE_API heddle_error *heddle_layout_conversion(const heddle_layout *from,
                                                  const heddle_layout *to,
                                                  heddle_conversion *conversion);

typedef struct heddle_bank_conflicts {
  size_t size;
  /* What a lane moves in one instruction. */
  int64_t access_bits;
  /* The most different words that lanes served together want from one bank. 1 is no conflict. */
  int64_t ways;
  /* Trips to memory for the whole fragment, and how many it would be without conflicts. */
  int64_t passes;
  int64_t ideal_passes;
} heddle_bank_conflicts;

/* For reading or writing `fragment` at the origin of `shared`. With no target there are 32 banks.
 */
HEDDLE_API heddle_error *heddle_layout_bank_conflicts(const heddle_layout *fragment,
                                                      const heddle_layout *shared,
                                                      int32_t element_bits,
                                                      const heddle_target *target,
                                                      heddle_bank_conflicts *conflicts);
/* `shared` with the simplest swizzle, and with the least padding, under which none of the
 * fragments has a conflict. Each is NULL if there is none. */
HEDDLE_API heddle_error *heddle_layout_remove_conflicts(const heddle_layout *const *fragments,
                                                        size_t count, const heddle_layout *shared,
                                                        int32_t element_bits,
                                                        const heddle_target *target,
                                                        heddle_layout **swizzled,
                                                        heddle_layout **padded);

/* Describes and draws the layout. */
HEDDLE_API heddle_error *heddle_layout_explain(const heddle_layout *layout,
                                               const heddle_explain_options *options,
                                               heddle_text **text);

/* ---- Intrinsics ---------------------------------------------------------------------------- */

/* A matrix instruction. A product computes C (m by n) += A (m by k) * B (k by n). */
typedef struct heddle_intrinsic heddle_intrinsic;

typedef struct heddle_intrinsic_info {
  size_t size;
  const char *name;
  /* Such as "MFMA" or "mma.sync". */
  const char *family;
  const char *mnemonic;
  /* k is 0 for ldmatrix and stmatrix. */
  int32_t m, n, k;
  int32_t subgroup_size;
  /* How many subgroups issue it together. */
  int32_t subgroups;
  /* In IREE's MMAIntrinsic, VirtualMMAIntrinsic or ScaledMMAIntrinsic; -1 if it is in none. */
  int32_t iree_value;
  /* A, B, C and any scales; or "D" and "address". */
  size_t operand_count;
  /* For a virtual intrinsic, the one that it issues. */
  const heddle_intrinsic *base;
} heddle_intrinsic_info;

typedef struct heddle_operand_info {
  size_t size;
  const char *name;
  /* As MLIR spells it. */
  const char *type;
  /* The elements in a lane. It is 0 where there is no layout: NV_WMMA's is opaque, and wgmma's B
   * is in shared memory. */
  int64_t vector_length;
  /* IREE's GPUMMASingleSubgroupLayout, with `rank` entries in each list; 0 if there is none. */
  size_t rank;
  int64_t outer[3], thread[3], tstrides[3], element[3];
} heddle_operand_info;

/* Each intrinsic in turn, or NULL past the last one. */
HEDDLE_API const heddle_intrinsic *heddle_intrinsic_get(size_t index);
/* By name or mnemonic, in any letter case. A mnemonic can mean one thing on one target and another
 * on the next; `target`, which may be NULL, chooses. A scaled MFMA has f4E2M1FN inputs, unless its
 * name gives others, as MFMA_SCALE_F32_16x16x128_F8E5M2_F6E2M3FN does. */
HEDDLE_API heddle_error *heddle_intrinsic_find(const char *name, const heddle_target *target,
                                               const heddle_intrinsic **intrinsic);
/* Describes the intrinsic. */
HEDDLE_API heddle_error *heddle_intrinsic_describe(const heddle_intrinsic *intrinsic,
                                                   heddle_intrinsic_info *info);
/* Whether the target has it. */
HEDDLE_API int heddle_intrinsic_runs_on(const heddle_intrinsic *intrinsic,
                                        const heddle_target *target);
/* Each of IREE's virtual intrinsics that issue this one, or NULL past the last one. */
HEDDLE_API const heddle_intrinsic *heddle_intrinsic_virtual_form(const heddle_intrinsic *intrinsic,
                                                                 size_t index);
/* Describes operand number `index`. `col_major` is IREE's, and transposes C. */
HEDDLE_API heddle_error *heddle_intrinsic_describe_operand(const heddle_intrinsic *intrinsic,
                                                           size_t index, int col_major,
                                                           heddle_operand_info *info);
/* That operand's fragment. It fails for one that has no layout. */
HEDDLE_API heddle_error *heddle_intrinsic_layout(const heddle_intrinsic *intrinsic, size_t index,
                                                 int col_major, heddle_layout **layout);
/* Describes the intrinsic, and draws its operands. */
HEDDLE_API heddle_error *heddle_intrinsic_explain(const heddle_intrinsic *intrinsic,
                                                  const heddle_explain_options *options,
                                                  heddle_text **text);

/* ---- IREE's dialects ----------------------------------------------------------------------- */

/* The name of an enum of iree_codegen or iree_gpu, such as "TilingLevel", or NULL past the last
 * one. `summary` may be NULL. */
HEDDLE_API const char *heddle_iree_enum_get(size_t index, const char **summary);
/* The name of one of its cases, or NULL past the last one. `value` and `meaning` may be NULL. */
HEDDLE_API const char *heddle_iree_enum_case(const char *name, size_t index, int64_t *value,
                                             const char **meaning);

/* Reads the text of an attribute. As JSON, the answer holds "text", and the properties of IREE's
 * Python bindings under their own names, such as "workgroup_tile_sizes" or "mnk_shape". */
HEDDLE_API heddle_error *heddle_iree_explain_attribute(heddle_session *session,
                                                       const char *attribute,
                                                       const heddle_explain_options *options,
                                                       heddle_text **text);
/* What a workgroup, a subgroup and a lane do under each lowering config, in the whole module or, if
 * `symbol` is not NULL, in one function. As JSON it is {ops: [{op, file, line, ...}]}, with each
 * op's attributes as above, and its "attention", "igemm" or "scaled_contraction" dimensions. */
HEDDLE_API heddle_error *heddle_iree_explain_schedules(heddle_module *module, const char *symbol,
                                                       const heddle_explain_options *options,
                                                       heddle_text **text);

/* ---- Tuning -------------------------------------------------------------------------------- */

/* The tuner looks for the fastest config of each matrix product, convolution, reduction and
 * attention that becomes a kernel. It works on source text, so that it can leave the rest of that
 * text as it was.
 *
 * A candidate is the text of an #iree_codegen.compilation_info. The empty one stands for the op as
 * it is written. A trial is a JSON object of candidate and status, which is "ok", "wrong" or
 * "failed". The first has seconds, and the others have a message. Unless the session's device is a
 * GPU of the target, the seconds are estimated from the CPU device's profile. */

/* Only the library makes this, and later versions may add fields at the end. */
typedef struct heddle_tune_progress {
  /* Which of how many ops is being tuned, counting from 0. */
  size_t op, op_count;
  /* Its candidates: those tried, and all. */
  size_t tried, candidate_count;
  /* Of the op as it is written, and of the best trial. 0 until they are known. */
  double baseline_seconds, best_seconds;
  /* From 0 to 1, by time or by trials, whichever is further along. */
  double fraction;
} heddle_tune_progress;

typedef struct heddle_tune_options {
  size_t size;
  /* For all ops together; by default 60. Each op gets at least two trials, however long they take.
   */
  double budget_seconds;
  /* The most candidates to try for each op, besides the empty one. By default all. */
  int64_t max_trials;
  /* Workers that compile at once. By default one for each core, up to 8. */
  int jobs;
  /* The extents of an op's dynamic loops, in order; the last is repeated. By default 4096. */
  const int64_t *extents;
  size_t extent_count;
  /* Called several times a second. */
  void (*on_progress)(void *context, const heddle_tune_progress *progress);
  void *context;
} heddle_tune_options;

/* Tries candidates, the most promising first, and gives the text with the winners written in. An
 * interruption ends the search, but is no failure: the best so far wins.
 *
 * The report is what heddle_tune_candidates gives, with `interrupted` added. In each op,
 * `candidates` is replaced by candidate_count, by trials (the fastest first), and by winner, which
 * is a candidate or null. `options` may be NULL. */
HEDDLE_API heddle_error *heddle_tune(heddle_session *session, const char *text, size_t size,
                                     const char *file, const heddle_tune_options *options,
                                     heddle_text **tuned, heddle_text **report);

/* The three steps of that, for spreading the trials over processes or machines. They keep no state
 * between calls, and of the options they read only the extents. */

/* A JSON object of device, target, estimated and ops: [{id, op, function, range, has_config,
 * extents, operations, candidates}]. An op's candidates start with the empty one. */
HEDDLE_API heddle_error *heddle_tune_candidates(heddle_session *session, const char *text,
                                                size_t size, const char *file,
                                                const heddle_tune_options *options,
                                                heddle_text **json);

/* Compiles the op `id` with a candidate, checks its result, and times it. A candidate that fails is
 * a trial like any other. */
HEDDLE_API heddle_error *heddle_tune_measure(heddle_session *session, const char *text, size_t size,
                                             const char *file, const heddle_tune_options *options,
                                             size_t id, const char *candidate, heddle_text **trial);

/* The text with a candidate written into the attributes of the op `id`. The ids stay the same. */
HEDDLE_API heddle_error *heddle_tune_apply(heddle_session *session, const char *text, size_t size,
                                           const char *file, size_t id, const char *candidate,
                                           heddle_text **tuned);

/* ---- Variants of your own ------------------------------------------------------------------ */

/* One attempt at one tile op. It lasts until the callback that received it returns. */
typedef struct heddle_dispatch heddle_dispatch;

/* A way to implement one kind of tile op. Yours are tried before layouts are inferred, and so
 * before Heddle's own: by falling priority, then by name. The callbacks run whenever a call of
 * the session compiles such an op, and should give the same answer to the same facts. */
typedef struct heddle_variant {
  size_t size;
  /* Such as "tile.fill". */
  const char *op;
  /* What reports call it, and the attribute tile.variant. */
  const char *name;
  int priority;
  /* "nvidia", "amd", "vulkan", "xe", or a kind of your own for heddle_module_dispatch. NULL stands
   * for the first four. */
  const char *target_kind;
  /* States its predicates with heddle_dispatch_require. NULL accepts every op. */
  void (*check)(void *context, heddle_dispatch *dispatch);
  /* Runs if they all hold, and calls heddle_dispatch_emit or heddle_dispatch_decline. */
  void (*generate)(void *context, heddle_dispatch *dispatch);
  void *context;
} heddle_variant;

/* It replaces one of yours with the same op, name and kind. The strings are copied, and `context`
 * is kept until heddle_session_destroy. What is compiled with variants is not cached on disk. */
HEDDLE_API heddle_error *heddle_session_add_variant(heddle_session *session,
                                                    const heddle_variant *variant);

/* What is known about the op, by a JSON pointer such as "/operands/0/type". A string comes as it
 * is and anything else as JSON, so "" gives it all. NULL if there is no such fact. The facts are
 *
 *   op, text, attributes    its name, the op as MLIR, and each attribute as MLIR by its name
 *   operands, results       each {type, element, shape}, where a dynamic extent is -1. A memref
 *                           adds workgroup, true or false, and on a kind of your own its memory.
 *                           An index adds {low, high, multiple}
 *   target, target_kind     such as "sm_90a" and "nvidia"
 *   scope                   "thread", "warp", "warpgroup", "cta" or "cluster"
 *   threads, lanes, warps   of one team
 *   block, cluster          the launch's sizes along x, y and z
 *   intra, inter            who is in a team, and which teams run, under the conditions around the
 *                           op: {extent, offset, stride} by "lane", "warp" and "warpgroup" */
HEDDLE_API const char *heddle_dispatch_fact(heddle_dispatch *dispatch, const char *pointer);
/* The same for a whole number or a truth value. */
HEDDLE_API int64_t heddle_dispatch_number(const heddle_dispatch *dispatch, const char *pointer,
                                          int64_t otherwise);

/* A named predicate, worded to follow "needs that". Returns `holds`. */
HEDDLE_API int heddle_dispatch_require(heddle_dispatch *dispatch, const char *name, int holds);

/* Adds to the variant's code, which is MLIR. Its `func.func @variant` takes the op's operands and
 * returns its results, and is put in the op's place. It may hold other tile ops, such as a
 * tile.alloc for scratch. Declarations of functions are added to the kernel's module.
 *
 * It may call other functions of the text. One with a single result and the attribute `runs` is
 * called once for the whole kernel, however many ops make the same call with the same operands:
 *
 *   runs = "at_kernel_start"    it takes only arguments of the kernel
 *   runs = "on_host"            the same, before each launch, and the result is passed in
 *   runs = "after_definition"   straight after its one operand is defined
 *
 * Code that is wrong is an error. It does not pass the op on to the next variant. */
HEDDLE_API void heddle_dispatch_emit(heddle_dispatch *dispatch, const char *text);
/* Passes the op on to the next variant, and drops what was emitted. */
HEDDLE_API void heddle_dispatch_decline(heddle_dispatch *dispatch, const char *reason);
/* Makes the call that is compiling fail with this message. No other variant is tried. */
HEDDLE_API void heddle_dispatch_fail(heddle_dispatch *dispatch, const char *message);

typedef struct heddle_target_memory {
  /* What the fact `memory` of a memref in it says. */
  const char *name;
  /* As a memref's type spells it, such as "5" or "#gpu.address_space<workgroup>". NULL for none. */
  const char *space;
  /* The largest memref that it holds. 0 is no limit. */
  int64_t bytes;
} heddle_target_memory;

typedef struct heddle_target_kind {
  size_t size;
  const char *name;
  /* The teams that its tile ops may have, with spaces between them. NULL for all five. */
  const char *scopes;
  /* Of a warp. 0 is 1. */
  int64_t lanes;
  /* If there are any, its tile ops can reach no others. */
  const heddle_target_memory *memories;
  size_t memory_count;
} heddle_target_kind;

/* Describes a kind of your own, or replaces its description. One that is not described refuses no
 * op. For "trn", facts then name the memories hbm (global), sbuf (workgroup) and psum (private).
 * Since 0.2. */
HEDDLE_API heddle_error *heddle_session_add_target_kind(heddle_session *session,
                                                        const heddle_target_kind *kind);

/* Outlines the kernels, and replaces their tile ops through your variants for a target kind of your
 * own. If none fits an op, the error lists why. Buffers and tiles are left for you to place. */
HEDDLE_API heddle_error *heddle_module_dispatch(heddle_module *module, const char *target_kind,
                                                heddle_module **result);

#ifdef __cplusplus
}
#endif

#endif
