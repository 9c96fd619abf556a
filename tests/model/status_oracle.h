/* Checks that a rollout's status tells the truth about pods and about messages that stand still. */
#pragma once

#include "tests/model/api.h"

void status_oracle_judge(struct world *world, const struct api_change *change);

/* For when all has come to rest. */
void status_oracle_check_backlog(struct world *world, const json_t *rollout);

/* `rollout` is as it was before the write that the Event tells of. */
void status_oracle_judge_event(struct world *world, const json_t *rollout, const char *reason,
                               const char *message);
