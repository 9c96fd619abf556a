#include "rollout/child/pins.h"

#include "core/parse.h"
#include "heal/diff.h"
#include "heal/ignore.h"
#include "rollout/numaflow/pipeline.h"
#include "rollout/numaflow/scale.h"

bool pins_are_on(const json_t *object)
{
    return k8s_annotation(object, ANNOTATION_TEMPORARY_SCALE) != NULL;
}

/* A stop that somebody else's pause has overtaken is not made after it. */
static bool stops_for_pause(const struct child *child)
{
    bool is_overtaken = child_is_paused(child) && !scale_stops_sources(child_spec(child));
    return (child->record->stopping_since && !is_overtaken) || child->pause.only_stops_for;
}

void pins_set(struct round *r, struct child *child, const json_t *pins)
{
    if (child->object && stops_for_pause(child))
        pins = pins_with_sources_stopped(r, pins, child_spec(child));
    child->pins = pins;
    if (!pins && !pins_are_on(child->object))
        return;
    json_t *ignore = round_keep(r, json_copy((json_t *)r->ignored));
    scale_add_patterns(ignore);
    child->ignore = ignore;
}

json_t *pins_at_zero(struct round *r, const json_t *spec, bool only_sources)
{
    json_t *pins = round_keep(r, json_object());
    AUTO_JSON json_t *workloads = scale_workloads(spec);
    JSON_EACH_MEMBER (name, workload, workloads)
        if (!only_sources || vertex_type_of(workload) == VERTEX_SOURCE)
            json_put_at(pins, json_integer(0), name);
    return pins;
}

const json_t *pins_with_sources_stopped(struct round *r, const json_t *pins, const json_t *spec)
{
    json_t *stopped = pins_at_zero(r, spec, true);
    json_object_update_missing(stopped, (json_t *)pins);
    return stopped;
}

const json_t *pins_of_waiting_stop(struct round *r, const struct child *child)
{
    bool is_held =
        child->stored->change.class > CHANGE_DIRECT && r->strategy == STRATEGY_PROGRESSIVE;
    return child->object && is_held && user_has_stopped(r)
               ? pins_at_zero(r, child_spec(child), true)
               : NULL;
}

/* A new object, or NULL. It has "pins", their hash; "original", bounds by workload; "counted", pods
 * by workload; and "forPause". */
static json_t *note_on(const json_t *object)
{
    const char *text = k8s_annotation(object, ANNOTATION_TEMPORARY_SCALE);
    return text ? json_parse(span_of(text), NULL) : NULL;
}

bool pins_replace_pause(const json_t *object)
{
    AUTO_JSON json_t *note = note_on(object);
    return json_true_at(note, "forPause");
}

/* What a workload goes back to: what is declared for this child, where anything still is, or else
 * what it had. */
static json_t *original_bounds(struct round *r, const struct child *child, const json_t *workloads)
{
    AUTO_JSON json_t *note = note_on(child->object);
    const json_t *noted = json_at(note, "original");
    bool is_declared = child->role == ROLE_TRIAL && r->valid;
    AUTO_JSON json_t *declared = scale_workloads(is_declared ? r->rollout->spec : child->held);
    json_t *originals = round_keep(r, json_object());
    JSON_EACH_MEMBER (name, workload, workloads) {
        json_t *bounds = json_at(declared, name) ? scale_bounds(json_at(declared, name))
                                                 : json_incref(json_object_get(noted, name));
        json_object_set_new(originals, name, bounds ? bounds : scale_bounds(workload));
    }
    return originals;
}

/* A new value, or NULL unless the child shares its pods with a trial. */
static json_t *pods_before_trial(const struct round *r, const struct child *child)
{
    const struct promoted_report *report = &r->status->progressive.promoted;
    json_t *pods = report->shares && streq(report->name, child->name) ? json_object() : NULL;
    JSON_EACH_MEMBER (name, share, report->shares)
        json_object_set_new(pods, r->kind->uses_isb ? name : SOLE_WORKLOAD,
                            json_integer(share_read(share).initial));
    return pods;
}

const json_t *pins_counted(struct round *r, const json_t *object)
{
    const json_t *note = round_keep(r, note_on(object));
    if (!note || json_at(note, "counted"))
        return json_at(note, "counted");
    /* Format v1 has only the half that it kept. */
    json_t *pods = round_keep(r, json_object());
    AUTO_JSON json_t *workloads = scale_workloads(json_at(object, "spec"));
    JSON_EACH_MEMBER (name, workload, workloads)
        json_put_at(pods, json_integer(2 * MIN(scale_most_pods(workload), INT32_MAX)), name);
    return pods;
}

/* A reduce that runs needs a pod for each of its partitions, so it takes no pin but zero. New
 * bounds restart a workload, which costs a reduce its windows and a source that must rest its last
 * batch. So either keeps even those of a hand edit, and leaves them to the healing of that. */
static void put_pin(const json_t *spec, json_t *workload, const json_t *pin, const json_t *original,
                    bool sources_rest)
{
    bool is_reduce = vertex_type_of(workload) == VERTEX_REDUCE;
    bool is_fragile = is_reduce || (sources_rest && json_at(workload, "source", "jetstream"));
    if (pin && !scale_is_fixed(spec, workload) && (!is_reduce || json_int_or(pin, 0) == 0)) {
        AUTO_JSON json_t *bounds = scale_bounds_of_exactly(json_int_or(pin, 0));
        scale_set_bounds(workload, bounds);
    } else if (!is_fragile || scale_is_zero(workload)) {
        scale_set_bounds(workload, original);
    }
}

