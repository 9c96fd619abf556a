/* A rollout with no child takes over the plain object that its annotation `adopt` names, and starts
 * no child beside a plain object of its own name. "Plain" means that no rollout has it. */
#pragma once

#include "rollout/observe/child.h"

/* Follows family_find(). In a preview, the promoted child is then the one that would be adopted. */
child_fn adoption_find;

/* The plain Pipelines for which a change of an adopted ISB has to wait, as a list; or NULL. */
const char *adoption_pipelines_in_the_way(struct round *r, const struct child *child);

/* Follows the stages that find an ISB's change due, and holds it back for those. */
child_fn adoption_hold_isb_change;
