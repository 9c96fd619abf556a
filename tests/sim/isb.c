#include "tests/sim/isb.h"

#include "core/text.h"

#define CHILDREN_HEALTHY "ChildrenResourcesHealthy"
#define STATEFUL_SET_FAILED "JetStreamStatefulSetFailed"

enum {
    DEFAULT_REPLICAS = 3
};

bool sim_isb_is_healthy(const json_t *isb)
{
    return str_in(json_str_at(isb, "status", "phase"), "Running", "Deleting") &&
           k8s_condition_is_true(isb, "Configured") && k8s_condition_is_true(isb, "Deployed") &&
           k8s_condition_is_true(isb, CHILDREN_HEALTHY);
}

int64_t sim_isb_replicas(const json_t *isb)
{
    return json_int_or(json_at(isb, "spec", "jetstream", "replicas"), DEFAULT_REPLICAS);
}

static json_t *spec_problem(const json_t *isb)
{
    if (str_empty(json_str_at(isb, "spec", "jetstream", "version")))
        return json_message("spec.jetstream.version is missing");
    int64_t replicas = sim_isb_replicas(isb);
    if (replicas < 1 || replicas == 2 || replicas > INT32_MAX)
        return json_message("spec.jetstream.replicas must be 1, or at least 3");
    return NULL;
}

/* A patch, not an update: the simulator's own writes of the status would cause conflicts. */
static json_t *stateful_set_patch(const json_t *wanted)
{
    json_t *patch = json_pack("{s:{s:O}, s:o}", "metadata", "annotations",
                              json_at(wanted, "metadata", "annotations"), "spec",
                              json_copy(json_at(wanted, "spec")));
    if (!json_at(patch, "spec", "volumeClaimTemplates"))
        json_put_at(patch, json_null(), "spec", "volumeClaimTemplates");
    return patch;
}

static void write_stateful_set(struct sim_pass *pass, const json_t *set, json_t *wanted)
{
    if (streq(k8s_annotation(set, KEY_HASH), k8s_annotation(wanted, KEY_HASH)))
        return;
    struct sim_write *write =
        set ? sim_write(pass, K8S_PATCH, SIM_STATEFUL_SET, wanted, stateful_set_patch(wanted))
            : sim_write(pass, K8S_CREATE, SIM_STATEFUL_SET, wanted, json_incref(wanted));
    write->deploy_reason = STATEFUL_SET_FAILED;
}

static void set_unhealthy(struct sim_pass *pass, const char *reason, const char *message)
{
    sim_set_condition(pass, CHILDREN_HEALTHY, false, reason, json_string(message));
    json_put_at(pass->status, json_message("%s: %s", reason, message), "message");
}

/* Numaflow can judge a new generation by a cached StatefulSet from before it, and call it healthy
 * before the roll has started. Ignoring a status that lags makes that moment last. Some of its
 * messages end in a line break. */
static void check_health(struct sim_pass *pass, const json_t *set)
{
    const json_t *status = json_at(set, "status");
    if (!set)
        set_unhealthy(pass, "GetStatefulSetFailed", "the StatefulSet does not exist yet");
    else if (json_int_at(status, "observedGeneration") == 0)
        set_unhealthy(pass, "Progressing", "the StatefulSet has no pods yet");
    else if (!streq(json_str_at(status, "currentRevision"), json_str_at(status, "updateRevision")))
        set_unhealthy(pass, "Progressing", "the StatefulSet is rolling\n");
    else if (json_int_at(status, "readyReplicas") < json_int_at(status, "replicas"))
        set_unhealthy(pass, "Unavailable", "some of the StatefulSet's pods are not ready\n");
    else
        sim_set_condition(pass, CHILDREN_HEALTHY, true, "Healthy", NULL);
}

static void reconcile(struct sim_pass *pass)
{
    sim_status_begin(pass, JSON_PATH(CHILDREN_HEALTHY, "Configured", "Deployed"));
    sim_write_finalizer(pass, ISB_FINALIZER, true);
    if (!sim_configure(pass, spec_problem(pass->object)))
        return;
    if (streq(json_str_at(pass->object, "spec", "jetstream", "version"), "unknown")) {
        sim_write_undeployed(pass, STATEFUL_SET_FAILED,
                             json_message("no jetstream configuration found for \"unknown\""));
        return;
    }
    AUTO_JSON json_t *wanted = sim_stateful_set_new(pass->object, pass->now);
    AUTO_JSON json_t *set =
        sim_get(pass->sim, SIM_STATEFUL_SET, k8s_namespace(wanted), k8s_name(wanted));
    write_stateful_set(pass, set, wanted);
    sim_set_condition(pass, "Deployed", true, "Successful", NULL);
    sim_set_phase(pass, "Running", NULL);
    json_put_at(pass->status, json_string("jetstream"), "type");
    check_health(pass, set);
    sim_write_status(pass);
}

static void count(void *counter, const char *namespace, const char *name, struct span text)
{
    (void)namespace, (void)name, (void)text;
    ++*(size_t *)counter;
}

static void finalize(struct sim_pass *pass)
{
    size_t users = 0;
    k8s_cache_each(sim_cache(pass->sim, SIM_PIPELINE), k8s_namespace(pass->object),
                   k8s_name(pass->object), count, &users);
    if (users == 0) {
        sim_write_finalizer(pass, ISB_FINALIZER, false);
        return;
    }
    sim_set_phase(pass, "Deleting", json_message("pipelines that still use it: %zu", users));
    sim_write_status(pass);
    pass->failed = true; /* no Pipeline wakes an ISB, so only the back-off notices their going */
}

void sim_step_isb(struct sim_pass *pass)
{
    if (!k8s_deleted_at(pass->object))
        reconcile(pass);
    else if (k8s_has_finalizer(pass->object, ISB_FINALIZER))
        finalize(pass);
}

void sim_observe_isb(struct sim *sim, const struct k8s_change *change, msec_t now)
{
    if (sim_change_removes(change))
        ledger_delete_isb(sim->ledger, change->namespace, change->name, now);
}
