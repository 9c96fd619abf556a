#include "rollout/operator/telemetry.h"

#include "core/metrics.h"
#include "core/text.h"
#include "rollout/operator/gauges.h"

#define INHERITED(name, help, type)                                                                \
    {                                                                                              \
        name, help, type,                                                                          \
        {                                                                                          \
            NUMAPLANE_LABEL                                                                        \
        }                                                                                          \
    }
#define SYNCS(stem) INHERITED(stem "_syncs_total", "Passes over rollouts.", METRIC_COUNTER)
#define ERRORS(stem) INHERITED(stem "_sync_errors_total", "Passes that failed.", METRIC_COUNTER)

/* The names without `trimtab_` are Numaplane's, which dashboards and alerts rely on. */
static const struct {
    const char *controller;
    struct metric syncs, errors;
} kinds[KEYED_KIND_COUNT] = {
    [KIND_PIPELINE] = {"pipeline-rollout-controller", SYNCS("pipeline_rollout"),
                       ERRORS("pipeline_rollout")},
    [KIND_ISB] = {"isbsvc-rollout-controller", SYNCS("isb_service_rollout"),
                  ERRORS("isb_service_rollout")},
    [KIND_MONO_VERTEX] = {"monovertex-rollout-controller", SYNCS("monovertex_rollout"),
                          ERRORS("monovertex_rollout")},
    [KIND_CONTROLLER] = {"numaflow-controller-rollout-controller",
                         SYNCS("numaflow_controller_rollout"),
                         ERRORS("numaflow_controller_rollout")},
    [KIND_INSTALLATION] = {"numaflow-controller-controller", SYNCS("numaflow_controller"),
                           ERRORS("numaflow_controller")},
    [KIND_POLICY] = {"rollout-policy-controller", SYNCS("trimtab_policy"),
                     ERRORS("trimtab_policy")},
};
static const struct metric queue_length = INHERITED(
    "pipeline_rollout_queue_length", "PipelineRollouts that wait for a pass.", METRIC_GAUGE);
static const struct metric requests =
    INHERITED("numaplane_kube_request_total", "Requests to the API server.", METRIC_COUNTER);
static const struct metric pass_seconds = {
    "numaplane_reconciliation_duration_seconds",
    "How long a pass took, its requests included.",
    METRIC_HISTOGRAM,
    {NUMAPLANE_LABEL, "type", "phase"},
    {0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10},
};

static const struct metric build = {
    "trimtab_build_info", "1, with the version as a label.", METRIC_GAUGE, {"version"}};
static const struct metric leader = {"trimtab_leader", "1 while this process is the one that acts.",
                                     METRIC_GAUGE};
static const struct metric heal_seconds = {
    "trimtab_heal_latency_seconds",
    "From seeing a hand edit to having undone it, any drain included.",
    METRIC_HISTOGRAM,
    {"kind"},
    {0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30, 120, 600},
};
static const struct metric drain_seconds = {
    "trimtab_drain_seconds",
    "From asking for a pause to having written the change.",
    METRIC_HISTOGRAM,
    {"kind"},
    {2, 5, 10, 20, 30, 60, 120, 300, 600, 1800},
};
static const struct {
    const char *reason;
    struct metric metric;
} counted_events[] = {
    {"DriftHealed", {"trimtab_heals_total", "Drift that was healed.", METRIC_COUNTER, {"kind"}}},
    {"UpgradeStarted",
     {"trimtab_upgrades_total", "Upgrades that began.", METRIC_COUNTER, {"kind"}}},
    {"Undrained",
     {"trimtab_undrained_upgrades_total", "Changes made undrained.", METRIC_COUNTER, {"kind"}}},
    {"UpgradeBlocked",
     {"trimtab_blocked_upgrades_total", "Upgrades that got blocked.", METRIC_COUNTER, {"kind"}}},
    {"TrialStarted", {"trimtab_trials_total", "Trials that began.", METRIC_COUNTER, {"kind"}}},
    {"TrialPromoted",
     {"trimtab_passed_trials_total", "Trials that passed.", METRIC_COUNTER, {"kind"}}},
    {"TrialForced",
     {"trimtab_forced_trials_total", "Trials promoted unassessed.", METRIC_COUNTER, {"kind"}}},
    {"TrialFailed",
     {"trimtab_failed_trials_total", "Trials that failed.", METRIC_COUNTER, {"kind"}}},
};

/* It only ever rises, but promtool accepts no counter whose name lacks `_total`. */
static const struct metric recycled = {
    "progressive_pipeline_drains",
    "Retired Pipelines, by how their drain ended.",
    METRIC_GAUGE,
    {NUMAPLANE_LABEL, "namespace", "pipeline_rollout", "drain_complete", "drain_result"},
};

struct telemetry {
    struct metrics *metrics;
    json_t *drains; /* by key, then by result: a count. It goes with its rollout. */
    json_t *edits;  /* by key: when the oldest edit that may need healing was seen */
};

