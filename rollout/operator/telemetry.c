#include "rollout/operator/telemetry.h"

#include "core/metrics.h"

/* The names without `trimtab_` are Numaplane's, which dashboards and alerts rely on. */
static const struct metric syncs[KIND_COUNT] = {
    {"pipeline_rollout_syncs_total", "Passes over PipelineRollouts."},
    {"isb_service_rollout_syncs_total", "Passes over ISBServiceRollouts."},
};
static const struct metric sync_errors[KIND_COUNT] = {
    {"pipeline_rollout_sync_errors_total", "Passes over PipelineRollouts that failed."},
    {"isb_service_rollout_sync_errors_total", "Passes over ISBServiceRollouts that failed."},
};
static const struct metric queue_length = {"pipeline_rollout_queue_length",
                                           "PipelineRollouts that wait for a pass.", METRIC_GAUGE};
static const struct metric requests = {"numaplane_kube_request_total",
                                       "Requests sent to the API server."};
static const struct metric pass_seconds = {
    "numaplane_reconciliation_duration_seconds",
    "How long a pass took, its requests included.",
    METRIC_HISTOGRAM,
    {"type"},
    {0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10},
};
static const struct metric events = {
    "trimtab_events_total", "Events about rollouts.", METRIC_COUNTER, {"kind", "reason"}};

struct telemetry {
    struct metrics *metrics;
};

struct telemetry *telemetry_new(void)
{
    struct telemetry *telemetry = xmalloc(sizeof *telemetry);
    *telemetry = (struct telemetry){metrics_new()};
    for (size_t i = 0; i < KIND_COUNT; i++) {
        metrics_add(telemetry->metrics, &syncs[i], NULL, 0);
        metrics_add(telemetry->metrics, &sync_errors[i], NULL, 0);
    }
    return telemetry;
}

void telemetry_free(struct telemetry *telemetry)
{
    if (telemetry)
        metrics_free(telemetry->metrics);
    free(telemetry);
}

void telemetry_count_pass(struct telemetry *telemetry, const struct rollout_key *key,
                          const struct pass_result *result, msec_t duration)
{
    metrics_add(telemetry->metrics, &syncs[key->kind->id], NULL, 1);
    metrics_add(telemetry->metrics, &sync_errors[key->kind->id], NULL,
                result->problem && !result->outrun);
    metrics_observe(telemetry->metrics, &pass_seconds, LABELS(key->kind->resource.kind),
                    (double)duration / (double)SECOND);
}

void telemetry_count_event(struct telemetry *telemetry, const struct rollout_key *key,
                           const char *reason)
{
    metrics_add(telemetry->metrics, &events, LABELS(key->kind->resource.kind, reason), 1);
}

void telemetry_write(struct telemetry *telemetry, const struct gauges *gauges, struct buf *out)
{
    metrics_set(telemetry->metrics, &queue_length, NULL, (double)gauges->backlog[KIND_PIPELINE]);
    metrics_set(telemetry->metrics, &requests, NULL, (double)gauges->requests);
    metrics_write(telemetry->metrics, out);
}
