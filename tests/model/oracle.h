/* Judges every write against the true state of the cluster and the ledger. What it knows is in
 * facts/, and what must hold is in rules/. It uses none of the planner's reasoning. */
#pragma once

#include "tests/model/api.h"

struct oracle *oracle_new(void);
void oracle_free(struct oracle *oracle);

/* To be called before the simulator learns of the change, and then again for what that has lost. */
void oracle_judge(struct world *world, const struct api_change *change);
void oracle_audit_ledger(struct world *world, const struct api_change *change);

/* `rollout` is as it was before the write that the Event tells of. */
void oracle_judge_event(struct world *world, const json_t *rollout, const char *reason,
                        const char *message);
