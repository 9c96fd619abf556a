/* This is the one place that decides how a change is carried out, for the operator and for
 * `trimtab plan`. */
#pragma once

#include "rollout/observe/consent.h"

struct route {
    enum {
        ROUTE_NONE,
        ROUTE_DIRECT,    /* at once, as nothing can be lost; for class replace, by a new child */
        ROUTE_TRIAL,     /* beside the child that runs */
        ROUTE_DRAIN,     /* once the pipelines that it concerns have paused and drained */
        ROUTE_UNDRAINED, /* at once, with a Warning */
        ROUTE_BLOCKED,   /* not until the user agrees to lose windows */
    } way;
    const char *no_trial;  /* why it has none though the strategy asks for one, as a clause */
    const char *undrained; /* likewise, why the drain is skipped */
    const char *reduce;    /* a vertex whose open windows are lost, by the change or its pause */
    const char *spared;    /* one for whose windows' sake there is no pause */
    const char *unpaused;  /* a Pipeline without a rollout, whose pause would do for consent */
    bool rests_sources;    /* in place of that they are stopped, to save a batch from coming late */
    bool awaits_rest;      /* it starts no source that has been stopped for too short a time */

    /* To going on undrained. Who had to give up windows has not asked to give up the buffers too,
     * so then it is at most CONSENT_PROCEED. */
    enum consent consent;
};

/* For `child->change`, or for the deletion of a PipelineRollout. */
struct route route_of(struct round *r, const struct child *child);

/* Why this child could have no trial, whatever the change, as a clause; or NULL. */
const char *route_trial_obstacle(struct round *r, const struct child *child);

/* Whether the Pipeline holds no message, in a buffer or a window. */
bool route_has_nothing_to_lose(const struct round *r, const struct child *child);

/* The kinds' rows. */
void route_pipeline(struct round *r, const struct child *child, struct route *route);
void route_isb(struct round *r, const struct child *child, struct route *route);
void route_controller(struct round *r, const struct child *child, struct route *route);
