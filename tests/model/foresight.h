/* What `trimtab plan` says before a commit is what then happens. */
#pragma once

#include "tests/model/api.h"

/* For a cluster that is calm and has converged: plans a commit, makes it, and compares. */
void foresight_check_a_commit(struct world *world);

/* Notes what happens meanwhile. */
void foresight_observe(struct world *world, const struct api_change *change);
void foresight_hear(struct world *world, const json_t *rollout, const char *reason,
                    const char *message);
