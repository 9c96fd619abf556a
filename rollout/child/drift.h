/* Drift is somebody else's edit. This file says whether to undo it, and how to report it. */
#pragma once

#include "rollout/observe/child.h"

/* The paths in the result of diff_json(), as an array of text. They are as in `heal.ignore`, so
 * those of a whole object lose their leading `spec`. */
json_t *drift_paths(struct round *r, const json_t *differences);

/* Who last wrote one of these paths of the child, or NULL. They start below `root`, unless
 * that is NULL. */
const char *drift_manager(const struct child *child, const json_t *differences, const char *root);

/* "these paths of Pipeline p-0, changed by that manager" */
const char *drift_describe(struct round *r, const struct child *child, const char *paths,
                           const char *manager);

/* The same for the result of diff_json(), whose paths are as for drift_manager(). */
const char *drift_describe_differences(struct round *r, const struct child *child,
                                       const json_t *differences, const char *root);

/* Reports the drift, and says whether it is to be healed now. What an upgrade `depends_on` is
 * healed in Warn mode too. */
bool drift_may_heal(struct round *r, const char *description, bool depends_on);

/* Reports drift of the promoted child that cannot be healed while it has a trial. */
void drift_leave_for_trial(struct round *r, const char *description, const char *why);

/* Makes `step`, which may be NULL, count and be announced as a heal. */
void drift_heals(struct step *step, const char *description);

/* Brings `status.healing` up to date with this pass's heals. */
void drift_record_heals(struct round *r);
