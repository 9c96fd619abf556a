/* Whether to undo somebody else's edit of a child, and how to report it. */
#pragma once

#include "rollout/round/round.h"

/* The paths in the result of diff_json(), as an array of text. They are as in `heal.ignore`, so
 * those of a whole object lose their leading `spec`. */
json_t *drift_paths(struct planner *p, const json_t *differences);

/* Who last wrote one of these paths of the current child, or NULL. They start below `root`, unless
 * that is NULL. */
const char *drift_manager(struct planner *p, const json_t *differences, const char *root);

/* "these paths of Pipeline p-0, changed by that manager" */
const char *drift_describe(struct planner *p, const char *paths, const char *manager);

/* Reports the drift, and says whether it is to be healed now. What an upgrade `depends_on` is
 * healed in Warn mode too. */
bool drift_may_heal(struct planner *p, const char *description, bool depends_on);

/* Reports drift that only a replacement of the promoted child would heal, while it has a trial. */
void drift_leave_for_trial(struct planner *p, const char *description);

/* Makes `step`, which may be NULL, count and be announced as a heal. */
void drift_heals(struct step *step, const char *description);

/* Brings `status.healing` up to date with this pass's heals. */
void drift_record_heals(struct planner *p);