void pins_put(struct round *r, const struct child *child, json_t *draft, const json_t *pins)
{
    json_t *spec = json_unshare(draft, "spec");
    AUTO_JSON json_t *workloads = scale_workloads_to_edit(spec);
    const json_t *originals = original_bounds(r, child, workloads);
    bool sources_rest = pipeline_source_rest(spec) > 0;
    JSON_EACH_MEMBER (name, workload, workloads)
        put_pin(spec, workload, json_at(pins, name), json_at(originals, name), sources_rest);

    AUTO_BUF struct buf text = {0};
    if (pins) {
        AUTO_JSON json_t *note =
            json_pack("{s:s, s:O}", "pins", hash_json(pins).text, "original", originals);
        json_put_at(note, pods_before_trial(r, child), "counted");
        json_put_at(note, child->pause.only_stops_for ? json_true() : NULL, "forPause");
        json_write(&text, note);
    }
    k8s_set_annotation(draft, ANNOTATION_TEMPORARY_SCALE, text.data);
}

/* Sources that the user has stopped meanwhile must not run, not even until the next write. */
static void keep_sources_stopped(const struct round *r, json_t *spec)
{
    bool stops_all = r->valid && scale_stops_sources(r->rollout->spec);
    AUTO_JSON json_t *declared = scale_workloads(r->rollout->spec);
    AUTO_JSON json_t *workloads = scale_workloads(spec);
    JSON_EACH_MEMBER (name, workload, workloads) {
        bool is_stopped = scale_is_zero(json_at(declared, name));
        AUTO_JSON json_t *bounds =
            is_stopped ? scale_bounds(json_at(declared, name)) : scale_bounds_of_exactly(0);
        if (vertex_type_of(workload) == VERTEX_SOURCE && (is_stopped || stops_all))
            scale_set_bounds(workload, bounds);
    }
}

/* Nor must what runs go back to a stop that the user has lifted meanwhile. */
static void keep_running(const struct round *r, const struct child *child, json_t *spec)
{
    AUTO_JSON json_t *declared = scale_workloads(r->rollout->spec);
    AUTO_JSON json_t *live = scale_workloads(child_spec(child));
    AUTO_JSON json_t *workloads = scale_workloads(spec);
    JSON_EACH_MEMBER (name, workload, workloads) {
        const json_t *twin = json_at(declared, name);
        if (!twin || scale_is_zero(twin) || !scale_is_zero(workload) ||
            scale_is_zero(json_at(live, name)))
            continue;
        AUTO_JSON json_t *bounds = scale_bounds(twin);
        scale_set_bounds(workload, bounds);
    }
}

void pins_apply(struct round *r, const struct child *child, json_t *draft)
{
    if (!child->pins && !pins_are_on(child->object))
        return;
    pins_put(r, child, draft, child->pins);
    if (child->pins)
        return;
    if (r->valid)
        keep_running(r, child, json_at(draft, "spec"));
    keep_sources_stopped(r, json_at(draft, "spec"));
}

bool pins_are_for_stop(const struct round *r, const struct child *child)
{
    return stops_for_pause(child) ||
           (child->role == ROLE_PROMOTED && child->pins && !status_trial(r->status));
}

struct child pins_without_any(struct round *r, const struct child *child)
{
    json_t *draft = child_draft(r, child);
    pins_put(r, child, draft, NULL);
    struct child unpinned = *child;
    unpinned.object = draft;
    unpinned.pins = NULL;
    unpinned.ignore = r->ignored;
    return unpinned;
}

struct child pins_without_stop(struct round *r, const struct child *child)
{
    return pins_are_for_stop(r, child) ? pins_without_any(r, child) : *child;
}

json_t *pins_lifted(struct round *r, const struct child *child)
{
    return json_at(pins_without_any(r, child).object, "spec");
}

bool pins_are_written(struct round *r, const struct child *child)
{
    if (!child->pins)
        return !pins_are_on(child->object);
    AUTO_JSON json_t *note = note_on(child->object);
    AUTO_JSON json_t *workloads = scale_workloads(child_spec(child));
    return streq(json_str_at(note, "pins"), hash_json(child->pins).text) &&
           json_true_at(note, "forPause") == (child->pause.only_stops_for != NULL) &&
           json_equal(json_at(note, "original"), original_bounds(r, child, workloads));
}

const json_t *pins_edits(struct round *r, const struct child *child)
{
    json_t *draft = child_draft(r, child);
    pins_apply(r, child, draft);
    if (diff_is_empty(child_spec(child), json_at(draft, "spec")))
        return round_keep(r, json_array());
    AUTO_JSON json_t *live = json_copy((json_t *)child_spec(child));
    ignore_strip(live, r->ignored);
    ignore_strip(json_at(draft, "spec"), r->ignored);
    return round_keep(r, diff_json(live, json_at(draft, "spec")));
}

bool pins_are_met(struct round *r, const struct child *child)
{
    return pins_are_written(r, child) &&
           (!child->pins || json_array_size(pins_edits(r, child)) == 0);
}
