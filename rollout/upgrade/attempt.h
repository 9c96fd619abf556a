/* This file says what the change of a Pipeline waits for, how that drain stands, and what going on
 * without it would cost. */
#pragma once

#include "rollout/observe/drain.h"

struct attempt {
    struct drain drain;
    enum ruling ruling;
    const char *undrained; /* why it is not drained, as a clause */
};

/* Sets what the child's pause awaits, and rules on its drain. This may halt the round. */
struct attempt attempt_follow(struct round *r, struct child *child, enum consent consent);

/* The messages in the buffers that the change destroys, or UNCOUNTED: by the stored count, and by a
 * fresh one, which may halt the round. */
int64_t attempt_cost(struct round *r, const struct child *child);
int64_t attempt_cost_now(struct round *r, const struct child *child);

/* The set of the vertices whose buffers it waits for at first; NULL for all. */
const json_t *attempt_scope(struct round *r, const struct child *child);
