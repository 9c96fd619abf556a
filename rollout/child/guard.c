#include "rollout/child/guard.h"

#define GUARD_KIND "DrainGuard"

bool guard_is_needed(const struct rollout_kind *kind)
{
    return kind->uses_isb || kind->platform;
}

void guard_add(const struct round *r, json_t *draft)
{
    if (!guard_is_needed(r->kind) || json_find(k8s_owners(draft), "kind", GUARD_KIND))
        return;
    /* One UID for each namespace is one item in the collector's queue. If it were shared between
     * namespaces, every child would be there too. */
    json_array_append_new(json_at(draft, "metadata", "ownerReferences"),
                          json_pack("{s:s, s:s, s:s, s:s+}", "apiVersion", NUMAPLANE("v1alpha1"),
                                    "kind", GUARD_KIND, "name", FIELD_MANAGER, "uid",
                                    "drain-guard-", r->namespace));
}

/* The collector may have yet to take the rollout's own reference off, and keeps that job. */
static void remove_from(struct round *r, const json_t *object)
{
    AUTO_JSON json_t *others = json_array();
    const json_t *owners = k8s_owners(object);
    JSON_EACH (owner, owners)
        if (!streq(json_str_at(owner, "kind"), GUARD_KIND))
            json_array_append(others, owner);
    json_t *patch = json_pack("{s:{s:O?}}", "metadata", "ownerReferences",
                              json_array_size(others) > 0 ? others : NULL);
    /* It is all that a new rollout finds the child by, and a hand edit may not have been healed. */
    if (!k8s_label(object, LABEL_PARENT))
        k8s_set_label(patch, LABEL_PARENT, r->rollout->name);
    round_write(r, K8S_PATCH, r->kind->child, k8s_name(object), k8s_patch_for(object, patch));
}

bool guard_release(struct round *r, bool all)
{
    bool released = true;
    const json_t *children = round_tagged(r, store_of_children(r->kind), r->rollout->name);
    JSON_EACH (object, children) {
        bool left_behind =
            !k8s_controller(object) || (all && k8s_is_controlled_by(object, r->rollout->object));
        if (!left_behind || !json_find(k8s_owners(object), "kind", GUARD_KIND))
            continue;
        remove_from(r, object);
        released = false;
    }
    return released;
}
