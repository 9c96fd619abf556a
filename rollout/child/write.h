/* Writing a child. Every write carries its own bookkeeping, so the two cannot come apart. */
#pragma once

#include "rollout/child/wanted.h"

/* A copy of the annotation in which a child records what was last applied to it:
 * {"settings": a hash, "labels": [keys], "annotations": [keys], "pause": for whom}. NULL if it has
 * none. A difference that this does not account for is somebody else's edit. */
json_t *child_applied(struct planner *p, const json_t *child);
void applied_set_settings(json_t *applied, const struct wanted *settings);

/* A copy of the current child whose metadata and lifecycle may be changed. */
json_t *child_draft(struct planner *p);

/* Stamps `draft` and plans the merge patch that leads to it; NULL if none is needed. Without
 * `applied`, that annotation stays as it is. */
struct step *child_write_patch(struct planner *p, json_t *draft, const json_t *applied);

/* Labels a draft or a patch by the child's entry in `status.retired`. */
void child_mark_retired(json_t *draft, const json_t *retirement);

/* The current child with new content, for an update. */
json_t *child_updated(struct planner *p, const struct wanted *content);

/* A whole new child at the rollout's target placement, and the note for its request. */
json_t *child_new(struct planner *p, const char *name, json_t **ret_note);

/* These plan the writes. Each returns NULL if it plans none. */
struct step *child_update(struct planner *p);
struct step *child_create(struct planner *p);
struct step *child_create_named(struct planner *p, const char *name);
struct step *child_delete(struct planner *p, const json_t *child);
