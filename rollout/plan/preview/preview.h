/* A preview says what a pass would do about the spec as it now stands, for `trimtab plan`. It
 * follows the stages that find the change, and describes the route that they would take. */
#pragma once

#include "rollout/api/kind.h"

/* Comes before the child is compared, so that temporary scale is no change. */
child_fn preview_start;
family_fn preview_describe;

/* For a rollout that is being deleted. Follows family_find(). */
family_fn preview_deletion;
