/* This file has the moves that begin and end a trial. They change only status. */
#pragma once

#include "rollout/observe/family.h"

/* `pods` is as for shares_divide(). */
void trial_begin(struct round *r, const struct child *promoted, const char *name,
                 const json_t *pods);

/* Completes the record of a trial that Numaplane began. */
void trial_take_over(struct round *r, const struct child *promoted);

/* For when its pods have to start again. */
void trial_restart_assessment(struct round *r);

/* The three ends. `forced` is the reason for skipping the assessment, or NULL. The first and the
 * last halt the round: the children change places once status has that. */
void trial_promote(struct round *r, const char *forced);
void trial_fail(struct round *r, const char *cause);
void trial_end(struct round *r, bool replaced, const char *why);
