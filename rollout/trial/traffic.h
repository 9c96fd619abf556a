/* A trial that no message has reached is healthy whatever its code, and so proves nothing. */
#pragma once

#include "rollout/observe/family.h"

/* Says, as a clause, that the trial has read no message while the promoted child has. NULL if it
 * has, if neither has, or if the promoted child's daemon does not tell. This may halt the round. */
const char *traffic_missed(struct round *r, const struct family *family);
