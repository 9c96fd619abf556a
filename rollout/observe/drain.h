/* How far a Pipeline has drained, and what that allows.
 *
 * Paused is not drained: Numaflow also says Paused when its grace period runs out. Nor is its
 * word for a drain taken unchecked: see proof.h. */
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
    const char *cause; /* why it has failed, to follow the Pipeline's name */
    msec_t deadline;   /* when the wait becomes a failure */
};

enum ruling {
    RULING_WAIT,
    RULING_GO,
    RULING_GO_UNDRAINED,
    RULING_HOLD,
};

/* In doubt, it has: only a child that nobody but Trimtab has edited can be known to be idle. */
bool pipeline_has_ingested(const json_t *pipeline);

/* `record` is the `status.child` of its rollout. On a `retry`, a failure counts only from the time
 * of this pause. Wakes the planner at the deadline. */
struct drain drain_of(struct planner *p, const json_t *pipeline, const json_t *record, bool retry);

/* This one seeks proof of a drain that is claimed, and so may halt the round. */
struct drain drain_of_own_child(struct planner *p);

/* Why the Pipeline is not drained, as a clause. */
const char *drain_describe(struct planner *p, const json_t *pipeline, const struct drain *drain);

enum ruling drain_ruling(const struct drain *drain, enum change_class class, enum consent consent);
