/* This file says what a rollout wants of a child, in two parts, and whether the child has it.
 *
 * The content is the spec without `lifecycle`. The settings are what may change at any time: our
 * labels and annotations, and `lifecycle` apart from `desiredPhase`. They are shaped like the child
 * itself, so that the difference between two is a patch for it.
 *
 * The API server may store something other than what it was sent. What it stores is learned from
 * its replies, and remembered in `status.baseline`. */
#pragma once

#include "rollout/observe/child.h"

struct wanted {
    enum part part;
    const json_t *value;
    struct hash hash; /* of that without the ignored paths */
};

struct wanted wanted_content(struct round *r, const struct child *child, const char *name,
                             const struct placement *where);
struct wanted wanted_settings(struct round *r, const struct child *child, const char *name,
                              const struct placement *where);

/* That part of an object, in the form in which it is compared. */
const json_t *wanted_part_of(struct round *r, const struct child *child,
                             const struct wanted *wanted, const json_t *object);

/* The content of an object with its ignored paths, in a copy of the top level. */
json_t *wanted_content_of(struct round *r, const struct child *child, const json_t *object);

/* Adds to `note`, or to a new one if that is NULL, that its request carries `wanted`. */
json_t *wanted_note(struct round *r, const struct child *child, const struct wanted *wanted,
                    json_t *note);

/* The object as the server has stored or would store it with `wanted`, if a reply in this pass
 * shows that; and that part of it. */
const json_t *wanted_reply(const struct round *r, const struct child *child,
                           const struct wanted *wanted);
const json_t *wanted_as_stored(struct round *r, const struct child *child,
                               const struct wanted *wanted);

/* Whether a live part with this hash is known to be what the server makes of `wanted`. */
bool wanted_is_met(struct round *r, const struct child *child, const struct wanted *wanted,
                   struct hash live);

/* What the rollout says of the number that is otherwise the autoscaler's, as text to compare. */
const char *wanted_replicas(struct round *r);
