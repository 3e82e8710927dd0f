#ifndef HEDDLE_VARIANTS_H
#define HEDDLE_VARIANTS_H

#include "session.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Variants of your own ------------------------------------------------------------------ */

/* One attempt at one tile op. It lasts until the callback that received it returns. */
typedef struct heddle_dispatch heddle_dispatch;

/* A way to implement one kind of tile op. Yours are tried before layouts are inferred, and so
 * before Heddle's own: by falling priority, then by name. The callbacks run on the calling thread,
 * whenever a call of the session compiles such an op. They must not use the session. */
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
 * must last as long as the session. */
HEDDLE_API heddle_error *heddle_session_add_variant(heddle_session *session,
                                                    const heddle_variant *variant);

/* What is known about the op, by a JSON pointer such as "/operands/0/type". A string comes as it
 * is and anything else as JSON, so "" gives it all. NULL if there is no such fact. The facts are
 *
 *   op, text, attributes    its name, the op as MLIR, and each attribute as MLIR by its name
 *   operands, results       each {type, element, shape}, where a dynamic extent is -1. A memref
 *                           adds workgroup, true or false, and an index {low, high, multiple}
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

/* Outlines the kernels, and replaces their tile ops through your variants for a target kind of your
 * own. If none fits an op, the error lists why. Buffers and tiles are left for you to place. */
HEDDLE_API heddle_error *heddle_module_dispatch(heddle_module *module, const char *target_kind,
                                                heddle_module **result);

/* ---- Annotated listings -------------------------------------------------------------------- */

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

typedef struct heddle_listing_options {
  size_t size;
  /* Print only this function. */
  const char *symbol;
  /* Nonzero turns on: ANSI colours, line numbers, each op's place in the source, generic form. */
  int colour, line_numbers, locations, generic;
  /* Spaces for each level, up to 16. By default 2. */
  int indent;
  /* The ops to underline. A mark that picks none is an error. */
  const heddle_mark *const *marks;
  size_t mark_count;
  /* With `only_marks` nonzero, lines further than `context_lines` from a marked op are left out. */
  int only_marks, context_lines;
} heddle_listing_options;

/* The module as MLIR, for people to read. `options` may be NULL. */
HEDDLE_API heddle_error *heddle_module_annotate(heddle_module *module,
                                                const heddle_listing_options *options,
                                                heddle_text **text);

/* ---- Weights ------------------------------------------------------------------------------- */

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

#ifdef __cplusplus
}
#endif

#endif
