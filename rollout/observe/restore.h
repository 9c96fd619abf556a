/* A restore brings objects back one by one, in any order, with no status. This file says when what
 * is missing may only be late. plan/recovery.h rebuilds the status. */
#pragma once

#include "rollout/observe/child.h"

/* Halts the round of a Pipeline whose ISB or controller has a rollout that has lost its status.
 * Until that is back, it shows neither its trial nor its request for a pause. */
child_fn restore_await_platforms;

/* Whether a restored platform has to put `deed` off, since pipelines that it knows nothing of may
 * be yet to come. If so, that is what it waits for. */
bool restore_defers(struct round *r, const char *deed);

/* How the user can end any wait for a restore, as a sentence. */
#define RESTORE_WAY_OUT                                                                            \
    "If the restore is over, give the annotation " ANNOTATION_RETRY " a new value"
