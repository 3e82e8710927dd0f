#ifndef HEDDLE_TUNER_H
#define HEDDLE_TUNER_H

#include "session.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Tuning -------------------------------------------------------------------------------- */

/* The tuner looks for the fastest config of each matrix product and convolution that becomes a
 * kernel. It works on source text, so that it can leave the rest of that text as it was.
 *
 * A candidate is the text of an #iree_codegen.compilation_info. The empty one stands for the op as
 * it is written. A trial is a JSON object of candidate and status, which is "ok", "wrong" or
 * "failed". The first has seconds, and the others have a message. Unless the session's device is a
 * GPU of the target, the seconds are estimated from the CPU device's profile. */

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
  /* Called several times a second on the calling thread. It must not use the session, except to
   * interrupt it. */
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

/* A JSON object of device, target, estimated and ops: [{id, op, function, range, extents,
 * operations, candidates}]. An op's candidates start with the empty one. */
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

#ifdef __cplusplus
}
#endif

#endif
