/* This file rebuilds a status that has been lost, from what a backup holds: the specs, labels and
 * annotations of the rollout and its children. docs/backup.md says what comes back.
 *
 * A new rollout gets its status before its finalizer, so one that has only the finalizer has run
 * before. If it was also created a moment ago, it has been restored, and waits for its children. */
#pragma once

#include "rollout/observe/family.h"

/* Follows family_find(), which has gone by the children's labels. */
family_fn recovery_follow;
