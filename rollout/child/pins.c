#include "rollout/child/pins.h"

#include "core/parse.h"
#include "heal/diff.h"
#include "heal/ignore.h"
#include "rollout/api/check.h"
#include "rollout/child/drift.h"
#include "rollout/child/write.h"
#include "rollout/numaflow/pipeline.h"
#include "rollout/numaflow/scale.h"
#include "rollout/observe/family.h"
#include "rollout/plan/stages.h"

bool pins_are_on(const json_t *child)
{
    return k8s_annotation(child, ANNOTATION_TEMPORARY_SCALE) != NULL;
}

void pins_set(struct planner *p, const json_t *pins)
{
    p->pins = pins;
    if (!pins && !pins_are_on(p->child))
        return;
    json_t *ignore = planner_keep(p, rollout_ignored_paths(p->kind, p->rollout));
    scale_add_patterns(ignore);
    p->ignore = ignore;
}

json_t *pins_at_zero(struct planner *p, const json_t *spec, bool only_sources)
{
    json_t *pins = planner_keep(p, json_object());
    AUTO_JSON json_t *workloads = scale_workloads(spec);
    JSON_EACH_MEMBER (name, workload, workloads)
        if (!only_sources || vertex_type_of(workload) == VERTEX_SOURCE)
            json_put_at(pins, json_integer(0), name);
    return pins;
}

/* {"pins": their hash, "original": bounds by workload}, or NULL. */
static const json_t *note_on(struct planner *p, const json_t *child)
{
    const char *text = k8s_annotation(child, ANNOTATION_TEMPORARY_SCALE);
    return text ? planner_keep(p, json_parse(span_of(text), NULL)) : NULL;
}

/* What a workload goes back to: what is declared for this child, where anything still is, or else
 * what it had. */
static json_t *original_bounds(struct planner *p, const json_t *workloads)
{
    const json_t *noted = json_at(note_on(p, p->child), "original");
    bool is_declared = p->role == ROLE_TRIAL && p->valid;
    AUTO_JSON json_t *declared =
        scale_workloads(is_declared ? rollout_spec(p->kind, p->rollout) : p->held);
    json_t *originals = planner_keep(p, json_object());
    JSON_EACH_MEMBER (name, workload, workloads) {
        json_t *bounds = json_at(declared, name) ? scale_bounds(json_at(declared, name))
                                                 : json_incref(json_object_get(noted, name));
        json_object_set_new(originals, name, bounds ? bounds : scale_bounds(workload));
    }
    return originals;
}

static void apply(struct planner *p, json_t *draft, const json_t *pins)
{
    json_t *spec = json_deep_copy(json_at(draft, "spec"));
    json_put_at(draft, spec, "spec");
    AUTO_JSON json_t *workloads = scale_workloads(spec);
    const json_t *originals = original_bounds(p, workloads);
    JSON_EACH_MEMBER (name, workload, workloads) {
        const json_t *pin = scale_is_fixed(spec, workload) ? NULL : json_at(pins, name);
        AUTO_JSON json_t *pinned = pin ? scale_bounds_of_exactly(json_int_or(pin, 0)) : NULL;
        scale_set_bounds(workload, pinned ? pinned : json_at(originals, name));
    }
    AUTO_BUF struct buf text = {0};
    if (pins)
        json_write(&text, planner_keep(p, json_pack("{s:s, s:O}", "pins", hash_json(pins).text,
                                                    "original", originals)));
    k8s_set_annotation(draft, ANNOTATION_TEMPORARY_SCALE, text.data);
}

/* Sources that the user has stopped meanwhile must not run, not even until the next write. */
static void keep_sources_stopped(const struct planner *p, json_t *spec)
{
    AUTO_JSON json_t *declared = scale_workloads(rollout_spec(p->kind, p->rollout));
    AUTO_JSON json_t *workloads = scale_workloads(spec);
    JSON_EACH_MEMBER (name, workload, workloads) {
        AUTO_JSON json_t *bounds = scale_is_zero(json_at(declared, name))
                                       ? scale_bounds(json_at(declared, name))
                                       : scale_bounds_of_exactly(0);
        if (vertex_type_of(workload) == VERTEX_SOURCE)
            scale_set_bounds(workload, bounds);
    }
}

void pins_apply(struct planner *p, json_t *draft)
{
    if (!p->pins && !pins_are_on(p->child))
        return;
    apply(p, draft, p->pins);
    if (!p->pins && p->valid && scale_stops_sources(rollout_spec(p->kind, p->rollout)))
        keep_sources_stopped(p, json_at(draft, "spec"));
}

json_t *pins_lifted(struct planner *p)
{
    json_t *draft = child_draft(p);
    apply(p, draft, NULL);
    return json_at(draft, "spec");
}

