#ifndef HEDDLE_CATALOGUE_H
#define HEDDLE_CATALOGUE_H

#include "core.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Explanations -------------------------------------------------------------------------- */

/* Targets, intrinsics and layouts are tables and arithmetic, so they need no session. The const
 * handles and the strings of the tables last as long as the library. A struct that Heddle fills
 * in starts with a size, which you set; no more than that is written. */

typedef enum heddle_format {
  HEDDLE_FORMAT_TEXT = 0,
  HEDDLE_FORMAT_MARKDOWN = 1,
  HEDDLE_FORMAT_JSON = 2,
  HEDDLE_FORMAT_SVG = 3
} heddle_format;

typedef struct heddle_explain_options {
  size_t size;
  heddle_format format;
  /* For text: whether to use ANSI colours, and the columns that a line may take (default 100). */
  int32_t color;
  int32_t width;
  /* For an intrinsic: IREE's col_major form, and the one operand to show. */
  int32_t col_major;
  const char *operand;
  /* Picks out what one lane holds. Lanes count on through the warps. */
  const int64_t *lane;
  /* Picks out one element, by `element_rank` coordinates; of C, unless `operand` says otherwise. */
  const int64_t *element;
  size_t element_rank;
} heddle_explain_options;

/* The name of a diagnostic code, or NULL past the last one. `explanation` may be NULL. */
HEDDLE_API const char *heddle_code_get(size_t index, const char **explanation);

/* ---- Targets ------------------------------------------------------------------------------- */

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

