/* This file starts a trial, looks after its child with the same stages as the promoted one, and
 * ends it when the rollout has moved on. docs/progressive.md has the states. */
#pragma once

#include "rollout/observe/family.h"

/* Comes before the promoted child is compared, as that is held to its old spec meanwhile. */
family_fn trial_tend;

/* Follows that comparison. A change that takes the route of a trial is no longer due in place. */
family_fn trial_follow_change;

/* For a preview: whether the trial is not what the rollout now asks for. This may halt the round.
 */
bool trial_is_outdated(struct round *r, struct family *family);
