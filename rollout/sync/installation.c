/* A NumaflowController: the objects of its definition, and the health of its Deployment. It is the
 * child of a NumaflowControllerRollout, and is planned for like a rollout itself. */
#include "rollout/observe/consent.h"
#include "rollout/observe/platform.h"
#include "rollout/plan/stages.h"
#include "rollout/sync/definition.h"
#include "rollout/sync/objects.h"

static const json_t *request_of(const struct planner *p)
{
    return rollout_spec(p->kind, p->rollout);
}

static const json_t *parent_of(struct planner *p)
{
    const json_t *parent = planner_get(p, STORE_CONTROLLER_ROLLOUTS, k8s_name(p->rollout));
    return k8s_is_controlled_by(p->rollout, parent) ? parent : NULL;
}

static struct object_set set_of(const struct planner *p, const json_t *manifests)
{
    return (struct object_set){
        .manifests = manifests,
        .owner = p->rollout,
        .owner_kind = &p->kind->resource,
        .bond = k8s_deleted_at(p->rollout) ? OWNER_UNNAMED : OWNER_CONTROLS,
        .inventory = "objects",
        .no_rights =
            "add the kustomize component manifests/components/controller-rollouts to its install",
        .recreates = true,
    };
}

static void read_health(struct planner *p, struct object_set *set)
{
    const char *name = definition_deployment_name(p, request_of(p));
    const json_t *named = planner_keep(p, k8s_object_new(&k8s_deployments, NULL, name));
    p->child = objects_find(p, set, named).live;
    p->health = deployment_health(p->child);
    if (p->child)
        plan_record_child(p);
    else if (!p->halted)
        json_remove_at(p->status, "child");
}

void plan_installation(struct planner *p)
{
    const json_t *parent = parent_of(p);
    if (!p->suspended && rollout_is_suspended(parent, p->now)) {
        p->suspended = true;
        p->suspension = k8s_annotation(parent, ANNOTATION_SUSPEND);
    }
    struct object_set set = set_of(p, p->valid ? definition_manifests(p, request_of(p)) : NULL);
    if (set.manifests)
        objects_keep(p, &set);
    if (p->valid && (set.manifests || json_at(p->known, "objects")))
        read_health(p, &set);
    else
        p->health = deployment_health(NULL);
}

/* A deletion in the foreground, which is ArgoCD's way, reaches it while its rollout still waits. It
 * carries on with objects that name no owner, as the garbage collector deletes any that do. */
static bool is_still_needed(struct planner *p)
{
    if (!k8s_controller(p->rollout) ||
        !planner_confirm(p, &CONTROLLER_ROLLOUT->resource, k8s_name(p->rollout), NULL))
        return p->halted;
    const json_t *parent = parent_of(p);
    return k8s_deleted_at(parent) && !consent_covers_deletion(parent) &&
           !controller_is_unused(p, request_of(p));
}

void plan_uninstallation(struct planner *p)
{
    p->pending = true;
    p->suspended = false;
    p->health = deployment_health(NULL);
    bool orphans = k8s_has_finalizer(p->rollout, "orphan");
    if (!orphans && is_still_needed(p)) {
        if (!p->halted)
            plan_installation(p);
        return;
    }
    struct object_set set = set_of(p, NULL);
    p->failure = NULL; /* what was wrong with the spec no longer matters */
    if (!orphans)
        objects_keep(p, &set);
    /* What it cannot delete is left to the garbage collector. */
    if (!p->halted && (orphans || p->failure || !json_at(p->status, "objects")))
        planner_write(p, K8S_PATCH, &p->kind->resource, k8s_name(p->rollout),
                      k8s_finalizer_patch(p->rollout, ROLLOUT_FINALIZER, false));
}

/* The stages of its rollout. A version that cannot be installed never pauses a pipeline. */
void plan_check_definition(struct planner *p)
{
    p->valid = p->valid && definition_manifests(p, request_of(p));
}

void plan_installation_failure(struct planner *p)
{
    if (p->failure || p->change.class != CHANGE_NONE || !k8s_is_observed(p->child) ||
        !streq(numaflow_phase(p->child), "Failed"))
        return;
    planner_fail(p, "InstallFailed", "NumaflowController %s has failed; see status.message",
                 k8s_name(p->child));
    p->failure = str_or(json_str_at(p->child, "status", "message"), p->failure);
}
