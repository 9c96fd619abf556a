#include "rollout/operator/gauges.h"

#include "core/metrics.h"
#include "core/parse.h"
#include "core/text.h"
#include "rollout/api/names.h"
#include "rollout/record/peek.h"

enum gauge {
    /* These have a place for each kind, which is empty where it does not apply. */
    HEALTH,
    RUNNING = HEALTH + PLANNED_KIND_COUNT,
    PAUSE_REQUEST = RUNNING + KIND_COUNT,
    TRIAL_STARTED = PAUSE_REQUEST + KIND_COUNT,
    TRIAL_COMPLETED = TRIAL_STARTED + KIND_COUNT,

    PAUSED = TRIAL_COMPLETED + KIND_COUNT,
    PAUSING,
    ON_TRIAL,
    KEPT,
    DRIFTED,
    BLOCKED,
    SUSPENDED,
    WAITING,
    UNDRAINED,
    EXPIRY,
    BACKLOG,
    VERTEX_BACKLOG,
    EMPTY_AT,
    CHILD,
    FAMILY_COUNT,
};

#define GAUGE(name, help, ...)                                                                     \
    {                                                                                              \
        name, help, METRIC_GAUGE,                                                                  \
        {                                                                                          \
            __VA_ARGS__                                                                            \
        }                                                                                          \
    }
#define HEALTH_METRIC(name, label)                                                                 \
    GAUGE(name, "1 for each rollout, with its state in the labels.", NUMAPLANE_LABEL, "namespace", \
          label, "phase", "promoted_child_failure", "progressive_failure")
#define COUNT_METRIC(name) GAUGE(name, "Rollouts of this kind.", NUMAPLANE_LABEL, "namespace")
#define PAUSE_METRIC(name, help) GAUGE(name, help, NUMAPLANE_LABEL, "namespace", "name")
#define STARTED_METRIC(name)                                                                       \
    GAUGE(name, "1 for the latest trial of each rollout.", NUMAPLANE_LABEL, "namespace",           \
          "rollout_name", "name")
#define COMPLETED_METRIC(name)                                                                     \
    GAUGE(name, "1 once the latest trial of a rollout has ended.", NUMAPLANE_LABEL, "namespace",   \
          "rollout_name", "name", "success", "forced_success", "resource_health_success")
#define OWN_METRIC(name, help) GAUGE(name, help, "kind", "namespace", "name", "reason")

