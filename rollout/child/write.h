/* This file writes a child. Every write carries its own bookkeeping, so the two cannot come apart.
 */
#pragma once

#include "rollout/child/wanted.h"
#include "rollout/record/retirement.h"

/* A key of the annotation `applied`: see sync/strays.h. */
#define APPLIED_RIDERS "riders"

/* Notes in `applied`, as from child_applied(), that these are the settings now. */
void applied_set_settings(json_t *applied, const struct wanted *settings);

/* Labels a draft or a patch by the child's entry in `status.retired`. */
void child_mark_retired(const struct round *r, json_t *draft, const struct retirement *retirement);
void child_mark_if_retired(const struct round *r, const struct child *child, json_t *draft);

/* Stamps `draft` and plans the merge patch that leads to it; NULL if none is needed. Without
 * `applied`, that annotation stays as it is. */
struct step *child_write_patch(struct round *r, struct child *child, json_t *draft,
                               const json_t *applied);

/* The child with new content, for an update. */
json_t *child_updated(struct round *r, const struct child *child, const struct wanted *content);

/* A whole new child at the rollout's target placement, and the note for its request. */
json_t *child_new(struct round *r, const struct child *child, const char *name, json_t **ret_note);

/* These plan the writes. Each returns NULL if it plans none. */
struct step *child_update(struct round *r, struct child *child);
struct step *child_create(struct round *r, const struct child *child);
struct step *child_create_named(struct round *r, const struct child *child, const char *name);
struct step *child_delete(struct round *r, struct child *child);

/* For one that the round has no `struct child` of. */
struct step *child_delete_object(struct round *r, const json_t *object);
