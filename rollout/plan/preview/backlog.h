/* This file tells a preview what the buffers hold now, and how long a drain of that would take. */
#pragma once

#include "rollout/observe/child.h"

/* Sets the preview's "backlog", if the daemon answers: {"messages", "byVertex"} for what the change
 * would wait for, the "seconds" that this would take if they are known, and how many of the
 * messages are "atStake". This may halt the round. */
void preview_backlog(struct round *r, const struct child *child);
