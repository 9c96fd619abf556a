/* A platform's upgrade needs all of its pipelines drained at one moment, which the slowest decides.
 * So each is asked how long it would take, and one that is quick stands by: it runs on until the
 * platform lowers its `threshold`, when the slower ones are nearly done. If one of those cannot
 * finish, it is never paused. This file is the pipeline's side, and upgrade/platform.c the other.
 *
 * Nothing rests on the estimate. One that stands by has not answered, so the platform waits for it.
 */
#pragma once

#include "rollout/observe/child.h"

/* Whether the Pipeline runs on for now, though this upgrade asks for a pause. If so, status says
 * that. This may halt the round. */
bool standby_take(struct round *r, const struct child *child, const struct upgrade_record *upgrade);

/* Whether a rollout with this status does. */
bool standby_holds(const struct status *status, const struct upgrade_record *upgrade);
