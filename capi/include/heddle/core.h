/* Heddle's C interface.
 *
 * Errors.    A function that can fail returns a heddle_error, or NULL for success, and writes its
 *            results through its last parameters. After a failure those are NULL or untouched.
 * Ownership. What arrives through a pointer to a non-const handle is yours: pass it once to its
 *            _destroy function, which accepts NULL. A const handle or a string that an accessor
 *            returns is borrowed, and lasts as long as the handle that it came from. Heddle keeps
 *            no pointer that you pass in, unless the function says so.
 * Strings.   All text is UTF-8. Names end in a NUL; source text comes with its size.
 * Threads.   A handle, with those made from it, is for one thread at a time. Separate sessions
 *            are independent. Functions that take only const handles may run concurrently.
 * Crashes.   No input ends your process: parsing, compiling and running happen in a worker
 *            process, whose death is an error like any other.
 * Versions.  A new minor version only adds. A struct that you fill in starts with its own size,
 *            and zero is the default of every other field, so older callers keep working.
 */
#ifndef HEDDLE_CORE_H
#define HEDDLE_CORE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define HEDDLE_API __attribute__((visibility("default")))

#define HEDDLE_VERSION_MAJOR 0
#define HEDDLE_VERSION_MINOR 1

/* The library's version, as major << 16 | minor. */
HEDDLE_API uint32_t heddle_version(void);

/* ---- Text ---------------------------------------------------------------------------------- */

/* Text or bytes that the library produced. */
typedef struct heddle_text heddle_text;

/* The contents, followed by a NUL that the size does not count. */
HEDDLE_API const char *heddle_text_data(const heddle_text *text);
HEDDLE_API size_t heddle_text_size(const heddle_text *text);
HEDDLE_API void heddle_text_destroy(heddle_text *text);

/* ---- Diagnostics --------------------------------------------------------------------------- */

typedef struct heddle_diagnostic heddle_diagnostic;
typedef struct heddle_diagnostics heddle_diagnostics;
typedef struct heddle_error heddle_error;

typedef enum heddle_severity {
  HEDDLE_SEVERITY_ERROR = 0,
  HEDDLE_SEVERITY_WARNING = 1,
  HEDDLE_SEVERITY_REMARK = 2
} heddle_severity;

/* Lines and columns count from 1, columns in bytes, and the end is exclusive. Line 0 means that
 * the place is unknown. `file` is borrowed and never NULL. */
typedef struct heddle_range {
  const char *file;
  int32_t line, column;
  int32_t end_line, end_column;
} heddle_range;

HEDDLE_API heddle_severity heddle_diagnostic_severity(const heddle_diagnostic *diagnostic);
/* A stable name, such as "race". */
HEDDLE_API const char *heddle_diagnostic_code(const heddle_diagnostic *diagnostic);
HEDDLE_API const char *heddle_diagnostic_message(const heddle_diagnostic *diagnostic);
HEDDLE_API heddle_range heddle_diagnostic_range(const heddle_diagnostic *diagnostic);

/* Notes add detail, often at another place. The message is NULL past the last one. `range` may
 * be NULL. */
HEDDLE_API size_t heddle_diagnostic_note_count(const heddle_diagnostic *diagnostic);
HEDDLE_API const char *heddle_diagnostic_note(const heddle_diagnostic *diagnostic, size_t index,
                                              heddle_range *range);

/* A fix replaces a range of the source. Returns its title, or NULL past the last one. */
HEDDLE_API size_t heddle_diagnostic_fix_count(const heddle_diagnostic *diagnostic);
HEDDLE_API const char *heddle_diagnostic_fix(const heddle_diagnostic *diagnostic, size_t index,
                                             heddle_range *range, const char **replacement);

HEDDLE_API size_t heddle_diagnostics_count(const heddle_diagnostics *diagnostics);
/* NULL past the last one. */
HEDDLE_API const heddle_diagnostic *heddle_diagnostics_get(const heddle_diagnostics *diagnostics,
                                                           size_t index);
HEDDLE_API void heddle_diagnostics_destroy(heddle_diagnostics *diagnostics);

/* The message and the code of the first error. */
HEDDLE_API const char *heddle_error_message(const heddle_error *error);
HEDDLE_API const char *heddle_error_code(const heddle_error *error);
/* Everything that was reported on the way to the failure. At least one is an error. */
HEDDLE_API const heddle_diagnostics *heddle_error_diagnostics(const heddle_error *error);
HEDDLE_API void heddle_error_destroy(heddle_error *error);

#ifdef __cplusplus
}
#endif

#endif
