#include "rollout/observe/standby.h"

#include "rollout/numaflow/pipeline.h"
#include "rollout/observe/count.h"

bool standby_holds(const struct status *status, const struct upgrade_record *upgrade)
{
    return streq(status->standby.request, upgrade->request) &&
           status->standby.seconds < upgrade->threshold;
}

static const char *fullest_vertex(const struct buffer_counts *counts)
{
    const char *fullest = "";
    JSON_EACH_MEMBER (name, held, counts->by_vertex)
        if (json_int_or(held, 0) > json_int_at(counts->by_vertex, fullest))
            fullest = name;
    return fullest;
}

/* One that gives no count may be the one that cannot drain, unless another has been found to be. */
static int64_t estimate(struct round *r, const struct child *child,
                        const struct upgrade_record *upgrade)
{
    int64_t linger = pipeline_source_linger(child_spec(child)) / SECOND;
    struct buffer_counts counts;
    if (!count_now(r, child, "estimate", &counts))
        return upgrade->blocker.name ? linger : UPGRADE_SIZING;
    if (counts.fullest <= DAEMON_IDLE_COUNT)
        return linger;
    double rate = count_rate(r, child, fullest_vertex(&counts), "1m");
    double seconds = rate > 0 ? (double)linger + (double)counts.total / rate : UPGRADE_SIZING;
    return (int64_t)MIN(seconds, UPGRADE_SIZING);
}

/* Whatever else it is in the midst of, it has not the one running Pipeline that this is about. */
static bool simply_runs(const struct round *r, const struct child *child)
{
    const struct status *stored = r->stored;
    return child->role == ROLE_PROMOTED && child->object && !child_is_paused(child) &&
           !child->pause.user && !r->rollout->deleting && !r->rollout->suspended &&
           !status_trial(stored) && !stored->retired && !stored->upgrade.paused_for;
}

bool standby_take(struct round *r, const struct child *child, const struct upgrade_record *upgrade)
{
    if (!upgrade->threshold || r->input->preview || r->status->standby.request ||
        streq(upgrade->blocker.name, r->rollout->name) || !simply_runs(r, child))
        return false;
    int64_t seconds = streq(r->stored->standby.request, upgrade->request)
                          ? r->stored->standby.seconds
                          : estimate(r, child, upgrade);
    if (r->halted || seconds >= upgrade->threshold)
        return false;
    r->status->standby = (struct standby_record){NULL, upgrade->request, seconds};
    return true;
}
