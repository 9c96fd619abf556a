/* This file says how far a Pipeline has drained, and what that allows.
 *
 * Paused is not drained: Numaflow also says Paused when its grace period runs out. Nor is its
 * word for a drain taken unchecked: see proof.h. A drain goes on for as long as its count falls.
 * Numaflow enforces the limit on that, which is the grace period that the Pipeline is given. */
#pragma once

#include "rollout/observe/consent.h"

enum drain_state {
    DRAIN_NEEDLESS, /* it has never been able to ingest */
    DRAIN_WAITING,
    DRAIN_DONE,
    DRAIN_FAILED,
};

struct drain {
    enum drain_state state;
    const char *cause;    /* why it has failed, to follow the Pipeline's name */
    msec_t deadline;      /* when the wait becomes a failure */
    bool is_inconclusive; /* it has failed for a reason that another pause may not meet */
    bool pause_is_due;    /* nothing more is gained by keeping its sources stopped without one */
};

enum ruling {
    RULING_WAIT,
    RULING_GO,
    RULING_GO_UNDRAINED,
    RULING_HOLD,
};

/* A Pipeline that is to drain, of this rollout or of another. */
struct drainee {
    const json_t *pipeline;
    const struct rollout *rollout;
    const struct child_record *record;
    const struct upgrade_record *upgrade; /* that wants it drained */
    bool retry;                           /* so a failure counts only from this pause on */
    msec_t failure_limit;                 /* how long it may be Failed */
    enum stake stake;
};

/* Wakes the planner at the deadline. */
struct drain drain_of(struct round *r, const struct drainee *it);

/* This one seeks proof, and so may halt the round. It is done once what its pause awaits is. */
struct drain drain_of_own_child(struct round *r, struct child *child);

/* Why the Pipeline is not drained, as a clause. */
const char *drain_describe(struct round *r, const json_t *pipeline, const struct drain *drain);

enum ruling drain_ruling(const struct drain *drain, enum change_class class, enum consent consent);
enum stake drain_stake(enum change_class class, enum consent consent);
