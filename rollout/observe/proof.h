/* Decides whether a Pipeline that Numaflow calls drained is so.
 *
 * Its flag `drainedOnPause` can outlive a resume, and then vouches for the next pause whatever that
 * achieves. So the daemon is asked for its counts, and without them the flag is believed only if it
 * was seen off in this very pause. What is known is in `drain`, in the child's record. */
#pragma once

#include "rollout/round/round.h"

enum proof {
    PROOF_PENDING, /* its rollout has yet to look into it */
    PROOF_HOLDS,
    PROOF_FAILS,
};

/* Whether Numaflow has acted on the pause that the spec asks for. */
bool pause_stands(const json_t *pipeline);

/* Whether it has also set the flag. */
bool drain_is_claimed(const json_t *pipeline);

/* About that claim. `record` is the Pipeline's in its rollout's status, or NULL. */
enum proof proof_of(const json_t *pipeline, const json_t *record);

/* How many messages the daemon has counted in this pause against the claim, or 0. */
int64_t proof_messages_left(const json_t *pipeline, const json_t *record);

/* Looks into the claim of the child in hand, if it makes one. This may halt the round. */
void proof_seek(struct planner *p);