static const struct metric families[FAMILY_COUNT] = {
    [HEALTH + KIND_PIPELINE] = HEALTH_METRIC("numaplane_pipeline_rollout_health", "pipeline"),
    [HEALTH + KIND_ISB] = HEALTH_METRIC("numaplane_isb_services_rollout_health", "isbservice"),
    [HEALTH + KIND_MONO_VERTEX] =
        HEALTH_METRIC("numaplane_monovertex_rollout_health", "monovertex"),
    [HEALTH + KIND_CONTROLLER] =
        GAUGE("numaflow_controller_rollout_health", "1 for each rollout, with its phase.",
              NUMAPLANE_LABEL, "namespace", "numaflowcontroller", "phase"),
    [HEALTH + KIND_INSTALLATION] =
        GAUGE("numaflow_controller_health", "1 for each NumaflowController, with its state.",
              NUMAPLANE_LABEL, "namespace", "numaflowcontroller", "phase", "child_healthy"),
    [RUNNING + KIND_PIPELINE] = COUNT_METRIC("pipeline_rollouts_running"),
    [RUNNING + KIND_ISB] = COUNT_METRIC("isb_service_rollouts_running"),
    [RUNNING + KIND_MONO_VERTEX] = COUNT_METRIC("monovertex_rollouts_running"),
    [RUNNING + KIND_CONTROLLER] =
        GAUGE("numaflow_controller_rollouts_running", "1 for each rollout, with its version.",
              NUMAPLANE_LABEL, "namespace", "name", "version"),
    [PAUSE_REQUEST + KIND_ISB] =
        PAUSE_METRIC("numaflow_isbservice_paused_seconds",
                     "How long an ISB has been asking its pipelines to pause."),
    [PAUSE_REQUEST + KIND_CONTROLLER] =
        PAUSE_METRIC("numaflow_controller_rollout_paused_seconds",
                     "How long a controller has been asking its pipelines to pause."),
    [TRIAL_STARTED + KIND_PIPELINE] = STARTED_METRIC("numaplane_pipeline_progressive_started"),
    [TRIAL_STARTED + KIND_ISB] = STARTED_METRIC("numaplane_isbsvc_progressive_started"),
    [TRIAL_STARTED + KIND_MONO_VERTEX] = STARTED_METRIC("numaplane_monovertex_progressive_started"),
    [TRIAL_COMPLETED + KIND_PIPELINE] =
        COMPLETED_METRIC("numaplane_pipeline_progressive_completed"),
    [TRIAL_COMPLETED + KIND_ISB] = COMPLETED_METRIC("numaplane_isbsvc_progressive_completed"),
    [TRIAL_COMPLETED + KIND_MONO_VERTEX] =
        COMPLETED_METRIC("numaplane_monovertex_progressive_completed"),
    [PAUSED] = PAUSE_METRIC("numaflow_pipeline_system_paused_seconds",
                            "How long a pipeline has been paused, unless its user paused it."),
    [PAUSING] = PAUSE_METRIC("numaflow_pipeline_system_pausing_seconds",
                             "How long a pipeline has been pausing, unless its user paused it."),
    [ON_TRIAL] = OWN_METRIC("trimtab_rollout_on_trial", "1 while a trial stands, failed or not."),
    [KEPT] = OWN_METRIC("trimtab_rollout_keeps_undrained", "1 while a Pipeline is kept undrained."),
    [DRIFTED] = OWN_METRIC("trimtab_rollout_drifted", "1 while drift stands."),
    [BLOCKED] = OWN_METRIC("trimtab_rollout_upgrade_blocked", "1 while an upgrade is blocked."),
    [SUSPENDED] = OWN_METRIC("trimtab_rollout_suspended", "1 while a rollout is suspended."),
    [WAITING] = OWN_METRIC("trimtab_rollout_waiting_seconds", "How long a rollout has waited."),
    [UNDRAINED] = GAUGE("trimtab_rollout_last_undrained_timestamp_seconds",
                        "When a change last went ahead undrained.", "kind", "namespace", "name"),
    [EXPIRY] = GAUGE("trimtab_rollout_backlog_expiry_timestamp_seconds",
                     "When JetStream discards the messages of a Pipeline that stands still.",
                     "kind", "namespace", "name"),
    [BACKLOG] = GAUGE("trimtab_rollout_backlog_messages",
                      "Messages that are being drained, or are kept undrained.", "kind",
                      "namespace", "name"),
    [VERTEX_BACKLOG] = GAUGE("trimtab_rollout_vertex_backlog_messages",
                             "The same by the vertex that is to read them.", "kind", "namespace",
                             "name", "vertex"),
    [EMPTY_AT] =
        GAUGE("trimtab_rollout_backlog_empty_timestamp_seconds",
              "When a drain will be over, at its present rate.", "kind", "namespace", "name"),
    [CHILD] = GAUGE("trimtab_rollout_child", "1 for each child of a rollout, with its role.",
                    "kind", "namespace", "name", "child", "role"),
};

/* A family's samples must stay together, and each rollout is read only once. */
struct scrape {
    msec_t now;
    const struct rollout_kind *kind;
    json_t *counts; /* by namespace */
    struct buf samples[FAMILY_COUNT];
};

struct subject {
    const char *namespace, *name;
    struct span rollout, status;
};

static void add(struct scrape *scrape, size_t family, const char *const *labels, double value)
{
    metric_write_sample(&families[family], labels, value, &scrape->samples[family]);
}

static double seconds_since(const struct scrape *scrape, struct span time)
{
    msec_t then = timestamp_parse(name_of(time).text);
    return then ? (double)MAX(scrape->now - then, 0) / (double)SECOND : 0;
}

static const char *truth(bool value)
{
    return value ? "true" : "false";
}

/* A family ignores the values for which it has no label. */
static void add_health(struct scrape *scrape, const struct subject *subject)
{
    struct span unhealthy = peek_reason(subject->status, CONDITION_HEALTHY, "False");
    bool of_child = scrape->kind->parent
                        ? peek_reason(subject->status, CONDITION_HEALTHY, "True").start != NULL
                        : str_ends(name_of(unhealthy).text, "Failed");
    add(scrape, HEALTH + scrape->kind->id,
        LABELS("true", subject->namespace, subject->name,
               str_or(name_of(peek(subject->status, PEEK_PHASE)).text, "Pending"), truth(of_child),
               truth(peek_reason(subject->status, CONDITION_TRIAL, "False").start)),
        1);
}

