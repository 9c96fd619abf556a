/* This file decides whether a Pipeline is drained.
 *
 * Its daemon's count of no message proves that, once its sources have no pod. Numaflow sets the
 * flag `drainedOnPause` on the same grounds, but that can outlive a resume, and then vouches for
 * the next pause whatever that achieves. So without a count the flag is believed only if it was
 * seen off in this very pause. What is known is in the child's `drain_record`. */
#pragma once

#include "rollout/observe/child.h"

/* Whether Numaflow has acted on the pause that the spec asks for. */
bool pause_stands(const json_t *pipeline);

/* Whether it has also set the flag. */
bool drain_is_claimed(const json_t *pipeline);

/* When its sources were stopped ahead of a pause, or 0. */
msec_t stop_began(const struct round *r, const json_t *pipeline, const struct child_record *record);

/* For reports, which need no proof: whether the flag or the record says so. */
bool drain_is_reported(const json_t *pipeline, const struct child_record *record);

/* What the Pipeline's record knows of this very pause, which may be nothing. */
struct drain_record proof_in(const struct child_record *record, const json_t *pipeline);

/* Whether it claims a drain on which its daemon has given no answer. */
bool proof_is_wanting(const json_t *pipeline, const struct child_record *record);

/* Looks into the child's claim if it makes one, and otherwise counts it, if it is draining. This
 * may halt the round. */
child_fn proof_seek;

/* Notes what the flag shows now, and seeks proof for a pause that no later stage looks after. */
child_fn proof_follow;

/* Whether the flag is on, and known to be wrong. */
bool proof_refutes_flag(const struct child *child);
