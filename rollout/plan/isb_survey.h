/* Whether the pipelines on an ISB have answered its request for a pause, and are safe. */
#pragma once

#include "rollout/plan/isb_users.h"

struct survey {
    json_t *awaited;   /* names of Pipelines */
    msec_t deadline;   /* of the last of those */
    json_t *undrained; /* for each that is safe only by consent: why it is not drained */

    /* The first pipeline that holds the change back, if any. */
    const char *blocker; /* its rollout */
    const char *cause;
    bool may_retry;
};

struct survey isb_survey(struct planner *p, const struct isb_users *users);

/* Whether any of them has yet to let go of the last request. */
bool isb_pause_lingers(struct planner *p, const struct isb_users *users);

/* Changes when the user of the blocking PipelineRollout does something about it. */
struct hash isb_blocker_digest(struct planner *p, const char *name);
