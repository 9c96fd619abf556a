#include "rollout/sync/budget.h"

static json_t *wanted_spec(const json_t *isb)
{
    return json_pack("{s:i, s:{s:{s:s, s:s}}}", "maxUnavailable", 1, "selector", "matchLabels",
                     "app.kubernetes.io/component", "isbsvc", NUMAFLOW_ISB_NAME, k8s_name(isb));
}

static void create(struct round *r, const struct child *child, const char *name)
{
    json_t *budget = k8s_object_new(&k8s_disruption_budgets, r->namespace, name);
    k8s_set_controller(budget, r->kind->child, child->object);
    json_put_at(budget, wanted_spec(child->object), "spec");
    round_write(r, K8S_CREATE, &k8s_disruption_budgets, name, budget);
}

static void correct(struct round *r, const struct child *child, const json_t *budget)
{
    AUTO_JSON json_t *wanted = wanted_spec(child->object);
    AUTO_JSON json_t *difference = json_merge_diff(json_at(budget, "spec"), wanted);
    json_remove_at(difference, "unhealthyPodEvictionPolicy"); /* not ours to decide */
    if (json_object_size(difference) > 0)
        round_write(r, K8S_PATCH, &k8s_disruption_budgets, k8s_name(budget),
                    k8s_patch_for(budget, json_pack("{s:O}", "spec", difference)));
}

void budget_keep(struct round *r, struct child *child)
{
    if (!child->object || r->rollout->suspended)
        return;
    struct name name = budget_name(child->name);
    const json_t *budget = round_get(r, STORE_BUDGETS, name.text);
    /* An adopted ISB may bring a budget along, and a pod that is under two cannot be evicted. */
    if (json_array_size(round_names(r, STORE_BUDGETS, child->name)) == 0)
        create(r, child, name.text);
    else if (k8s_is_controlled_by(budget, child->object))
        correct(r, child, budget);
}
