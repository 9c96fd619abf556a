#include "rollout/numaflow/health.h"

#include "core/text.h"
#include "k8s/object.h"
#include "rollout/numaflow/api.h"

#include <stdio.h>
#include <string.h>

static const char *const pipeline_conditions[] = {"VerticesHealthy", "DaemonServiceHealthy",
                                                  "SideInputsManagersHealthy", NULL};
static const char *const mono_vertex_conditions[] = {"PodsHealthy", "DaemonHealthy", NULL};
static const char *const isb_conditions[] = {"ChildrenResourcesHealthy", NULL};
static const char *const build_conditions[] = {"Configured", "Deployed", NULL};

PRINTF(2, 3) static struct health health_of(enum health_state state, const char *format, ...)
{
    struct health health = {state};
    va_list args;
    va_start(args, format);
    vsnprintf(health.detail, sizeof health.detail, format, args);
    va_end(args);
    str_join_lines(health.detail);
    return health;
}

static struct health from_condition(enum health_state state, const json_t *condition)
{
    return health_of(state, "%s: %s", json_str_at(condition, "type"),
                     str_or(json_str_at(condition, "message"),
                            str_or(json_str_at(condition, "reason"), "no reason given")));
}

/* The first of these conditions whose `field` is `value`. */
static const json_t *first_with(const json_t *object, const char *const *types, const char *field,
                                const char *value)
{
    for (; *types; types++)
        if (streq(json_str_at(k8s_condition(object, *types), field), value))
            return k8s_condition(object, *types);
    return NULL;
}

/* The rows that every kind's table starts with. HEALTH_GOOD means that none applies. */
static struct health trouble(const json_t *object, const char *const *types)
{
    if (!k8s_is_observed(object))
        return health_of(HEALTH_PROGRESSING, "Numaflow has not yet observed generation %lld",
                         (long long)k8s_generation(object));

    const json_t *condition = first_with(object, types, "reason", "Progressing");
    if (condition)
        return from_condition(HEALTH_PROGRESSING, condition);
    condition = first_with(object, build_conditions, "status", "False");
    if (streq(numaflow_phase(object), "Failed"))
        return condition ? from_condition(HEALTH_FAILED, condition)
                         : health_of(HEALTH_FAILED, "%s",
                                     str_or(json_str_at(object, "status", "message"), "Failed"));
    condition = first_with(object, types, "status", "False");
    if (!condition)
        return (struct health){HEALTH_GOOD};
    /* Numaflow looks for the Deployment that it has just created in a cache that lacks it yet. */
    bool starting = streq(json_str_at(condition, "reason"), "GetDaemonServiceFailed");
    return from_condition(starting ? HEALTH_PROGRESSING : HEALTH_FAILED, condition);
}

static struct health workload_health(const json_t *object, const char *const *types)
{
    const char *phase = numaflow_phase(object);
    struct health health = trouble(object, types);
    if (health.state != HEALTH_GOOD)
        return health;
    if (str_in(phase, "Pausing", "Paused"))
        return health_of(HEALTH_PAUSED, "%s", phase);
    if (streq(phase, "Deleting"))
        return health_of(HEALTH_DELETING, "%s", phase);
    return *phase ? health : health_of(HEALTH_UNKNOWN, "Numaflow has reported no phase");
}

struct health pipeline_health(const json_t *pipeline)
{
    return workload_health(pipeline, pipeline_conditions);
}

struct health mono_vertex_health(const json_t *mono_vertex)
{
    struct health health = workload_health(mono_vertex, mono_vertex_conditions);
    const json_t *unknown = first_with(mono_vertex, mono_vertex_conditions, "status", "Unknown");
    return health.state == HEALTH_GOOD && unknown ? from_condition(HEALTH_UNKNOWN, unknown)
                                                  : health;
}

/* Numaflow calls pods that are still starting unavailable, and looks for the StatefulSet that it
 * has just created in a cache that does not have it yet. */
static bool may_be_starting(const json_t *isb)
{
    const char *reason = json_str_at(k8s_condition(isb, isb_conditions[0]), "reason");
    return !streq(numaflow_phase(isb), "Failed") &&
           str_in(reason, "Unavailable", "GetStatefulSetFailed");
}

