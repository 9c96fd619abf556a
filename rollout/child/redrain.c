#include "rollout/child/redrain.h"

#include "core/text.h"
#include "k8s/object.h"
#include "rollout/api/names.h"
#include "rollout/child/pins.h"
#include "rollout/child/write.h"
#include "rollout/numaflow/pipeline.h"
#include "rollout/numaflow/scale.h"
#include "rollout/plan/stages.h"

enum {
    PERCENT = 100,
    /* What a pod held when it crashed or was stopped is offered again only after this long. */
    REDELIVERY_SECONDS = 60,
};

static int64_t scale_factor(const struct planner *p)
{
    const json_t *own = json_at(p->rollout, "spec", "strategy", "recycleStrategy", "scaleFactor");
    return MAX(json_int_or(own, p->config->settings.recycling.scale_factor), 1);
}

const json_t *redrain_pins(struct planner *p, const json_t *spec)
{
    const json_t *history = json_at(p->status, "progressiveStatus", "historicalPodCount");
    const json_t *declared = json_at(rollout_spec(p->kind, p->rollout), "vertices");
    json_t *pins = pins_at_zero(p, spec, true);
    const json_t *vertices = json_at(spec, "vertices");
    JSON_EACH (vertex, vertices) {
        const char *name = str_or(json_str_at(vertex, "name"), "");
        int64_t pods = json_at(history, name)
                           ? (json_int_at(history, name) * scale_factor(p) + PERCENT - 1) / PERCENT
                           : json_int_at(json_find(declared, "name", name), "scale", "min");
        if (!json_at(pins, name))
            json_put_at(
                pins,
                json_integer(scale_is_zero(json_find(declared, "name", name)) ? 0 : MAX(pods, 1)),
                name);
    }
    return pins;
}

/* With fewer pods it needs longer. A grace period that the user has chosen is taken to be enough
 * for the rest. */
void redrain_pause(const struct planner *p, struct planner *old, bool starts)
{
    const json_t *spec = rollout_spec(p->kind, p->rollout);
    int64_t seconds = pipeline_pause_grace(spec) / SECOND;
    bool chosen = json_at(spec, "lifecycle", "pauseGracePeriodSeconds") != NULL;
    old->pause.upgrade = true;
    old->pause.grace_seconds = (seconds * PERCENT + scale_factor(p) - 1) / scale_factor(p) +
                               (starts && !chosen ? REDELIVERY_SECONDS : 0);
}

/* After a spec that Numaflow has not taken, it is not known which buffers there are. */
bool redrain_is_safe(const struct planner *old, const json_t *content)
{
    AUTO_JSON json_t *own = hash_spec_input(json_at(old->child, "spec"));
    CLEANUP(assessment_free)
    struct assessment assessment =
        assess_change(own, content, stopped_pipeline_hazards, &(struct change_rules){0});
    return assessment.class < CHANGE_DESTRUCTIVE && k8s_is_observed(old->child) &&
           !numaflow_has_refused(old->child);
}

const json_t *redrain_content(struct planner *p, struct planner *old)
{
    /* Unless that is what the promoted Pipeline runs, the rollout's spec may be the failed one. */
    bool is_declared =
        old->role == ROLE_RETIRED && p->change.compared && p->change.class == CHANGE_NONE;
    old->held = is_declared ? NULL : pins_lifted(p);
    const json_t *content = wanted_content(old, k8s_name(old->child), &old->home).value;
    old->held = NULL;
    return redrain_is_safe(old, content) ? content : NULL;
}

const char *redrain_list_with(struct planner *old, const char *annotation, const char *name)
{
    const char *list = k8s_annotation(old->child, annotation);
    return !name || str_list_has(list, name) ? list
                                             : planner_text(old, "%s%s,", str_or(list, ""), name);
}

bool redrain_has_started(const struct planner *old, const char *attempt)
{
    return str_list_has(k8s_annotation(old->child, ANNOTATION_FORCE_STARTED), attempt);
}

struct step *redrain_start(struct planner *p, struct planner *old, const json_t *content,
                           const char *attempt)
{
    if (pipeline_wants_pause(json_at(old->child, "spec")) && !lifecycle_pause_is_acknowledged(old))
        return NULL;
    json_t *draft = child_draft(old);
    if (content)
        json_put_at(draft, json_copy((json_t *)content), "spec");
    json_put_at(draft, json_pack("{s:s}", "desiredPhase", "Running"), "spec", "lifecycle");
    old->pins = redrain_pins(p, json_at(draft, "spec"));
    pins_apply(old, draft);
    k8s_set_annotation(draft, ANNOTATION_FORCE_STARTED,
                       redrain_list_with(old, ANNOTATION_FORCE_STARTED, attempt));
    json_t *applied = child_applied(old, old->child);
    json_object_del(applied, "pause");
    json_object_del(applied, "settings"); /* its `lifecycle` is no longer theirs */
    return child_write_patch(old, draft, applied);
}