/* Empty while there is no verdict. */
static const char *verdict_label(struct span result)
{
    bool passed = span_is_string(result, "Success");
    return passed || span_is_string(result, "Failure") ? truth(passed) : "";
}

/* Numaplane keeps these series for every trial that there has been, and so grows without bound. */
static void add_latest_trial(struct scrape *scrape, const struct subject *subject)
{
    struct peeked_trial trial = peek_trial(scrape->kind, subject->status);
    if (!trial.name.start)
        return;
    struct name child = name_of(trial.name);
    const char *success = verdict_label(trial.result);
    const char *const *labels =
        LABELS("true", subject->namespace, subject->name, child.text, success,
               truth(trial.forced_reason.start), verdict_label(trial.health_result));
    add(scrape, TRIAL_STARTED + scrape->kind->id, labels, 1);
    if (*success || trial.discontinued.start)
        add(scrape, TRIAL_COMPLETED + scrape->kind->id, labels, 1);
}

static void add_pause_request(struct scrape *scrape, const struct subject *subject)
{
    bool asks = peek_reason(subject->status, CONDITION_PAUSING_PIPELINES, "True").start;
    struct span began = peek(subject->status, PEEK_REQUEST_BEGAN);
    add(scrape, PAUSE_REQUEST + scrape->kind->id, LABELS("true", subject->namespace, subject->name),
        asks ? seconds_since(scrape, began) : 0);
}

static void add_pauses(struct scrape *scrape, const struct subject *subject)
{
    const char *const *labels = LABELS("true", subject->namespace, subject->name);
    struct span reason = peek_reason(subject->status, CONDITION_PAUSED, "True");
    if (reason.start && span_is_string(scan_at(subject->rollout, "spec", "pipeline", "spec",
                                               "lifecycle", "desiredPhase"),
                                       "Paused"))
        reason = (struct span){0};
    add(scrape, PAUSED, labels,
        span_is_string(reason, "PipelinePaused")
            ? seconds_since(scrape, peek(subject->status, PEEK_PAUSED_AT))
            : 0);
    add(scrape, PAUSING, labels,
        span_is_string(reason, "PipelinePausing")
            ? seconds_since(scrape, peek(subject->status, PEEK_PAUSE_BEGAN))
            : 0);
}

/* `reason` is that of a condition or a wait, and may be absent. */
static void add_state(struct scrape *scrape, const struct subject *subject, enum gauge family,
                      struct span reason, double value)
{
    if (reason.start)
        add(scrape, family,
            LABELS(scrape->kind->resource.kind, subject->namespace, subject->name,
                   name_of(reason).text),
            value);
}

static void add_time(struct scrape *scrape, const struct subject *subject, enum gauge family,
                     struct span time)
{
    msec_t when = timestamp_parse(name_of(time).text);
    if (when)
        add(scrape, family, LABELS(scrape->kind->resource.kind, subject->namespace, subject->name),
            (double)when / (double)SECOND);
}

static void add_states(struct scrape *scrape, const struct subject *subject)
{
    add_state(scrape, subject, ON_TRIAL, peek_reason(subject->status, CONDITION_TRIAL, "Unknown"),
              1);
    add_state(scrape, subject, ON_TRIAL, peek_reason(subject->status, CONDITION_TRIAL, "False"), 1);
    add_state(scrape, subject, KEPT, peek_reason(subject->status, CONDITION_KEPT, "True"), 1);
    add_state(scrape, subject, DRIFTED, peek_reason(subject->status, CONDITION_DRIFTED, "True"), 1);
    add_state(scrape, subject, BLOCKED, peek_reason(subject->status, CONDITION_BLOCKED, "True"), 1);
    add_state(scrape, subject, SUSPENDED, peek_reason(subject->status, CONDITION_SUSPENDED, "True"),
              1);

    add_state(scrape, subject, WAITING, peek(subject->status, PEEK_WAITING_REASON),
              seconds_since(scrape, peek(subject->status, PEEK_WAITING_SINCE)));
    add_time(scrape, subject, UNDRAINED, peek(subject->status, PEEK_UNDRAINED_AT));
    add_time(scrape, subject, EXPIRY, peek(subject->status, PEEK_BACKLOG_EXPIRY));
}

