/* A survey finds whether the pipelines on a platform have answered its request for a pause, and are
 * safe. */
#pragma once

#include "rollout/observe/consent.h"
#include "rollout/observe/platform.h"

#define NOT_FORESEEN INT64_MAX

struct survey {
    json_t *awaited;   /* names of Pipelines */
    msec_t deadline;   /* of the last of those */
    json_t *undrained; /* for each that is safe only by consent: why it is not drained */

    /* See observe/standby.h. */
    size_t standing_by;
    int64_t longest_standby; /* in seconds */
    msec_t drained_at;       /* when all of the awaited should be, or NOT_FORESEEN */

    /* The first pipeline that holds the change back, if any. */
    const char *blocker; /* its rollout, or itself if it has none */
    const char *cause;
    bool may_retry, for_windows;

    /* By the pipelines' own counts. */
    int64_t left;      /* messages that those which are not drained hold */
    json_t *uncounted; /* the names of those of them that have no count */
    msec_t empty_at;   /* when the last will be empty, or 0 */

    /* Who had to give up windows has not asked to give up any buffers too, if they can drain. */
    enum consent most_consent;
};

struct survey survey_take(struct round *r, const struct child *child,
                          const struct platform_users *users);

/* For a preview: what can be known before the request is made. The `awaited` are then the rollouts
 * whose Pipelines would pause. */
struct survey survey_foresee(struct round *r, const struct child *child,
                             const struct platform_users *users, enum consent most_consent);

/* The messages that are at stake, or UNCOUNTED. The second asks for the counts that are missing,
 * and so may halt the round. */
int64_t survey_cost(const struct survey *survey);
int64_t survey_cost_now(struct round *r, const struct survey *survey);

/* Whether any of them has yet to let go of the last request, or to resume from it. */
bool survey_pause_lingers(struct round *r, const struct child *child,
                          const struct platform_users *users);

/* Changes when the user of the blocker called `name` does something about it. */
const char *survey_blocker_digest(struct round *r, const struct child *child,
                                  const struct platform_users *users, const char *name);
