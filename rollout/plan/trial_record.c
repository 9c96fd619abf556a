#include "rollout/plan/trial_record.h"

#include "core/parse.h"
#include "heal/ignore.h"
#include "rollout/numaflow/pipeline.h"
#include "rollout/numaflow/scale.h"
#include "rollout/plan/check.h"
#include "rollout/plan/family.h"
#include "rollout/plan/pins.h"
#include "rollout/plan/upgrade.h"

enum {
    REMEMBERED_FAILURES = 10
};

json_t *trial_report_in(const struct rollout_kind *kind, const json_t *status)
{
    return kind->trial.upgrading ? json_at(status, "progressiveStatus", kind->trial.upgrading)
                                 : NULL;
}

json_t *trial_promoted_in(const struct rollout_kind *kind, const json_t *status)
{
    return json_at(status, "progressiveStatus", kind->trial.promoted);
}

const char *trial_name_in(const struct rollout_kind *kind, const json_t *status)
{
    const json_t *report = trial_report_in(kind, status);
    bool open = json_at(status, "trial") ||
                streq(json_str_at(status, "upgradeInProgress"), UPGRADE_PROGRESSIVE);
    bool over = json_true_at(report, "discontinued") ||
                streq(json_str_at(report, "assessmentResult"), "Success");
    return open && !over ? str_or(json_str_at(report, "name"), NULL) : NULL;
}

bool trial_has_failed_in(const struct rollout_kind *kind, const json_t *status)
{
    return trial_name_in(kind, status) &&
           streq(json_str_at(trial_report_in(kind, status), "assessmentResult"), "Failure");
}

json_t *trial_report(const struct planner *p)
{
    return trial_report_in(p->kind, p->status);
}

bool trial_stands(const struct planner *p)
{
    return trial_name_in(p->kind, p->status) != NULL;
}

bool trial_has_failed(const struct planner *p)
{
    return trial_has_failed_in(p->kind, p->status);
}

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

static json_t *unscaled_hash(struct planner *p)
{
    AUTO_JSON json_t *content = json_deep_copy(rollout_spec(p->kind, p->rollout));
    AUTO_JSON json_t *ignore = rollout_ignored_paths(p->kind, NULL);
    scale_add_patterns(ignore);
    ignore_strip(content, ignore);
    const json_t *riders = json_at(p->rollout, "spec", "riders");
    AUTO_JSON json_t *tried = json_pack("[s]", hash_spec(content).text);
    JSON_EACH (rider, riders)
        if (json_true_at(rider, "progressive"))
            json_array_append(tried, rider);
    return planner_keep(p, json_string(hash_json(tried).text));
}

bool trial_spec_has_failed(struct planner *p)
{
    return json_has_string(json_at(p->status, "failedSpecs"), json_string_value(unscaled_hash(p)));
}

bool trial_tries_this_spec(struct planner *p)
{
    return json_equal(json_at(p->status, "trial", "unscaledHash"), unscaled_hash(p));
}