static bool are_written(struct planner *p)
{
    if (!p->pins)
        return !pins_are_on(p->child);
    const json_t *note = note_on(p, p->child);
    AUTO_JSON json_t *workloads = scale_workloads(json_at(p->child, "spec"));
    return streq(json_str_at(note, "pins"), hash_json(p->pins).text) &&
           json_equal(json_at(note, "original"), original_bounds(p, workloads));
}

/* Where the child has been edited since, apart from what the user leaves to others. */
static const json_t *edits(struct planner *p)
{
    json_t *draft = child_draft(p);
    pins_apply(p, draft);
    AUTO_JSON json_t *live = json_deep_copy(json_at(p->child, "spec"));
    AUTO_JSON json_t *ignore = rollout_ignored_paths(p->kind, p->rollout);
    ignore_strip(live, ignore);
    ignore_strip(json_at(draft, "spec"), ignore);
    return planner_keep(p, diff_json(live, json_at(draft, "spec")));
}

bool pins_are_met(struct planner *p)
{
    return are_written(p) && (!p->pins || json_array_size(edits(p)) == 0);
}

/* Numaflow leaves a Vertex at the replicas that a pin gave it, if its own bounds allow those, and
 * with autoscaling off nothing raises them again. So a pin goes back up before it is lifted,
 * which has that effect only on a running Pipeline. Returns those pins, or NULL if none has to. */
static const json_t *landing_pins(struct planner *p)
{
    json_t *draft = child_draft(p);
    pins_apply(p, draft);
    const json_t *history = json_at(p->status, "progressiveStatus", "historicalPodCount");
    AUTO_JSON json_t *live = scale_workloads(json_at(p->child, "spec"));
    AUTO_JSON json_t *lifted = scale_workloads(json_at(draft, "spec"));
    json_t *pins = planner_keep(p, json_object());
    bool raises = false;
    JSON_EACH_MEMBER (name, workload, lifted) {
        const json_t *scale = json_at(live, name, "scale");
        int64_t pinned = json_int_at(scale, "max");
        int64_t pods = MIN(MAX(json_int_at(history, name), 1), scale_most_pods(workload));
        if (!scale_is_zero(workload) && (!scale || json_equal(scale, json_at(workload, "scale"))))
            continue;
        json_put_at(pins, json_integer(MAX(pods, scale_is_zero(workload) ? 0 : pinned)), name);
        raises |= pods > pinned;
    }
    return raises ? pins : NULL;
}

/* Whether Numaflow has passed the last pins on to the Vertices, or has had its time for that. */
static bool have_landed(struct planner *p)
{
    msec_t deadline = own_child_changed_at(p) + p->deadlines->pause_margin;
    if (numaflow_has_deployed(p->child) || numaflow_has_refused(p->child) ||
        planner_overdue(p, deadline))
        return true;
    planner_wait(p, "Scaling", deadline, "Waiting for Numaflow to scale Pipeline %s back",
                 k8s_name(p->child));
    return false;
}

static struct step *write_pins(struct planner *p)
{
    const json_t *pins = p->pins;
    if (!pins && p->kind->uses_isb && !pipeline_wants_pause(json_at(p->child, "spec"))) {
        pins = landing_pins(p);
        if (pins ? !lifecycle_has_resumed(p) : !have_landed(p))
            return NULL;
    }
    json_t *draft = child_draft(p);
    if (pins)
        apply(p, draft, pins);
    else
        pins_apply(p, draft);
    /* An autoscaler takes minutes to wake a MonoVertex that a pin has brought down to none. */
    if (!pins && p->kind->autoscaled &&
        json_int_or(json_at(draft, "spec", p->kind->autoscaled), 1) == 0 &&
        !scale_is_manual(json_at(draft, "spec")))
        json_remove_at(draft, "spec", p->kind->autoscaled);
    planner_wait(p, "Scaling", 0, "Scaling %s %s", p->kind->noun, k8s_name(p->child));
    return child_write_patch(p, draft, child_applied(p, p->child));
}

void plan_pins(struct planner *p)
{
    if (!p->child || p->child_edited || pins_are_met(p))
        return;
    const char *drift = NULL;
    if (are_written(p)) {
        const json_t *differences = edits(p);
        drift = drift_describe(p, planner_list(p, drift_paths(p, differences)),
                               drift_manager(p, differences, "spec"));
        if (!drift_may_heal(p, drift, p->role == ROLE_RETIRED))
            return;
    }
    p->pending = true;
    if (p->suspended || lifecycle_forbids_edits(p))
        return;
    struct step *step = write_pins(p);
    if (drift)
        drift_heals(step, drift);
}
