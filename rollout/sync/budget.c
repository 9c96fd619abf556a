/* An ISB's PodDisruptionBudget. The ISB owns it, so it goes when the ISB does. */
#include "rollout/plan/stages.h"

static json_t *wanted_spec(const json_t *isb)
{
    return json_pack("{s:i, s:{s:{s:s, s:s}}}", "maxUnavailable", 1, "selector", "matchLabels",
                     "app.kubernetes.io/component", "isbsvc", NUMAFLOW_ISB_NAME, k8s_name(isb));
}

static void create(struct planner *p, const char *name)
{
    json_t *budget = k8s_object_new(&k8s_disruption_budgets, p->namespace, name);
    k8s_set_controller(budget, p->kind->child, p->child);
    json_put_at(budget, wanted_spec(p->child), "spec");
    planner_write(p, K8S_CREATE, &k8s_disruption_budgets, name, budget);
}

static void correct(struct planner *p, const json_t *budget)
{
    AUTO_JSON json_t *wanted = wanted_spec(p->child);
    AUTO_JSON json_t *difference = json_merge_diff(json_at(budget, "spec"), wanted);
    json_remove_at(difference, "unhealthyPodEvictionPolicy"); /* not ours to decide */
    if (json_object_size(difference) > 0)
        planner_write(p, K8S_PATCH, &k8s_disruption_budgets, k8s_name(budget),
                      k8s_patch_for(budget, json_pack("{s:O}", "spec", difference)));
}

void plan_budget(struct planner *p)
{
    if (p->kind != ISB_ROLLOUT || !p->child || p->suspended)
        return;
    struct name name = budget_name(k8s_name(p->child));
    const json_t *budget = planner_get(p, STORE_BUDGETS, name.text);
    /* An adopted ISB may bring a budget along, and a pod that is under two cannot be evicted. */
    if (json_array_size(planner_names(p, STORE_BUDGETS, k8s_name(p->child))) == 0)
        create(p, name.text);
    else if (k8s_is_controlled_by(budget, p->child))
        correct(p, budget);
}
