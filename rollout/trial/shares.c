#include "rollout/trial/shares.h"

#include "core/parse.h"
#include "rollout/child/pins.h"
#include "rollout/numaflow/scale.h"
#include "rollout/plan/trial_record.h"

/* Numaplane files a MonoVertex's values under the child's name. */
static const char *share_key(const struct planner *p, const char *workload)
{
    return str_or(workload, k8s_name(p->child));
}

static const json_t *shares_in(const struct planner *p, const json_t *status)
{
    const json_t *promoted = trial_promoted_in(p->kind, status);
    bool current =
        trial_name_in(p->kind, status) && streq(json_str_at(promoted, "name"), k8s_name(p->child));
    return current ? json_at(promoted, "scaleValues") : NULL;
}

static const json_t *with_stop(struct planner *p, const json_t *pins, const json_t *spec)
{
    if (!json_true_at(p->status, "trial", "stopped"))
        return pins;
    json_t *stopped = pins_at_zero(p, spec, true);
    json_object_update_missing(stopped, (json_t *)pins);
    return stopped;
}

/* It gives up no pod before the trial is there to take the load. */
const json_t *trial_promoted_pins(struct planner *p)
{
    const json_t *spec = json_at(p->child, "spec");
    const json_t *shares = shares_in(p, p->status);
    if (!shares || trial_has_failed(p) || (!p->trial.child && !pins_are_on(p->child)))
        return with_stop(p, NULL, spec);
    json_t *pins = planner_keep(p, json_object());
    AUTO_JSON json_t *workloads = scale_workloads(spec);
    JSON_EACH_MEMBER (name, workload, workloads)
        json_put_at(pins, json_incref(json_at(shares, share_key(p, name), "scaleTo")), name);
    return with_stop(p, pins, spec);
}

const json_t *trial_own_pins(struct planner *p)
{
    const json_t *spec =
        p->trial.child ? json_at(p->trial.child, "spec") : rollout_spec(p->kind, p->rollout);
    if (p->kind->pauses && trial_has_failed(p))
        return pins_at_zero(p, spec, false);
    const json_t *pods = json_at(p->status, "trial", "pods");
    return pods ? with_stop(p, pods, spec) : NULL;
}

static json_t *as_text(const json_t *value)
{
    AUTO_BUF struct buf text = {0};
    hash_canonical_form(value, &text);
    return json_string(text.data);
}

/* Numaplane's form of a workload's bounds. */
static json_t *min_max_of(struct planner *p, const json_t *workload)
{
    json_t *bounds = planner_keep(p, scale_bounds(workload));
    json_object_del(bounds, "cron");
    json_object_del(bounds, "replicas");
    return bounds;
}

json_t *trial_content_to_hold(struct planner *p)
{
    const json_t *held = json_at(p->known, "trial", "held");
    if (held)
        return json_deep_copy(held);
    json_t *spec = pins_lifted(p);
    json_remove_at(spec, "lifecycle");
    const json_t *shares = pins_are_on(p->child) ? NULL : shares_in(p, p->known);
    AUTO_JSON json_t *workloads = scale_workloads(spec);
    JSON_EACH_MEMBER (name, workload, workloads) {
        const char *text = json_str_at(shares, share_key(p, name), "originalScaleMinMax");
        AUTO_JSON json_t *bounds = text ? json_parse(span_of(text), NULL) : NULL;
        if (json_is_object(bounds))
            json_put_at(bounds, json_incref(json_at(workload, "scale", "cron")), "cron");
        if (bounds)
            scale_set_bounds(workload, bounds);
    }
    const char *stamp = k8s_annotation(p->child, ANNOTATION_HASH);
    return json_pack("{s:s, s:O}", "hash", str_or(stamp, hash_json(spec).text), "spec", spec);
}

/* How many pods there are to share. `counted` may be from before the bounds were changed, or from a
 * pause. */
static int64_t pods_within(const json_t *workload, int64_t counted)
{
    int64_t least = scale_is_manual(workload) ? 0 : json_int_at(workload, "scale", "min");
    return MIN(MAX(MAX(counted, least), 1), scale_most_pods(workload));
}

