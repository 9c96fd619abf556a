#include "rollout/plan/preview/backlog.h"

#include "rollout/numaflow/pipeline.h"
#include "rollout/observe/count.h"
#include "rollout/upgrade/attempt.h"

enum {
    /* Each takes a request. */
    TIMED_VERTICES = 8
};

/* A vertex has to read what it holds and all that is before it, at the rate that it has now. The
 * result is negative if a rate is not known. */
static double seconds_to_drain(struct round *r, const struct child *child, const json_t *by_vertex)
{
    double longest = json_object_size(by_vertex) > TIMED_VERTICES ? -1 : 0;
    JSON_EACH_MEMBER (name, held, by_vertex) {
        if (longest < 0 || json_integer_value(held) <= DAEMON_IDLE_COUNT)
            continue;
        AUTO_JSON json_t *alone = json_pack("[s]", name);
        AUTO_JSON json_t *feeders = pipeline_upstream(child_spec(child), alone);
        double rate = count_rate(r, child, name, "1m");
        longest = rate > 0 ? MAX(longest, (double)count_within(by_vertex, feeders) / rate) : -1;
    }
    return longest;
}

void preview_backlog(struct round *r, const struct child *child)
{
    struct buffer_counts counts;
    if (!count_now(r, child, "cost", &counts))
        return;
    const json_t *awaited = attempt_scope(r, child);
    json_t *by_vertex = json_object();
    JSON_EACH_MEMBER (name, held, counts.by_vertex)
        if (!awaited || json_at(awaited, name))
            json_object_set(by_vertex, name, held);
    json_t *backlog =
        json_pack("{s:I, s:o, s:I}", "messages", (json_int_t)count_within(by_vertex, NULL),
                  "byVertex", by_vertex, "atStake", (json_int_t)MAX(attempt_cost_now(r, child), 0));
    double seconds = MIN(seconds_to_drain(r, child, by_vertex), INT32_MAX);
    if (seconds >= 0)
        json_put_at(backlog, json_integer((json_int_t)seconds + 1), "seconds");
    json_put_at(r->preview, backlog, "backlog");
}
