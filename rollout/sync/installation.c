#include "rollout/sync/installation.h"

#include "rollout/observe/consent.h"
#include "rollout/observe/platform.h"
#include "rollout/sync/definition.h"
#include "rollout/sync/objects.h"

static struct object_set set_of(const struct round *r, const json_t *manifests)
{
    return (struct object_set){
        .manifests = manifests,
        .owner = r->rollout->object,
        .owner_kind = &r->kind->resource,
        .bond = r->rollout->deleting ? OWNER_UNNAMED : OWNER_CONTROLS,
        .stored = r->stored->objects,
        .inventory = &r->status->objects,
        .no_rights =
            "add the kustomize component manifests/components/controller-rollouts to its install",
        .recreates = true,
    };
}

static void read_health(struct round *r, struct child *child, struct object_set *set)
{
    const char *name = definition_deployment_name(r, r->rollout->spec);
    const json_t *named = round_keep(r, k8s_object_new(&k8s_deployments, NULL, name));
    child->object = objects_find(r, set, named).live;
    child->name = k8s_name(child->object);
    child->health = deployment_health(child->object);
    if (child->object)
        family_record_child(r, child);
    else if (!r->halted)
        *child->record = (struct child_record){0};
}

void installation_keep(struct round *r, struct child *child)
{
    struct object_set set = set_of(r, r->valid ? definition_manifests(r, r->rollout->spec) : NULL);
    if (set.manifests)
        objects_keep(r, &set);
    if (r->valid && (set.manifests || r->stored->objects))
        read_health(r, child, &set);
    else
        child->health = deployment_health(NULL);
}

/* It may be deleted by hand while its rollout still waits. It then carries on with objects that
 * name no owner, as the garbage collector deletes any that do. */
static bool is_still_needed(struct round *r)
{
    if (!k8s_controller(r->rollout->object) ||
        !round_confirm(r, &r->kind->parent->resource, r->rollout->name, NULL))
        return r->halted;
    struct rollout parent = round_peer(r, r->kind->parent, round_parent(r, r->rollout->object));
    return parent.deleting && !consent_covers_deletion(&parent) &&
           !controller_is_unused(r, r->rollout->spec);
}

void installation_remove(struct round *r, struct child *child)
{
    r->pending = true;
    child->health = deployment_health(NULL);
    bool orphans = k8s_has_finalizer(r->rollout->object, "orphan");
    if (!orphans && is_still_needed(r)) {
        if (!r->halted)
            installation_keep(r, child);
        return;
    }
    struct object_set set = set_of(r, NULL);
    r->failure = (struct failure){0}; /* what was wrong with the spec no longer matters */
    if (!orphans)
        objects_keep(r, &set);
    /* What it cannot delete is left to the garbage collector. */
    if (!r->halted && (orphans || r->failure.message || !r->status->objects))
        round_write(r, K8S_PATCH, &r->kind->resource, r->rollout->name,
                    k8s_finalizer_patch(r->rollout->object, ROLLOUT_FINALIZER, false));
}

void installation_check(struct round *r, struct child *child)
{
    (void)child;
    r->valid = r->valid && definition_manifests(r, r->rollout->spec);
}

void installation_report_failure(struct round *r, struct child *child)
{
    if (r->failure.message || child->change.class != CHANGE_NONE ||
        !k8s_is_observed(child->object) || !streq(numaflow_phase(child->object), "Failed"))
        return;
    round_fail(r, "InstallFailed", "NumaflowController %s has failed; see status.message",
               child->name);
    r->failure.message =
        str_or(json_str_at(child->object, "status", "message"), r->failure.message);
}