/* The promoted child always keeps a pod, or a bad trial would be an outage. */
static json_t *split(struct planner *p, const json_t *held_spec, const json_t *pods)
{
    json_t *shares = json_object();
    AUTO_JSON json_t *workloads = scale_workloads(held_spec);
    JSON_EACH_MEMBER (name, workload, workloads) {
        json_int_t counted = MAX(json_int_at(pods, name), 0);
        json_int_t total = pods_within(workload, counted);
        json_put_at(shares,
                    json_pack("{s:I, s:I, s:o}", "initial", counted, "scaleTo",
                              MIN(MAX(total / 2, 1), total), "originalScaleMinMax",
                              as_text(min_max_of(p, workload))),
                    share_key(p, name));
    }
    return shares;
}

/* What the promoted child gives up, and at least one pod where the user allows any. */
static json_t *trial_pods(const struct planner *p, const json_t *shares)
{
    json_t *pods = json_object();
    AUTO_JSON json_t *workloads = scale_workloads(rollout_spec(p->kind, p->rollout));
    JSON_EACH_MEMBER (name, workload, workloads) {
        const json_t *share = json_at(shares, share_key(p, name));
        int64_t rest =
            pods_within(workload, json_int_at(share, "initial")) - json_int_at(share, "scaleTo");
        json_put_at(pods, json_integer(scale_is_zero(workload) ? 0 : MAX(rest, 1)), name);
    }
    return pods;
}

/* Trimtab does not read these back; they are for whoever reads Numaplane's status. */
static void report_declared_scale(struct planner *p, json_t *report)
{
    const json_t *spec = rollout_spec(p->kind, p->rollout);
    if (!p->kind->uses_isb) {
        json_put_at(report, as_text(min_max_of(p, spec)), "originalScaleMinMax");
        json_put_at(report, as_text(json_at(spec, "scale")), "originalScaleDefinition");
        return;
    }
    json_t *bounds = json_array();
    json_t *definitions = json_array();
    const json_t *vertices = json_at(spec, "vertices");
    JSON_EACH (vertex, vertices) {
        json_array_append_new(bounds,
                              json_pack("{s:O, s:O*}", "vertexName", json_at(vertex, "name"),
                                        "scaleDefinition",
                                        json_at(vertex, "scale") ? min_max_of(p, vertex) : NULL));
        json_array_append_new(definitions, as_text(json_at(vertex, "scale")));
    }
    json_put_at(report, bounds, "originalScaleMinMax");
    json_put_at(report, definitions, "originalScaleDefinitions");
    json_put_at(report, json_string(p->target.isb), "interStepBufferServiceName");
}

void trial_allot_pods(struct planner *p)
{
    if (p->kind->pauses)
        json_put_at(p->status, trial_pods(p, shares_in(p, p->status)), "trial", "pods");
}

void trial_share_pods(struct planner *p, const json_t *held, const json_t *pods)
{
    json_t *shares =
        pods ? split(p, json_at(held, "spec"), pods) : json_deep_copy(shares_in(p, p->known));
    json_put_at(trial_promoted_in(p->kind, p->status), shares, "scaleValues");
    if (pods && p->kind->uses_isb)
        json_put_at(p->status, json_deep_copy(pods), "progressiveStatus", "historicalPodCount");
    trial_allot_pods(p);
    report_declared_scale(p, trial_report(p));
}

void trial_share_again(struct planner *p)
{
    const json_t *held_spec = json_at(p->status, "trial", "held", "spec");
    const json_t *shares = shares_in(p, p->status);
    if (!shares || !held_spec)
        return;
    AUTO_JSON json_t *pods = json_object();
    AUTO_JSON json_t *workloads = scale_workloads(held_spec);
    JSON_EACH_MEMBER (name, workload, workloads)
        json_put_at(pods, json_incref(json_at(shares, share_key(p, name), "initial")), name);
    json_put_at(trial_promoted_in(p->kind, p->status), split(p, held_spec, pods), "scaleValues");
    trial_allot_pods(p);
}
