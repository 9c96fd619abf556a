/* These add to the preview that a round is making, be it of a change or of a deletion. */
#pragma once

#include "rollout/upgrade/route.h"

void preview_step(struct round *r, const char *step, const char *format, ...) PRINTF(3, 4);
void preview_set_route(struct round *r, const struct route *route);

/* Notes that the promoted child "pauses" or is "replaced", unless the rollout is suspended. */
void preview_foresee(struct round *r, const char *effect, bool happens);

/* Lists the buffers of a Pipeline that the spec `after`, which may be NULL, has no place for. */
void preview_buffers(struct round *r, const json_t *pipeline, const json_t *after);

/* Steps for the drain of a Pipeline, and for the windows that it loses. */
void preview_drain(struct round *r, const struct child *child, enum consent consent);
void preview_windows(struct round *r, const char *reduce, bool needs_consent);

/* For a Pipeline that is paused already: why that pause does not let the change go on, or NULL. */
const char *preview_pause_holds(struct round *r, struct child *child, enum consent consent);

/* Whether that is so of a pause that the user keeps. If so, says that. */
bool preview_failed_pause(struct round *r, struct child *child, enum consent consent);

/* What follows if the drain fails, as a clause. */
const char *preview_if_undrained(const struct child *child, enum consent consent);

/* Consent skips a drain, unless a pause has brought that about already. */
bool preview_skips_drain(struct round *r, struct child *child, enum consent consent);

/* Whether it stands paused and drained already. */
bool preview_has_drained(struct round *r, struct child *child);

/* Steps for the wait for a child's ISB, for the riders of a new child called `object`, and for the
 * write that makes the change. */
void preview_obstacle(struct round *r, const struct child *child);
void preview_new_riders(struct round *r, const char *object, bool on_trial);
void preview_write(struct round *r, const struct child *child);

/* Keeps the next child under the key `role`, for the plans of those that would move to it. */
void preview_successor(struct round *r, const struct child *child, const char *role);

/* For what has to be done though the promoted child's content stays. */
void preview_count_as_direct(struct round *r, const char *cause);
