/* A child's lineage is what it must share with its predecessors though its name is new, and what it
 * must not.
 *
 * Numaflow names a JetStream source's consumer after the child, so a new child would read its
 * stream from the start. Each child therefore has an *origin*: the child after which its consumers
 * are named. A successor inherits that, and has those names written out. A child that Trimtab finds
 * is its own origin unless its spec shows another, so nothing about it changes.
 *
 * A Pulsar broker takes one producer of a name, so a child that runs beside another adds its own
 * name to `producerName`. It keeps that once it is alone, as dropping it would restart the sink.
 *
 * An HTTP source gets the label of address.h. */
#pragma once

#include "rollout/observe/child.h"

/* Takes down the origin of the child, so that it outlasts the child and any hand edit. */
void lineage_record(struct round *r, const struct child *child);

/* What the child called `name` needs on top of `spec`, which is `declared` with its templates
 * filled in: merge patches by workload. Empty for most. */
const json_t *lineage_patches(struct round *r, const struct child *child, const json_t *declared,
                              const json_t *spec, const char *name);

/* `spec` with those patches; the same value if there are none. */
const json_t *lineage_apply(struct round *r, const json_t *spec, const json_t *patches);
