#include "rollout/observe/health.h"

#include "rollout/numaflow/pipeline.h"
#include "rollout/numaflow/vertex.h"
#include "rollout/round/follow.h"

#include <stdio.h>

#define POD_POLL (10 * SECOND)
#define RETRY_TIME SECOND

enum {
    LISTED_FAULTS = 10
};

/* `object` is a Vertex or a MonoVertex. */
static void check(json_t *faults, const char *what, const json_t *object)
{
    const json_t *status = json_at(object, "status");
    long long ready = json_int_at(status, "readyReplicas");
    long long desired = json_int_at(status, "desiredReplicas");
    if (json_array_size(faults) >= LISTED_FAULTS)
        return;
    if (!k8s_is_observed(object))
        json_array_append_new(faults, json_message("Numaflow has not yet built %s", what));
    else if (pipeline_wants_pause(json_at(object, "spec")))
        json_array_append_new(faults, json_message("%s is still paused", what));
    else if (ready < desired)
        json_array_append_new(faults,
                              json_message("%s has %lld of %lld pods ready", what, ready, desired));
    else if (desired > 0 && !vertex_has_only_new_pods(object))
        json_array_append_new(faults, json_message("%s still has old pods", what));
}

bool pods_of_mono_vertex(struct round *r, const json_t *object, msec_t poll, json_t *faults)
{
    (void)r, (void)poll;
    check(faults, "it", object);
    return true;
}

bool pods_of_pipeline(struct round *r, const json_t *object, msec_t poll, json_t *faults)
{
    struct sighting seen = follow_vertices(r, k8s_name(object), poll);
    if (seen.refusal)
        round_report_refusal(r, "list Vertices", seen.refusal);
    const json_t *vertices = json_at(object, "spec", "vertices");
    long long built = 0;
    JSON_EACH (vertex, vertices) {
        const char *name = str_or(json_str_at(vertex, "name"), "");
        const json_t *live = json_at(seen.objects, round_text(r, "%s-%s", k8s_name(object), name));
        built += live != NULL;
        if (live)
            check(faults, round_text(r, "vertex %s", name), live);
    }
    long long promised =
        json_int_or(json_at(object, "status", "vertexCount"), (int64_t)json_array_size(vertices));
    if (built < promised)
        json_array_append_new(
            faults, json_message("Numaflow has built %lld of its %lld vertices", built, promised));
    return seen.objects != NULL;
}

/* A generation has to have been seen with its pods ready, which is then on record, so that no
 * Vertex is read at rest. A MonoVertex says for itself when it has none. */
static void await_pods(struct round *r, struct child *child)
{
    struct child_record *record = child->record;
    if (record->ready == record->generation &&
        (r->kind->uses_isb || json_int_at(child->object, "status", "readyReplicas") > 0))
        return;

    /* Once that is overdue, it is left to a watch or to the next news of the child. */
    json_t *faults = round_keep(r, json_array());
    bool known =
        r->kind->find_unready_pods(r, child->object, record->overdue ? 0 : POD_POLL, faults);
    /* A watch that lags may still show the pods of the generation before. */
    if (known && json_array_size(faults) == 0 && record->generation > 1)
        known = r->kind->find_unready_pods(r, child->object, READ_AFRESH, faults);
    if (known && json_array_size(faults) == 0) {
        record->ready = record->generation;
        return;
    }
    child->health.state = HEALTH_PROGRESSING;
    snprintf(child->health.detail, sizeof child->health.detail, "%s",
             known ? round_list(r, faults) : "its Vertices cannot be read");
}

/* A write of Numaflow's often meets a conflict, and succeeds a few milliseconds later. */
static void allow_for_retry(struct round *r, struct child *child)
{
    if (child->health.state == HEALTH_FAILED && numaflow_will_retry(child->object) &&
        !round_overdue(r, child->record->failed_since + RETRY_TIME))
        child->health.state = HEALTH_PROGRESSING;
}

void health_by_status(struct round *r, struct child *child)
{
    if (!child->object)
        return;
    child->health = r->kind->health(child->object);
    allow_for_retry(r, child);
    if (child->health.state == HEALTH_PAUSED && !child_is_paused(child))
        child->health = (struct health){HEALTH_PROGRESSING, "Numaflow has not yet resumed it"};
    if (child->health.state == HEALTH_GOOD && r->kind->find_unready_pods &&
        child->role == ROLE_PROMOTED && !r->rollout->deleting)
        await_pods(r, child);
}

void health_of_isb(struct round *r, struct child *child)
{
    if (!child->object)
        return;
    AUTO_FREE char *name = numaflow_stateful_set_name(child->name);
    bool rolled = child->record->rolled == child->record->generation;
    child->health = isb_health(child->object, round_get(r, STORE_STATEFUL_SETS, name), rolled);
    allow_for_retry(r, child);

    /* Numaflow reports a new generation healthy from its own cache, before the roll has begun, and
     * our copy of the StatefulSet may be as old. */
    if (child->health.state == HEALTH_GOOD && !r->rollout->deleting && !rolled &&
        round_confirm(r, &k8s_stateful_sets, name, k8s_version(child->object)))
        child->record->rolled = child->record->generation;
}

void health_of_none(struct round *r, struct family *family)
{
    (void)r;
    if (family->promoted.object)
        return;
    family->promoted.health = (struct health){HEALTH_PROGRESSING, "it does not exist"};
    JSON_EACH (other, family->others)
        if (k8s_deleted_at(other))
            family->promoted.health = (struct health){HEALTH_DELETING, "it is being deleted"};
}
