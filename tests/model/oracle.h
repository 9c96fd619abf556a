/* The invariants, checked at every write against the true state of the cluster and the ledger. It
 * uses none of the planner's reasoning. */
#pragma once

#include "tests/model/api.h"

struct oracle *oracle_new(void);
void oracle_free(struct oracle *oracle);

/* To be called before the simulator learns of the change, and then again for what that has lost. */
void oracle_judge(struct world *world, const struct api_change *change);
void oracle_audit_ledger(struct world *world);
