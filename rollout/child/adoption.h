/* A rollout with no child takes over the plain object that its annotation `adopt` names, and starts
 * no child beside a plain object of its own name. "Plain" means that no rollout has it. */
#pragma once

#include "rollout/round/round.h"

/* Follows plan_find_child(). */
stage_fn plan_adoption;

/* Follows the stages that find an ISB's change due, and holds back one that came with the
 * adoption while plain Pipelines run on the ISB. */
stage_fn plan_adopted_isb;

/* Follows plan_preview(), and adds what those two would do. */
stage_fn plan_adoption_preview;
