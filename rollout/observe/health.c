/* The health of the current child, as Numaflow reports it. */
#include "rollout/numaflow/pipeline.h"
#include "rollout/plan/pods.h"
#include "rollout/plan/stages.h"

#include <stdio.h>

#define POD_POLL (10 * SECOND)

static struct health health_of_isb(struct planner *p)
{
    AUTO_FREE char *name = numaflow_stateful_set_name(k8s_name(p->child));
    bool rolled = json_int_at(p->status, "child", "rolled") == k8s_generation(p->child);
    struct health health = isb_health(p->child, planner_get(p, STORE_STATEFUL_SETS, name), rolled);

    /* Numaflow reports a new generation healthy from its own cache, before the roll has begun, and
     * our copy of the StatefulSet may be as old. */
    if (health.state == HEALTH_GOOD && !k8s_deleted_at(p->rollout) && !rolled &&
        planner_confirm(p, &k8s_stateful_sets, name, k8s_version(p->child)))
        json_put_at(p->status, json_integer(k8s_generation(p->child)), "child", "rolled");
    return health;
}

static struct health health_of_workload(const struct planner *p)
{
    struct health health = p->kind->health(p->child);
    if (health.state == HEALTH_PAUSED && !pipeline_wants_pause(json_at(p->child, "spec")))
        return (struct health){HEALTH_PROGRESSING, "Numaflow has not yet resumed it"};
    return health;
}

/* A generation has to have been seen with its pods ready, which is then on record, so that no
 * Vertex is read at rest. A MonoVertex says for itself when it has none. */
static void await_pods(struct planner *p)
{
    json_t *record = json_at(p->status, "child");
    if (json_int_at(record, "ready") == k8s_generation(p->child) &&
        (p->kind->uses_isb || json_int_at(p->child, "status", "readyReplicas") > 0))
        return;

    /* Once that is overdue, it is left to a watch or to the next news of the child. */
    json_t *faults = planner_keep(p, json_array());
    bool known =
        pods_find_faults(p, p->child, json_true_at(record, "overdue") ? 0 : POD_POLL, faults);
    if (known && json_array_size(faults) == 0) {
        json_put_at(record, json_integer(k8s_generation(p->child)), "ready");
        return;
    }
    p->health.state = HEALTH_PROGRESSING;
    snprintf(p->health.detail, sizeof p->health.detail, "%s",
             known ? planner_list(p, faults) : "its Vertices cannot be read");
}

static struct health health_of_none(const struct planner *p)
{
    struct health health = {HEALTH_PROGRESSING};
    JSON_EACH (other, p->others)
        if (k8s_deleted_at(other))
            health.state = HEALTH_DELETING;
    snprintf(health.detail, sizeof health.detail, "%s",
             health.state == HEALTH_DELETING ? "it is being deleted" : "it does not exist");
    return health;
}

void plan_health(struct planner *p)
{
    if (!p->child)
        p->health = health_of_none(p);
    else
        p->health = p->kind->health ? health_of_workload(p) : health_of_isb(p);
    if (p->health.state == HEALTH_GOOD && p->kind->pauses && p->role == ROLE_PROMOTED &&
        !k8s_deleted_at(p->rollout))
        await_pods(p);
}
