#include "rollout/sync/budget.h"

#include "rollout/sync/objects.h"

/* Any other bound or selector would keep it from working. The eviction policy is not ours. */
static void widen_to_spec(json_t *part, const json_t *live)
{
    json_put_at(part, json_copy(json_at(live, "spec")), "spec");
    json_remove_at(part, "spec", "unhealthyPodEvictionPolicy");
}

static json_t *manifest_for(const char *isb)
{
    json_t *definition = k8s_object_new(&k8s_disruption_budgets, NULL, isb);
    json_put_at(definition,
                json_pack("{s:i, s:{s:{s:s, s:s}}}", "maxUnavailable", 1, "selector", "matchLabels",
                          "app.kubernetes.io/component", "isbsvc", NUMAFLOW_ISB_NAME, isb),
                "spec");
    json_put_at(definition, json_pack("{s:s}", "name", budget_name(isb).text), "metadata");
    return definition;
}

void budget_keep(struct round *r, struct child *child)
{
    static const enum store store = STORE_BUDGETS;
    if (!child->object || r->rollout->suspended)
        return;
    /* An adopted ISB may bring a budget along, and a pod that is under two cannot be evicted. */
    const json_t *own = round_get(r, store, budget_name(child->name).text);
    const json_t *manifest = round_keep(r, manifest_for(child->name));
    bool is_restored = own && !k8s_owners(own) && !k8s_label(own, LABEL_TRACKING) &&
                       json_equal(json_at(own, "spec"), json_at(manifest, "spec"));
    if (!k8s_is_controlled_by(own, child->object) && !is_restored &&
        json_array_size(round_names(r, store, child->name)) > 0)
        return;
    objects_keep(r, &(struct object_set){
                        .manifests = round_keep(r, json_pack("[O]", manifest)),
                        .owner = child->object,
                        .owner_kind = r->kind->child,
                        .bond = OWNER_CONTROLS,
                        .stored = child->record->budget,
                        .inventory = &child->record->budget,
                        .widen = widen_to_spec,
                        .store = &store,
                    });
}
