/* This file decides whether a Pipeline that Numaflow calls drained is so.
 *
 * Its flag `drainedOnPause` can outlive a resume, and then vouches for the next pause whatever that
 * achieves. So the daemon is asked for its counts, and without them the flag is believed only if it
 * was seen off in this very pause. What is known is in the child's `drain_record`. */
#pragma once

#include "rollout/observe/child.h"

/* Whether Numaflow has acted on the pause that the spec asks for. */
bool pause_stands(const json_t *pipeline);

/* Whether it has also set the flag. */
bool drain_is_claimed(const json_t *pipeline);

/* What the Pipeline's record knows of this very pause, which may be nothing. */
struct drain_record proof_in(const struct child_record *record, const json_t *pipeline);

/* Looks into the child's claim, if it makes one. This may halt the round. */
void proof_seek(struct round *r, const struct child *child);

/* Notes what the flag shows now. */
child_fn proof_follow;

/* Whether the flag is on, and known to be wrong. */
bool proof_refutes_flag(const struct child *child);