static void remember_outcome(struct planner *p, bool failed)
{
    const json_t *tried = json_at(p->status, "trial", "unscaledHash");
    const json_t *earlier = json_at(p->status, "failedSpecs");
    AUTO_JSON json_t *hashes = json_array();
    if (failed)
        json_array_append(hashes, (json_t *)tried);
    JSON_EACH (hash, earlier)
        if (!json_equal(hash, tried) && json_array_size(hashes) < REMEMBERED_FAILURES)
            json_array_append(hashes, hash);
    json_put_at(p->status, json_array_size(hashes) > 0 ? TAKE(hashes) : NULL, "failedSpecs");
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

/* The promoted child's content before any trial touched it. */
static json_t *content_to_hold(struct planner *p)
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

static json_t *split(struct planner *p, const json_t *held_spec, const json_t *pods)
{
    json_t *shares = json_object();
    AUTO_JSON json_t *workloads = scale_workloads(held_spec);
    JSON_EACH_MEMBER (name, workload, workloads) {
        json_int_t count = MAX(json_int_at(pods, name), 0);
        json_put_at(shares,
                    json_pack("{s:I, s:I, s:o}", "initial", count, "scaleTo", count / 2,
                              "originalScaleMinMax", as_text(min_max_of(p, workload))),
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
        int64_t rest = json_int_at(share, "initial") - json_int_at(share, "scaleTo");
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

static void share_pods(struct planner *p, json_t *record, const json_t *held, const json_t *pods)
{
    json_t *shares =
        pods ? split(p, json_at(held, "spec"), pods) : json_deep_copy(shares_in(p, p->known));
    json_put_at(trial_promoted_in(p->kind, p->status), shares, "scaleValues");
    if (pods && p->kind->uses_isb)
        json_put_at(p->status, json_deep_copy(pods), "progressiveStatus", "historicalPodCount");
    if (!scale_stops_sources(rollout_spec(p->kind, p->rollout)))
        json_put_at(record, trial_pods(p, shares), "pods");
    report_declared_scale(p, trial_report(p));
}

void trial_begin(struct planner *p, const char *name, const json_t *pods)
{
    const struct change *change = &p->change;
    AUTO_JSON json_t *held = content_to_hold(p);
    json_t *record =
        json_pack("{s:s, s:s, s:s, s:s, s:s, s:s, s:o}", "name", name, "pendingChild", name, "hash",
                  p->spec_hash.text, "class", change_class_name(change->class), "cause",
                  change->cause, "paths", change->paths, "since", json_time(p->now));
    json_put_at(p->status, record, "trial");
    /* A trial that undoes a hand edit has no business in keeping that edit. */
    if (change->verdict != VERDICT_DRIFT)
        json_put_at(record, json_incref(held), "held");
    if (!streq(json_str_at(held, "hash"), p->spec_hash.text) || change->by_rider)
        json_put_at(record, json_incref(unscaled_hash(p)), "unscaledHash");
    json_put_at(record, json_deep_copy(json_at(p->known, "trial", "autoscalers")), "autoscalers");
    if (!trial_spec_has_failed(p))
        json_put_at(record, json_true(), "neverRan");

    json_put_at(p->status, json_pack("{s:s, s:s}", "name", name, "assessmentResult", "Unknown"),
                "progressiveStatus", p->kind->trial.upgrading);
    json_put_at(p->status, json_pack("{s:s}", "name", k8s_name(p->child)), "progressiveStatus",
                p->kind->trial.promoted);
    if (p->kind->pauses)
        share_pods(p, record, held, pods);
    json_remove_at(p->status, "pendingChange");
}

static void close_record(struct planner *p)
{
    json_remove_at(p->status, "trial");
    if (p->kind->pauses)
        json_remove_at(p->status, "progressiveStatus", p->kind->trial.promoted);
}

void trial_adopt(struct planner *p)
{
    const char *name = trial_name_in(p->kind, p->status);
    if (!name || json_at(p->status, "trial") || !p->child)
        return;
    if (streq(name, k8s_name(p->child))) { /* it was stopped in the midst of promoting */
        json_put_at(trial_report(p), json_string("Success"), "assessmentResult");
        close_record(p);
        return;
    }
    json_t *record = json_pack("{s:s, s:s, s:o, s:o}", "name", name, "cause", "Numaplane began it",
                               "since", json_time(p->now), "held", content_to_hold(p));
    json_put_at(p->status, record, "trial");
    json_put_at(record, json_incref(unscaled_hash(p)), "unscaledHash");
    if (p->kind->pauses && !scale_stops_sources(rollout_spec(p->kind, p->rollout)))
        json_put_at(record, trial_pods(p, shares_in(p, p->status)), "pods");
    if (trial_has_failed(p))
        remember_outcome(p, true);
}

void trial_report_riders(struct planner *p)
{
    AUTO_JSON json_t *riders = json_deep_copy(json_at(p->status, "trial", "riders"));
    JSON_EACH (rider, riders) {
        json_object_del(rider, "hash");
        json_object_del(rider, "baseline");
    }
    json_put_at(trial_report(p), TAKE(riders), "riders");
}

void trial_promote(struct planner *p, const char *forced)
{
    json_t *report = trial_report(p);
    json_t *record = json_at(p->status, "trial");
    family_retire(p, json_at(p->status, "child"), REASON_PROMOTED);
    json_put_at(record, json_string(forced ? "force-promoted" : "succeeded"), "child", "result");
    json_put_at(p->status, json_incref(json_at(record, "child")), "child");
    json_put_at(p->status, json_incref(json_at(record, "baseline")), "baseline");
    json_put_at(p->status, json_incref(json_at(record, "riders")), "riders");
    json_remove_at(p->status, "pendingChange");
    json_remove_at(p->status, "unreadySince");
    json_put_at(report, json_string("Success"), "assessmentResult");
    json_put_at(report, forced ? json_true() : NULL, "forcedSuccess");
    json_put_at(report, json_string(forced), "forcedSuccessReason");
    remember_outcome(p, false);
    close_record(p);
    upgrade_end(p);
}

void trial_fail(struct planner *p, const char *cause)
{
    json_put_at(trial_report(p), json_string("Failure"), "assessmentResult");
    json_put_at(p->status, json_message("%s", cause), "trial", "failure");
    remember_outcome(p, true);
}

void trial_abandon(struct planner *p, bool replaced)
{
    const char *replacement = trial_has_failed(p) ? REASON_REPLACED_FAILED : REASON_REPLACED;
    family_retire(p, json_at(p->status, "trial", "child"),
                  replaced ? replacement : REASON_DISCONTINUED);
    json_put_at(trial_report(p), json_true(), "discontinued");
    close_record(p);
}
