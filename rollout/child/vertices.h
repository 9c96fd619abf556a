/* This file makes the few writes that go to a Pipeline's Vertices themselves. Their replicas are
 * no part of any pod's spec, so unlike pins these restart nothing. */
#pragma once

#include "rollout/observe/child.h"

/* Before a resume, lets each start again from its minimum. Returns false while they are unknown.
 *
 * A `fast` resume leaves them as they are, with one exception. Numaflow gives no replicas to a
 * vertex that is added or rescaled during a pause, and only an autoscaler would raise that. */
bool vertices_reset(struct round *r, const struct child *child, bool fast);

/* Before pins are lifted, for the spec `lifted`. Numaflow leaves a Vertex at the replicas that a
 * pin gave it if its own bounds allow those, and with autoscaling off nothing raises them again.
 * Returns whether none is left to raise. */
bool vertices_land(struct round *r, const struct child *child, const json_t *lifted);

/* Whether Numaflow has acted on the spec of each. One whose pods it has not yet stopped would meet
 * the resume as a rolling update, and its old pods would write to a buffer that is gone. */
bool vertices_are_observed(struct round *r, const struct child *child);

/* Gives a vertex that holds a drain up the pods that its bounds allow, as Numaflow's autoscaler
 * does nothing during a pause; and starts one that a resume has overlooked. */
child_fn vertices_keep;