struct health isb_health(const json_t *isb, const json_t *stateful_set, bool has_run)
{
    const char *phase = numaflow_phase(isb);
    struct health health = trouble(isb, isb_conditions);
    if (!has_run && may_be_starting(isb) && health.state == HEALTH_FAILED)
        health.state = HEALTH_PROGRESSING;
    if (health.state != HEALTH_GOOD)
        return health;
    if (streq(phase, "Pending") || first_with(isb, isb_conditions, "status", "Unknown"))
        return health_of(HEALTH_PENDING, "Pending");
    if (!*phase)
        return health_of(HEALTH_UNKNOWN, "Numaflow has reported no phase");
    if (!stateful_set)
        return health_of(HEALTH_PROGRESSING, "its StatefulSet does not exist yet");
    if (!stateful_set_has_rolled(stateful_set))
        return health_of(HEALTH_PROGRESSING,
                         "StatefulSet %s is rolling: of %lld pods, %lld updated and %lld ready",
                         k8s_name(stateful_set),
                         (long long)json_int_or(json_at(stateful_set, "spec", "replicas"), 1),
                         (long long)json_int_at(stateful_set, "status", "updatedReplicas"),
                         (long long)json_int_at(stateful_set, "status", "readyReplicas"));
    return health;
}

struct health deployment_health(const json_t *deployment)
{
    const json_t *status = json_at(deployment, "status");
    const json_t *progress = k8s_condition(deployment, "Progressing");
    long long replicas = json_int_or(json_at(deployment, "spec", "replicas"), 1);
    long long updated = json_int_at(status, "updatedReplicas");
    long long available = json_int_at(status, "availableReplicas");
    if (!deployment)
        return health_of(HEALTH_PROGRESSING, "it does not exist");
    if (!k8s_is_observed(deployment))
        return health_of(HEALTH_PROGRESSING, "generation %lld is not yet observed",
                         (long long)k8s_generation(deployment));
    if (streq(json_str_at(progress, "reason"), "ProgressDeadlineExceeded"))
        return from_condition(HEALTH_FAILED, progress);
    if (updated < replicas || available < updated || json_int_at(status, "replicas") > updated)
        return health_of(HEALTH_PROGRESSING,
                         "it is rolling: of %lld pods, %lld updated and %lld available", replicas,
                         updated, available);
    return (struct health){HEALTH_GOOD};
}

struct health controller_health(const json_t *controller)
{
    const json_t *condition = k8s_condition(controller, "ChildResourcesHealthy");
    const char *phase = numaflow_phase(controller);
    const char *message =
        str_or(json_str_at(controller, "status", "message"), "it has no status yet");
    if (!k8s_is_observed(controller))
        return health_of(HEALTH_PROGRESSING, "generation %lld is not yet installed",
                         (long long)k8s_generation(controller));
    if (streq(phase, "Failed") || streq(json_str_at(condition, "reason"), "Degraded"))
        return health_of(HEALTH_FAILED, "%s", message);
    if (!streq(phase, "Deployed") || !streq(json_str_at(condition, "status"), "True"))
        return health_of(HEALTH_PROGRESSING, "%s", message);
    return (struct health){HEALTH_GOOD};
}

bool isb_accepts_pipelines(const json_t *isb, struct health *why)
{
    *why = isb ? trouble(isb, isb_conditions) : health_of(HEALTH_PENDING, "it does not exist");
    if (why->state == HEALTH_GOOD && k8s_deleted_at(isb))
        *why = health_of(HEALTH_DELETING, "it is being deleted");
    if (why->state == HEALTH_GOOD && (!streq(numaflow_phase(isb), "Running") ||
                                      first_with(isb, isb_conditions, "status", "Unknown")))
        *why = health_of(HEALTH_PENDING, "it is not running yet");
    return why->state == HEALTH_GOOD;
}

bool numaflow_has_deployed(const json_t *object)
{
    return k8s_is_observed(object) && k8s_condition_is_true(object, "Deployed");
}

bool numaflow_last_refused(const json_t *object)
{
    /* A MonoVertex has no condition Configured. */
    return streq(k8s_condition_status(object, "Configured"), "False") ||
           streq(json_str_at(k8s_condition(object, "Deployed"), "reason"), "InvalidSpec");
}

bool numaflow_has_refused(const json_t *object)
{
    return k8s_is_observed(object) && numaflow_last_refused(object);
}

bool stateful_set_has_rolled(const json_t *stateful_set)
{
    const json_t *status = json_at(stateful_set, "status");
    int64_t replicas = json_int_or(json_at(stateful_set, "spec", "replicas"), 1);
    return k8s_is_observed(stateful_set) &&
           streq(json_str_at(status, "currentRevision"), json_str_at(status, "updateRevision")) &&
           json_int_at(status, "updatedReplicas") == replicas &&
           json_int_at(status, "readyReplicas") == replicas;
}

bool numaflow_will_retry(const json_t *object)
{
    return streq(numaflow_phase(object), "Failed") && !numaflow_has_refused(object) &&
           streq(k8s_condition_status(object, "Deployed"), "False");
}
