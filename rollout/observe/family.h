/* Which children are a rollout's, and which of them is the current one. */
#pragma once

#include "rollout/round/round.h"

/* The current child of any rollout in the namespace, or NULL. Unless `others` is NULL, the rest are
 * appended to it, apart from a trial. */
const json_t *family_of(struct planner *p, const struct rollout_kind *kind, const json_t *rollout,
                        json_t *others);

/* Its trial child, or NULL. */
const json_t *family_trial(struct planner *p, const struct rollout_kind *kind,
                           const json_t *rollout);

/* What a rollout's status has on any of its children, in the form of `status.child`; or NULL. */
const json_t *family_record_of(const json_t *rollout, const json_t *child);

/* Lists the child that has this record, which may be NULL, in `status.retired`. */
void family_retire(struct planner *p, const json_t *record, const char *reason);

/* The rollout whose child this is, or NULL. */
const json_t *family_parent(struct planner *p, const struct rollout_kind *kind,
                            const json_t *child);

/* The name in the child's controller reference, if that is to a rollout of this kind; or NULL. */
const char *family_controller_name(const struct rollout_kind *kind, const json_t *child);

/* Whether a child of this name, which may be gone, is or was this rollout's. */
bool family_has_had(const struct planner *p, const char *child);

/* When the child's present generation was first seen, by the `status.child` of its rollout. */
msec_t child_changed_at(const json_t *child, const json_t *record, msec_t now);
msec_t own_child_changed_at(const struct planner *p);
