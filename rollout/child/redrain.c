#include "rollout/child/redrain.h"

#include "rollout/api/limits.h"
#include "rollout/child/lifecycle.h"
#include "rollout/child/pins.h"
#include "rollout/child/write.h"
#include "rollout/numaflow/change/hazards.h"
#include "rollout/numaflow/pipeline.h"
#include "rollout/numaflow/scale.h"

enum {
    PERCENT = 100,
    DEFAULT_SCALE_FACTOR = 50,
};

int64_t redrain_chosen_factor(const struct round *r)
{
    const json_t *own = json_at(r->rollout->strategy, "recycleStrategy", "scaleFactor");
    return json_int_or(own, r->config->settings.recycling.scale_factor);
}

static int64_t scale_factor(const struct round *r)
{
    return redrain_chosen_factor(r) > 0 ? redrain_chosen_factor(r) : DEFAULT_SCALE_FACTOR;
}

const json_t *redrain_pins(struct round *r, const json_t *spec)
{
    const json_t *history = r->status->progressive.pod_counts;
    AUTO_JSON json_t *declared = json_index(json_at(r->rollout->spec, "vertices"), "name");
    json_t *pins = pins_at_zero(r, spec, true);
    const json_t *vertices = json_at(spec, "vertices");
    JSON_EACH (vertex, vertices) {
        const char *name = str_or(json_str_at(vertex, "name"), "");
        int64_t pods = json_at(history, name)
                           ? (json_int_at(history, name) * scale_factor(r) + PERCENT - 1) / PERCENT
                           : json_int_at(declared, name, "scale", "min");
        if (!json_at(pins, name))
            json_put_at(pins,
                        json_integer(scale_is_zero(json_at(declared, name)) ? 0 : MAX(pods, 1)),
                        name);
    }
    return pins;
}

/* After a spec that Numaflow has not taken, or one that is too large to compare, it is not known
 * which buffers there are. */
bool redrain_is_safe(const struct child *child, const json_t *content)
{
    CLEANUP(problems_free) struct problems problems = problems_new();
    if (!limits_check_child(child_spec(child), &problems))
        return false;
    AUTO_JSON json_t *own = hash_spec_input(child_spec(child));
    CLEANUP(assessment_free)
    struct assessment assessment =
        assess_change(own, content, stopped_pipeline_hazards, &(struct change_rules){0});
    return assessment.class < CHANGE_DESTRUCTIVE && k8s_is_observed(child->object) &&
           !numaflow_has_refused(child->object);
}

const json_t *redrain_content(struct round *r, const struct child *child,
                              const struct child *promoted)
{
    /* Unless that is what the promoted Pipeline runs, the rollout's spec may be the failed one. */
    bool is_declared = child->role == ROLE_RETIRED && promoted->change.compared &&
                       promoted->change.class == CHANGE_NONE;
    struct child heir = *child;
    heir.held = is_declared ? NULL : pins_lifted(r, promoted);
    const json_t *content = wanted_content(r, &heir, child->name, &child->home).value;
    return redrain_is_safe(child, content) ? content : NULL;
}

const char *redrain_list_with(struct round *r, const struct child *child, const char *annotation,
                              const char *name)
{
    const char *list = k8s_annotation(child->object, annotation);
    return !name || str_list_has(list, name) ? list
                                             : round_text(r, "%s%s,", str_or(list, ""), name);
}

bool redrain_has_started(const struct child *child, const char *attempt)
{
    return str_list_has(k8s_annotation(child->object, ANNOTATION_FORCE_STARTED), attempt);
}

struct step *redrain_start(struct round *r, struct child *child, const json_t *content,
                           const char *attempt)
{
    if (child_is_paused(child) && !lifecycle_pause_is_acknowledged(r, child))
        return NULL;
    json_t *draft = child_draft(r, child);
    if (content)
        json_put_at(draft, json_copy((json_t *)content), "spec");
    json_put_at(draft, json_pack("{s:s}", "desiredPhase", "Running"), "spec", "lifecycle");
    const json_t *pins_before = child->pins;
    child->pins = redrain_pins(r, json_at(draft, "spec"));
    pins_apply(r, child, draft);
    k8s_set_annotation(draft, ANNOTATION_FORCE_STARTED,
                       redrain_list_with(r, child, ANNOTATION_FORCE_STARTED, attempt));
    child_mark_if_retired(r, child, draft);
    json_t *applied = child_applied(r, child->object);
    json_object_del(applied, "pause");
    json_object_del(applied, "settings"); /* its `lifecycle` is no longer theirs */
    struct step *step = child_write_patch(r, child, draft, applied);
    if (!step) /* the pods are for that content alone */
        child->pins = pins_before;
    return step;
}