/* NULL past the last one. */
HEDDLE_API const heddle_target *heddle_target_get(size_t index);
/* By name, architecture or product, such as "gfx942", "cdna3" or "MI300X". */
HEDDLE_API heddle_error *heddle_target_find(const char *name, const heddle_target **target);
HEDDLE_API heddle_error *heddle_target_get_info(const heddle_target *target,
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

typedef enum heddle_axis {
  HEDDLE_AXIS_REGISTER = 0,
  HEDDLE_AXIS_LANE = 1,
  HEDDLE_AXIS_WARP = 2,
  HEDDLE_AXIS_OFFSET = 3
} heddle_axis;

/* `element` is the position in the lane's vector, on the register axis. */
typedef struct heddle_place {
  int64_t element, lane, warp;
} heddle_place;

/* Reads a layout's text, such as "8x8 register[2:d1] lane[4:d1*2, 8:d0]", or "64x64" for row-major
 * shared memory, or names an operand, as "MFMA_F32_16x16x16_F16.C". Steps such as "| slice d1" may
 * follow. `target` may be NULL; it chooses among intrinsics that share a mnemonic. */
HEDDLE_API heddle_error *heddle_layout_parse(const char *text, const heddle_target *target,
                                             heddle_layout **layout);
HEDDLE_API void heddle_layout_destroy(heddle_layout *layout);

/* The canonical text, which heddle_layout_parse reads. */
HEDDLE_API const char *heddle_layout_text(const heddle_layout *layout);
HEDDLE_API size_t heddle_layout_rank(const heddle_layout *layout);
HEDDLE_API const int64_t *heddle_layout_shape(const heddle_layout *layout);
/* How many registers, lanes or warps there are; or offsets, with any padding. */
HEDDLE_API int64_t heddle_layout_size(const heddle_layout *layout, heddle_axis axis);
HEDDLE_API int heddle_layout_equal(const heddle_layout *first, const heddle_layout *second);
/* The width of the operand's type if the layout was made from an operand, else 0. */
HEDDLE_API int32_t heddle_layout_element_bits(const heddle_layout *layout);

/* In these, `coordinates` has one entry for each dimension. */
HEDDLE_API heddle_error *heddle_layout_apply(const heddle_layout *fragment, heddle_place place,
                                             int64_t *coordinates);
/* Writes the first `capacity` places that hold the element, and how many there are in all. */
HEDDLE_API heddle_error *heddle_layout_owners(const heddle_layout *fragment,
                                              const int64_t *coordinates, heddle_place *places,
                                              size_t capacity, size_t *count);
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
HEDDLE_API heddle_error *heddle_layout_reshape(const heddle_layout *layout, const int64_t *shape,
                                               size_t rank, heddle_layout **reshaped);
/* From an element's row-major number, as an offset, to its [warp, lane, register] or [offset].
 * It fails for a layout with copies, a swizzle or padding. */
HEDDLE_API heddle_error *heddle_layout_invert(const heddle_layout *layout, heddle_layout **inverse);
/* From each place of `layout` to where `other` keeps the same element, written as above. */
HEDDLE_API heddle_error *heddle_layout_compose(const heddle_layout *layout,
                                               const heddle_layout *other,
                                               heddle_layout **composed);

typedef enum heddle_conversion {
  /* Every lane renames its registers alike. */
  HEDDLE_CONVERSION_FREE = 0,
  HEDDLE_CONVERSION_WITHIN_SUBGROUP = 1,
  HEDDLE_CONVERSION_THROUGH_SHARED_MEMORY = 2
} heddle_conversion;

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

/* NULL past the last one. */
HEDDLE_API const heddle_intrinsic *heddle_intrinsic_get(size_t index);
/* By name or mnemonic, in any letter case. A mnemonic can mean one thing on one target and another
 * on the next; `target`, which may be NULL, chooses. A scaled MFMA has f4E2M1FN inputs, unless its
 * name gives others, as MFMA_SCALE_F32_16x16x128_F8E5M2_F6E2M3FN does. */
HEDDLE_API heddle_error *heddle_intrinsic_find(const char *name, const heddle_target *target,
                                               const heddle_intrinsic **intrinsic);
HEDDLE_API heddle_error *heddle_intrinsic_get_info(const heddle_intrinsic *intrinsic,
                                                   heddle_intrinsic_info *info);
HEDDLE_API int heddle_intrinsic_runs_on(const heddle_intrinsic *intrinsic,
                                        const heddle_target *target);
/* NULL past the last one. */
HEDDLE_API const heddle_intrinsic *heddle_intrinsic_virtual_form(const heddle_intrinsic *intrinsic,
                                                                 size_t index);
/* `col_major` is IREE's, and transposes C. */
HEDDLE_API heddle_error *heddle_intrinsic_operand(const heddle_intrinsic *intrinsic, size_t index,
                                                  int col_major, heddle_operand_info *info);
HEDDLE_API heddle_error *heddle_intrinsic_layout(const heddle_intrinsic *intrinsic, size_t index,
                                                 int col_major, heddle_layout **layout);
HEDDLE_API heddle_error *heddle_intrinsic_explain(const heddle_intrinsic *intrinsic,
                                                  const heddle_explain_options *options,
                                                  heddle_text **text);

/* ---- IREE's dialects ----------------------------------------------------------------------- */

struct heddle_session;
struct heddle_module;

/* The name of an enum of iree_codegen or iree_gpu, such as "TilingLevel", or NULL past the last
 * one. `summary` may be NULL. */
HEDDLE_API const char *heddle_iree_enum_get(size_t index, const char **summary);
/* The name of one of its cases, or NULL past the last one. `value` and `meaning` may be NULL. */
HEDDLE_API const char *heddle_iree_enum_case(const char *name, size_t index, int64_t *value,
                                             const char **meaning);

/* Reads the text of an attribute. As JSON, the answer holds "text", and the properties of IREE's
 * Python bindings under their own names, such as "workgroup_tile_sizes" or "mnk_shape". */
HEDDLE_API heddle_error *heddle_iree_explain_attribute(struct heddle_session *session,
                                                       const char *attribute,
                                                       const heddle_explain_options *options,
                                                       heddle_text **text);
/* What a workgroup, a subgroup and a lane do under each lowering config, in the whole module or, if
 * `symbol` is not NULL, in one function. As JSON it is {ops: [{op, file, line, ...}]}, with each
 * op's attributes as above, and its "attention", "igemm" or "scaled_contraction" dimensions. */
HEDDLE_API heddle_error *heddle_iree_explain_schedules(struct heddle_module *module,
                                                       const char *symbol,
                                                       const heddle_explain_options *options,
                                                       heddle_text **text);

#ifdef __cplusplus
}
#endif

#endif
