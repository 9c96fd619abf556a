/* Pins are temporary scale: a child that shares its load with a trial, has failed one, or is being
 * drained has its workloads pinned to a number of pods.
 *
 * For as long as that lasts its bounds are left out of the comparison of its content, and looked
 * after here. What they were is written onto the child along with the first pin, so they can be put
 * back whatever has become of the rollout's status. */
#pragma once

#include "rollout/observe/child.h"

/* `pins` is a number of pods for each workload that is to have one, or NULL for none.
 * Sources that are being stopped before a pause, or in place of one, get theirs besides. */
void pins_set(struct round *r, struct child *child, const json_t *pins);

/* New pins for all workloads of the spec, or for its sources. */
json_t *pins_at_zero(struct round *r, const json_t *spec, bool only_sources);

/* New pins that are `pins`, which may be NULL, apart from the sources. */
const json_t *pins_with_sources_stopped(struct round *r, const json_t *pins, const json_t *spec);

/* Pins for the promoted child's sources, if the user wants them stopped and that has to wait along
 * with a change. Otherwise NULL. */
const json_t *pins_of_waiting_stop(struct round *r, const struct child *child);

/* Whether the child has, or has last been given, temporary scale. */
bool pins_are_on(const json_t *object);

/* Whether that was to stop its sources in place of the user's pause. */
bool pins_replace_pause(const json_t *object);

/* Whether the pins that it is to have are the last that were written; and where it has been edited
 * since, apart from what the user leaves to others. */
bool pins_are_written(struct round *r, const struct child *child);
const json_t *pins_edits(struct round *r, const struct child *child);

/* Whether the child has the scale that it is to have. */
bool pins_are_met(struct round *r, const struct child *child);

/* Gives `draft`, a copy of the child or a new one, that scale. It gets a spec of its own. */
void pins_apply(struct round *r, const struct child *child, json_t *draft);

/* Likewise with these pins, or with none. */
void pins_put(struct round *r, const struct child *child, json_t *draft, const json_t *pins);

/* Whether its sources are being stopped: for a pause, or while a change waits. */
bool pins_are_for_stop(const struct round *r, const struct child *child);

/* A copy of the child as it would be without that stop, which would hide any change of scale, and
 * make others seem harmless. */
struct child pins_without_stop(struct round *r, const struct child *child);

/* A copy of the child, or of its spec, with the bounds that it had before any pin. */
struct child pins_without_any(struct round *r, const struct child *child);
json_t *pins_lifted(struct round *r, const struct child *child);

/* How many pods each workload had before a trial took its share; NULL if it has no pins. */
const json_t *pins_counted(struct round *r, const json_t *object);
