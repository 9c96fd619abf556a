#include "rollout/child/guard.h"

#include "core/text.h"
#include "k8s/object.h"
#include "rollout/api/names.h"

#define GUARD_KIND "DrainGuard"

void guard_add(const struct planner *p, json_t *draft)
{
    if (!p->kind->holds_messages || json_find(k8s_owners(draft), "kind", GUARD_KIND))
        return;
    /* One UID for each namespace is one item in the collector's queue. If it were shared between
     * namespaces, every child would be there too. */
    json_array_append_new(json_at(draft, "metadata", "ownerReferences"),
                          json_pack("{s:s, s:s, s:s, s:s+}", "apiVersion", NUMAPLANE("v1alpha1"),
                                    "kind", GUARD_KIND, "name", FIELD_MANAGER, "uid",
                                    "drain-guard-", p->namespace));
}

/* The collector may have yet to take the rollout's own reference off, and keeps that job. */
static void remove_from(struct planner *p, const json_t *child)
{
    AUTO_JSON json_t *others = json_array();
    const json_t *owners = k8s_owners(child);
    JSON_EACH (owner, owners)
        if (!streq(json_str_at(owner, "kind"), GUARD_KIND))
            json_array_append(others, owner);
    json_t *patch = json_pack("{s:{s:O?}}", "metadata", "ownerReferences",
                              json_array_size(others) > 0 ? others : NULL);
    planner_write(p, K8S_PATCH, p->kind->child, k8s_name(child), k8s_patch_for(child, patch));
}

bool guard_release(struct planner *p, bool all)
{
    bool released = true;
    const json_t *children = planner_tagged(p, store_of_children(p->kind), k8s_name(p->rollout));
    JSON_EACH (child, children) {
        bool left_behind =
            !k8s_controller(child) || (all && k8s_is_controlled_by(child, p->rollout));
        if (!left_behind || !json_find(k8s_owners(child), "kind", GUARD_KIND))
            continue;
        remove_from(p, child);
        released = false;
    }
    return released;
}
