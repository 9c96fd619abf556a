#include "rollout/operator/fleet_gauges.h"

#include "core/metrics.h"
#include "core/parse.h"
#include "rollout/record/fleet.h"

static const struct metric phases = {"trimtab_policy_phase",
                                     "1 for each RolloutPolicy, with its phase.",
                                     METRIC_GAUGE,
                                     {"namespace", "name", "phase"}};
static const struct metric counts = {"trimtab_policy_rollouts",
                                     "The rollouts that a RolloutPolicy selects, by their state.",
                                     METRIC_GAUGE,
                                     {"namespace", "name", "state"}};

struct samples {
    struct buf phases, counts;
};

static void add_policy(void *context, const char *namespace, const char *name, struct span text)
{
    struct samples *samples = context;
    AUTO_JSON json_t *policy =
        json_pack("{s:o*}", "status", json_parse(scan_at(text, "status"), NULL));
    struct fleet_record record = fleet_record_read(policy);
    if (!record.phase)
        return;
    metric_write_sample(&phases, LABELS(namespace, name, fleet_phase_name(record.phase)), 1,
                        &samples->phases);
    for (const char *const *state = JSON_PATH("selected", "waiting", "changing", "done", "failed");
         *state; state++)
        metric_write_sample(&counts, LABELS(namespace, name, *state),
                            (double)json_int_at(record.source, *state), &samples->counts);
}

void fleet_gauges_write(const struct cluster *cluster, struct buf *out)
{
    struct samples samples = {0};
    k8s_cache_each(cluster_cache(cluster, STORE_POLICIES), NULL, NULL, add_policy, &samples);
    metric_write_header(&phases, out);
    buf_puts(out, buf_text(&samples.phases));
    metric_write_header(&counts, out);
    buf_puts(out, buf_text(&samples.counts));
    buf_free(&samples.phases);
    buf_free(&samples.counts);
}
