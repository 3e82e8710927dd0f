#ifndef HEDDLE_DOCUMENT_H
#define HEDDLE_DOCUMENT_H

#include "core.h"

#ifdef __cplusplus
extern "C" {
#endif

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
HEDDLE_API void heddle_workspace_destroy(heddle_workspace *workspace);

/* Makes the call in progress on one of its documents, if there is one, fail with the code
 * "interrupted". Safe from any thread, and in a signal handler. */
HEDDLE_API void heddle_workspace_interrupt(const heddle_workspace *workspace);

typedef enum heddle_markup { HEDDLE_MARKUP_PLAIN = 0, HEDDLE_MARKUP_MARKDOWN = 1 } heddle_markup;

typedef struct heddle_document_options {
  size_t size;
  /* For code that names no target of its own. Without either, limits and layouts are those of
   * sm_90a, and any matrix instruction is accepted. */
  const char *target;
  /* If not 0, `target` also replaces those that the text names. */
  int override_target;
  /* How the documentation of items is written. */
  heddle_markup markup;
} heddle_document_options;

/* Diagnostics will call the text `file`. `options` may be NULL. */
HEDDLE_API heddle_error *heddle_document_create(heddle_workspace *workspace, const char *text,
                                                size_t size, const char *file,
                                                const heddle_document_options *options,
                                                heddle_document **document);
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

/* Later versions may add kinds. */
typedef enum heddle_item_kind {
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

typedef enum heddle_item_flag {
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

typedef struct heddle_items heddle_items;

HEDDLE_API size_t heddle_items_count(const heddle_items *items);
/* NULL past the last one. */
HEDDLE_API const heddle_item *heddle_items_get(const heddle_items *items, size_t index);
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

#ifdef __cplusplus
}
#endif

#endif