static void add_backlog(struct scrape *scrape, const struct subject *subject, enum gauge family,
                        struct span vertex, struct span count)
{
    AUTO_FREE char *digits = count.start ? xstrndup(count.start, count.length) : NULL;
    int64_t messages;
    if (str_to_natural(digits, &messages))
        add(scrape, family,
            LABELS(scrape->kind->resource.kind, subject->namespace, subject->name,
                   name_of(vertex).text),
            (double)messages);
}

static void add_backlogs(struct scrape *scrape, const struct subject *subject)
{
    add_backlog(scrape, subject, BACKLOG, (struct span){0},
                peek(subject->status, PEEK_BACKLOG_MESSAGES));
    struct span rest = peek(subject->status, PEEK_BACKLOG_BY_VERTEX);
    for (struct span vertex, count; scan_member(&rest, &vertex, &count);)
        add_backlog(scrape, subject, VERTEX_BACKLOG, vertex, count);
    add_time(scrape, subject, EMPTY_AT, peek(subject->status, PEEK_BACKLOG_EMPTY_AT));
}

static void add_child(struct scrape *scrape, const struct subject *subject, struct span name,
                      const char *role)
{
    if (name.start)
        add(scrape, CHILD,
            LABELS(scrape->kind->resource.kind, subject->namespace, subject->name,
                   name_of(name).text, role),
            1);
}

static void add_children(struct scrape *scrape, const struct subject *subject)
{
    if (!peek(subject->status, PEEK_CHILD_DELETED).start)
        add_child(scrape, subject, peek(subject->status, PEEK_CHILD_NAME), "promoted");
    add_child(scrape, subject, peek(peek(subject->status, PEEK_TRIAL), PEEK_CHILD_NAME), "trial");
    struct span rest = peek(subject->status, PEEK_RETIRED);
    for (struct span name, record; scan_member(&rest, &name, &record);)
        add_child(scrape, subject, name, "retired");
}

static void count_rollout(struct scrape *scrape, const struct subject *subject)
{
    const char *namespace = subject->namespace;
    if (!scrape->kind->bare) {
        json_put_at(scrape->counts, json_integer(json_int_at(scrape->counts, namespace) + 1),
                    namespace);
        return;
    }
    struct name version = name_of(scan_at(subject->rollout, "spec", "controller", "version"));
    add(scrape, RUNNING + KIND_CONTROLLER, LABELS("true", namespace, subject->name, version.text),
        1);
}

static void add_rollout(void *context, const char *namespace, const char *name, struct span text)
{
    struct scrape *scrape = context;
    const struct subject *subject = &(struct subject){namespace, name, text, peek_status(text)};
    add_health(scrape, subject);
    add_states(scrape, subject);
    add_backlogs(scrape, subject);
    add_children(scrape, subject);
    if (!scrape->kind->parent)
        count_rollout(scrape, subject);
    if (scrape->kind->trial.upgrading)
        add_latest_trial(scrape, subject);
    if (scrape->kind->platform)
        add_pause_request(scrape, subject);
    if (scrape->kind->uses_isb)
        add_pauses(scrape, subject);
}

void gauges_write(const struct cluster *cluster, msec_t now, struct buf *out)
{
    struct scrape scrape = {now};
    for (size_t i = 0; i < PLANNED_KIND_COUNT; i++) {
        AUTO_JSON json_t *counts = json_object();
        scrape.kind = &rollout_kinds[i];
        scrape.counts = counts;
        k8s_cache_each(cluster_cache(cluster, store_of_rollouts(scrape.kind)), NULL, NULL,
                       add_rollout, &scrape);
        JSON_EACH_MEMBER (namespace, count, counts)
            add(&scrape, RUNNING + i, LABELS("true", namespace), (double)json_integer_value(count));
    }
    for (size_t i = 0; i < FAMILY_COUNT; i++) {
        if (families[i].name)
            metric_write_header(&families[i], out);
        buf_puts(out, buf_text(&scrape.samples[i]));
        buf_free(&scrape.samples[i]);
    }
}
