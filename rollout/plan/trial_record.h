/* The record of a trial in a rollout's status, and the moves that change nothing else.
 *
 * `progressiveStatus` has Numaplane's fields. `trial` has what Trimtab needs besides: the "held"
 * content of the promoted child, the trial's "pods", a "codeHash" if it brings a new spec, and the
 * same bookkeeping for the trial child as the top level has for the promoted one. Which child is
 * which follows from status alone; their labels only report it. */
#pragma once

#include "rollout/round/round.h"

/* The entries of `progressiveStatus` for the latest trial child, and for the promoted one. */
json_t *trial_report_in(const struct rollout_kind *kind, const json_t *status);
json_t *trial_promoted_in(const struct rollout_kind *kind, const json_t *status);

/* The name of the trial child, or NULL if no trial stands. One that has failed still stands. */
const char *trial_name_in(const struct rollout_kind *kind, const json_t *status);
bool trial_has_failed_in(const struct rollout_kind *kind, const json_t *status);

json_t *trial_report(const struct planner *p);
bool trial_stands(const struct planner *p);
bool trial_has_failed(const struct planner *p);

/* Records a new trial. `pods` has the promoted child's for each workload, and is NULL if those of
 * the trial before are to be kept. */
void trial_begin(struct planner *p, const char *name, const json_t *pods);

/* Completes the record of a trial that Numaplane began. */
void trial_adopt(struct planner *p);

/* For when its pods have to start again. */
void trial_restart_assessment(struct planner *p);

void trial_report_riders(struct planner *p);

/* The three ends. `forced` is the reason for skipping the assessment, or NULL. */
void trial_promote(struct planner *p, const char *forced);
void trial_fail(struct planner *p, const char *cause);
void trial_abandon(struct planner *p, bool replaced);