static double in_seconds(msec_t duration)
{
    return (double)duration / (double)SECOND;
}

/* Counters start at 0, or a rate would miss their first rise. */
struct telemetry *telemetry_new(void)
{
    struct metrics *metrics = metrics_new();
    metrics_set(metrics, &build, LABELS(TRIMTAB_VERSION), 1);
    for (size_t i = 0; i < KEYED_KIND_COUNT; i++) {
        metrics_add(metrics, &kinds[i].syncs, LABELS("true"), 0);
        metrics_add(metrics, &kinds[i].errors, LABELS("true"), 0);
    }
    for (size_t i = 0; i < PLANNED_KIND_COUNT; i++) {
        metrics_add(metrics, &heal_seconds, LABELS(rollout_kinds[i].resource.kind), 0);
        metrics_add(metrics, &drain_seconds, LABELS(rollout_kinds[i].resource.kind), 0);
        for (size_t j = 0; j < COUNT(counted_events); j++)
            metrics_add(metrics, &counted_events[j].metric, LABELS(rollout_kinds[i].resource.kind),
                        0);
    }
    struct telemetry *telemetry = xmalloc(sizeof *telemetry);
    *telemetry = (struct telemetry){metrics, json_object(), json_object()};
    return telemetry;
}

void telemetry_free(struct telemetry *telemetry)
{
    if (!telemetry)
        return;
    metrics_free(telemetry->metrics);
    json_decref(telemetry->drains);
    json_decref(telemetry->edits);
    free(telemetry);
}

void telemetry_note_edit(struct telemetry *telemetry, const char *key, msec_t now)
{
    if (!json_at(telemetry->edits, key))
        json_put_at(telemetry->edits, json_integer(now), key);
}

void telemetry_count_event(struct telemetry *telemetry, const char *key, const struct pass *pass,
                           const char *reason, msec_t now)
{
    const char *const *labels = LABELS(pass_key(pass)->kind->resource.kind);
    for (size_t i = 0; i < COUNT(counted_events); i++)
        if (streq(reason, counted_events[i].reason))
            metrics_add(telemetry->metrics, &counted_events[i].metric, labels, 1);
    if (str_in(reason, "StandardDrain", "ForceDrain", "DrainNotRequired", "DrainIncomplete"))
        json_put_at(telemetry->drains,
                    json_integer(json_int_at(telemetry->drains, key, reason) + 1), key, reason);
    if (streq(reason, "DriftHealed") && json_at(telemetry->edits, key)) {
        metrics_observe(telemetry->metrics, &heal_seconds, labels,
                        in_seconds(now - json_int_at(telemetry->edits, key)));
        json_remove_at(telemetry->edits, key);
    }
}

void telemetry_count_pass(struct telemetry *telemetry, const char *key, const struct pass *pass,
                          msec_t began, msec_t now)
{
    const struct rollout_kind *kind = pass_key(pass)->kind;
    struct pass_result result = pass_result(pass);
    metrics_add(telemetry->metrics, &kinds[kind->id].syncs, LABELS("true"), 1);
    metrics_add(telemetry->metrics, &kinds[kind->id].errors, LABELS("true"),
                result.problem && !result.outrun);
    metrics_observe(telemetry->metrics, &pass_seconds,
                    LABELS("true", kinds[kind->id].controller, result.activity),
                    in_seconds(now - began));
    if (result.drain_time > 0)
        metrics_observe(telemetry->metrics, &drain_seconds, LABELS(kind->resource.kind),
                        in_seconds(result.drain_time));
    if (!result.healing && !result.problem && json_int_at(telemetry->edits, key) <= began)
        json_remove_at(telemetry->edits, key);
    if (streq(result.activity, "delete"))
        json_remove_at(telemetry->drains, key);
}

static void write_drains(const json_t *drains, struct buf *out)
{
    metric_write_header(&recycled, out);
    JSON_EACH_MEMBER (text, counts, drains) {
        struct rollout_key key;
        rollout_key_parse(text, &key);
        JSON_EACH_MEMBER (result, count, counts) {
            const char *complete = str_in(result, "StandardDrain", "ForceDrain") ? "true" : "false";
            metric_write_sample(&recycled,
                                LABELS("true", key.namespace.text, key.name.text, complete, result),
                                (double)json_integer_value(count), out);
        }
    }
}

void telemetry_write(struct telemetry *telemetry, struct readings readings, struct buf *out)
{
    metrics_set(telemetry->metrics, &leader, NULL, readings.leads);
    metrics_set(telemetry->metrics, &queue_length, LABELS("true"),
                (double)readings.pipeline_backlog);
    metrics_set(telemetry->metrics, &requests, LABELS("true"), (double)readings.requests);
    metrics_write(telemetry->metrics, out);
    if (readings.leads) /* a standby does not learn which rollouts have gone */
        write_drains(telemetry->drains, out);
}
