/* Keeps track of what the users have asked of each rollout, and when. */
#pragma once

#include "tests/model/facts/facts.h"

/* NULL if no rollout or child of that name has been seen. */
struct family *family_named(const struct world *world, const char *name);
struct family *family_ensure(struct world *world, const struct rollout_kind *kind,
                             const char *name);
void family_forget(struct family *family);

void family_note(struct world *world, const struct deed *deed);

/* The child's spec as the rollout has it; and the same, or the one that stands in for it. */
const json_t *family_declared_spec(const struct family *family);
const json_t *family_spec(const struct family *family);

/* When the change was committed that a write planned at `planned_at` carries out. */
msec_t family_change_began(const struct world *world, const struct family *family,
                           msec_t planned_at);

/* To undo a hand edit is a change of its own, if no other is under way. */
void family_begin_heal(struct world *world, struct family *family);
