/* This file judges a trial: by its health over a window and then by analysis, or an ISB by its
 * pipelines. follow_step() is the diagram of docs/progressive.md. */
#pragma once

#include "rollout/observe/family.h"

family_fn verdict_follow;

/* The kinds' rows: see struct trial_kind. */
family_fn verdict_assess_workload, verdict_assess_isb;

/* Why the trial that stands is to be promoted without an assessment, or NULL. */
const char *verdict_reason_to_skip(struct round *r, const struct family *family);

/* The assessment's timing: the rollout's own, unless it has none or a malformed one. The second
 * warns of that. */
struct schedule verdict_schedule(const struct round *r);
void verdict_check_schedule(struct round *r);
