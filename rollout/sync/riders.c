/* Keeps the riders of the child in hand. A trial has riders of its own, apart from autoscalers,
 * which would fight its temporary scale. The promoted child's are set aside for the same reason. */
#include "rollout/api/riders.h"

#include "rollout/api/manifest.h"
#include "rollout/plan/stages.h"
#include "rollout/plan/trial_record.h"
#include "rollout/sync/objects.h"
#include "rollout/trial/trial.h"

#define AUTOSCALER "HorizontalPodAutoscaler"

static bool is_autoscaler(const json_t *manifest)
{
    return streq(json_str_at(manifest, "kind"), AUTOSCALER);
}

/* A vertex's riders come and go with the vertex, whatever the rollout has yet to apply. */
static json_t *wanted_riders(struct planner *p, bool only_progressive, bool with_autoscalers)
{
    json_t *manifests = planner_keep(p, riders_render(p->kind, p->rollout, k8s_name(p->child),
                                                      json_at(p->child, "spec"), only_progressive));
    for (size_t i = json_array_size(manifests); i-- > 0 && !with_autoscalers;)
        if (is_autoscaler(json_array_get(manifests, i)))
            json_array_remove(manifests, i);
    return manifests;
}

static struct object_set set_of(const struct planner *p, const json_t *manifests)
{
    return (struct object_set){
        .manifests = manifests,
        .owner = p->child,
        .owner_kind = p->kind->child,
        .inventory = "riders",
        .no_rights = "let its service account get, list, watch, create, patch and delete them",
    };
}

static bool has_riders(const struct planner *p)
{
    return json_array_size(json_at(p->rollout, "spec", "riders")) > 0;
}

void plan_check_riders(struct planner *p)
{
    if (!p->valid || !has_riders(p))
        return;
    const json_t *manifests =
        planner_keep(p, riders_render(p->kind, p->rollout, k8s_name(p->rollout),
                                      rollout_spec(p->kind, p->rollout), false));
    p->valid = manifests_are_allowed(p, manifests, "permittedRiders", "spec.riders");
}

void plan_riders_change(struct planner *p)
{
    struct change *change = &p->change;
    if (!has_riders(p) || !change->compared || p->held || change->class > CHANGE_DIRECT ||
        config_strategy(p->config, p->rollout) != STRATEGY_PROGRESSIVE || trial_obstacle(p))
        return;
    struct object_set set = set_of(p, wanted_riders(p, true, false));
    JSON_EACH (manifest, set.manifests) {
        if (!objects_would_update(p, &set, manifest))
            continue;
        *change = (struct change){
            VERDICT_UPDATE,   CHANGE_DIRECT,
            "a rider",        planner_text(p, "rider %s changes", manifest_title(p, manifest)),
            .compared = true, .wants_trial = true,
            .by_rider = true, .due = !p->suspended};
        p->pending = true;
    }
}

/* As they are before the trial, whether they still run or Numaplane has put them away. NULL while
 * that is not known. */
static json_t *find_autoscalers(struct planner *p, struct object_set *set)
{
    json_t *manifests = planner_keep(p, json_array());
    const json_t *entries = json_at(p->known, "riders");
    JSON_EACH (entry, entries) {
        const json_t *named = planner_keep(p, manifest_of_entry(entry));
        if (!is_autoscaler(named))
            continue;
        struct member member = objects_find(p, set, named);
        if (member.state == MEMBER_UNKNOWN)
            return NULL;
        json_t *manifest = member.live ? manifest_new(member.live, k8s_name(named)) : NULL;
        json_object_update_missing(manifest, (json_t *)named);
        json_array_append_new(manifests, manifest);
    }
    JSON_EACH_MEMBER (name, share, json_at(trial_promoted_in(p->kind, p->known), "scaleValues")) {
        const json_t *saved = json_at(share, "originalHPADefinition");
        if (json_array_size(manifests) == 0 && is_autoscaler(saved) && k8s_name(saved))
            json_array_append_new(manifests, manifest_new(saved, k8s_name(saved)));
    }
    return manifests;
}

static void keep_during_trial(struct planner *p)
{
    json_t *manifests = wanted_riders(p, false, false);
    struct object_set set = set_of(p, manifests);
    set.only_kind = AUTOSCALER;
    json_t *record = json_at(p->status, "trial");
    if (!json_at(record, "autoscalers"))
        json_put_at(record, json_incref(find_autoscalers(p, &set)), "autoscalers");
    json_t *saved = json_at(record, "autoscalers");
    if (!saved)
        return;
    json_t *share =
        json_at(trial_promoted_in(p->kind, p->status), "scaleValues", k8s_name(p->child));
    if (share && json_array_size(saved) > 0)
        json_put_at(share, json_deep_copy(json_array_get(saved, 0)), "originalHPADefinition");
    if (!p->pins && manifests_are_allowed(p, saved, "permittedRiders", "status.trial.autoscalers"))
        json_array_extend(manifests, saved);
    objects_keep(p, &set);
}

void plan_riders(struct planner *p)
{
    if (!p->child || !p->valid ||
        (!has_riders(p) && !json_at(p->known, "riders") &&
         !json_at(p->status, "trial", "autoscalers")))
        return;
    if (p->role == ROLE_PROMOTED && trial_stands(p)) {
        keep_during_trial(p);
        return;
    }
    struct object_set set = set_of(p, wanted_riders(p, false, p->role == ROLE_PROMOTED));
    /* What is about to be tried must not reach the child that is there. */
    if (p->change.undecided || config_strategy_problem(p->config, p->rollout) ||
        (trial_is_asked_for(p) && !trial_obstacle(p)))
        set.only_kind = "";
    objects_keep(p, &set);
}
