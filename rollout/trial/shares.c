#include "rollout/trial/shares.h"

#include "core/parse.h"
#include "rollout/child/pins.h"
#include "rollout/numaflow/scale.h"
#include "rollout/round/follow.h"

const json_t *shares_count_replicas(struct round *r, const struct child *promoted)
{
    json_int_t replicas = json_int_at(promoted->object, "status", "replicas");
    return round_keep(r, json_pack("{s:I}", SOLE_WORKLOAD, replicas));
}

const json_t *shares_count_vertices(struct round *r, const struct child *promoted)
{
    json_t *pods = round_keep(r, json_object());
    struct sighting vertices =
        follow_once(r, &numaflow_vertices, follow_vertex_labels(r, promoted->name));
    if (vertices.refusal)
        round_report_refusal(r, "list Vertices", vertices.refusal);
    JSON_EACH_MEMBER (name, vertex, vertices.objects)
        json_put_at(pods, json_integer(json_int_at(vertex, "status", "replicas")),
                    str_or(json_str_at(vertex, "spec", "name"), name));
    return vertices.objects ? pods : NULL;
}

/* Numaplane files a MonoVertex's share under the child's name. */
static const char *key_of(const struct child *promoted, const char *workload)
{
    return str_or(workload, promoted->name);
}

static struct share share_of(const json_t *shares, const struct child *promoted,
                             const char *workload)
{
    return share_read(json_at(shares, key_of(promoted, workload)));
}

static const json_t *shares_in(const struct status *status, const struct child *promoted)
{
    const struct promoted_report *report = &status->progressive.promoted;
    return status_trial(status) && streq(report->name, promoted->name) ? report->shares : NULL;
}

bool shares_are_stored(const struct round *r, const struct child *promoted)
{
    return shares_in(r->stored, promoted) != NULL;
}

static const json_t *with_stop(struct round *r, const json_t *pins, const json_t *spec)
{
    return r->status->trial.stopped ? pins_with_sources_stopped(r, pins, spec) : pins;
}

static const json_t *if_any(const json_t *pins)
{
    return json_object_size(pins) > 0 ? pins : NULL;
}

/* It gives up no pod before the trial is there to take the load. */
const json_t *shares_promoted_pins(struct round *r, const struct family *family)
{
    const struct child *promoted = &family->promoted;
    const json_t *shares = shares_in(r->status, promoted);
    if (!shares || status_trial_has_failed(r->status) ||
        (!family->trial.object && !pins_are_on(promoted->object)))
        return with_stop(r, NULL, child_spec(promoted));
    json_t *pins = round_keep(r, json_object());
    AUTO_JSON json_t *workloads = scale_workloads(child_spec(promoted));
    JSON_EACH_MEMBER (name, workload, workloads) {
        struct share share = share_of(shares, promoted, name);
        json_put_at(pins, share.source && !share.is_untouched ? json_integer(share.kept) : NULL,
                    name);
    }
    return with_stop(r, if_any(pins), child_spec(promoted));
}

const json_t *shares_trial_pins(struct round *r, const struct child *trial)
{
    const json_t *spec = trial->object ? child_spec(trial) : r->rollout->spec;
    if (r->kind->pauses && status_trial_has_failed(r->status))
        return pins_at_zero(r, spec, false);
    return r->status->trial.pods ? with_stop(r, if_any(r->status->trial.pods), spec) : NULL;
}

/* Numaplane's form of a workload's bounds. */
static json_t *min_max_of(struct round *r, const json_t *workload)
{
    json_t *bounds = round_keep(r, scale_bounds(workload));
    json_object_del(bounds, "cron");
    json_object_del(bounds, "replicas");
    return bounds;
}

struct held_record shares_content_to_hold(struct round *r, const struct child *promoted)
{
    if (r->stored->trial.held.spec)
        return r->stored->trial.held;
    json_t *spec = pins_lifted(r, promoted);
    json_remove_at(spec, "lifecycle");
    /* Numaplane leaves no note of the bounds on the child, but has them in status. */
    const json_t *shares = pins_are_on(promoted->object) ? NULL : shares_in(r->stored, promoted);
    AUTO_JSON json_t *workloads = scale_workloads(spec);
    JSON_EACH_MEMBER (name, workload, workloads) {
        const char *text = share_of(shares, promoted, name).bounds;
        AUTO_JSON json_t *bounds = text ? json_parse(span_of(text), NULL) : NULL;
        if (json_is_object(bounds))
            json_put_at(bounds, json_incref(json_at(workload, "scale", "cron")), "cron");
        if (bounds)
            scale_set_bounds(workload, bounds);
    }
    const char *stamp = k8s_annotation(promoted->object, ANNOTATION_HASH);
    return (struct held_record){NULL, str_or(stamp, round_hash_text(r, spec)), spec};
}

/* How many pods there are to share. `counted` may be from before the bounds were changed, or from a
 * pause. */
static int64_t pods_within(const json_t *workload, int64_t counted)
{
    int64_t least = scale_is_manual(workload) ? 0 : json_int_at(workload, "scale", "min");
    return MIN(MAX(MAX(counted, least), 1), scale_most_pods(workload));
}

/* The promoted child always keeps a pod, or a bad trial would be an outage. */
static int64_t smaller_half(int64_t pods)
{
    return MIN(MAX(pods / 2, 1), pods);
}

/* New bounds restart the pods of a vertex, though not those of a MonoVertex. That is worth it only
 * where the pods divide partitions among them, and would leave the trial none. */
static bool makes_room(const struct round *r, const json_t *workload, int64_t pods)
{
    const json_t *source = json_at(workload, "source");
    return !r->kind->uses_isb ||
           (pods > 1 && (json_at(source, "kafka") || json_at(source, "udsource")));
}

static const json_t *split(struct round *r, const struct child *promoted, const json_t *held_spec,
                           const json_t *pods)
{
    json_t *shares = round_keep(r, json_object());
    AUTO_JSON json_t *workloads = scale_workloads(held_spec);
    JSON_EACH_MEMBER (name, workload, workloads) {
        int64_t counted = MAX(json_int_at(pods, name), 0);
        int64_t total = pods_within(workload, counted);
        AUTO_JSON json_t *bounds = json_as_text(min_max_of(r, workload));
        bool is_halved = makes_room(r, workload, total);
        struct share share = {.initial = counted,
                              .kept = is_halved ? smaller_half(total) : total,
                              .is_untouched = !is_halved,
                              .bounds = json_string_value(bounds)};
        json_put_at(shares, share_write(&share), key_of(promoted, name));
    }
    return shares;
}

/* A vertex starts with one pod by itself, and a pin would cost it a restart at the promotion. */
static bool needs_no_pin(const struct round *r, const json_t *workload, int64_t pods)
{
    return r->kind->uses_isb && pods <= 1 && json_int_at(workload, "scale", "min") <= 1;
}

/* The larger half, and at least one pod where the user allows any. */
void shares_allot_to_trial(struct round *r, const struct child *promoted)
{
    json_t *pods = round_keep(r, json_object());
    AUTO_JSON json_t *workloads = scale_workloads(r->rollout->spec);
    JSON_EACH_MEMBER (name, workload, workloads) {
        struct share share = share_of(shares_in(r->status, promoted), promoted, name);
        int64_t total = pods_within(workload, share.initial);
        int64_t rest = total - (share.is_untouched ? smaller_half(share.kept) : share.kept);
        bool is_halved = share.source && !share.is_untouched;
        if (is_halved || !needs_no_pin(r, workload, total))
            json_put_at(pods, json_integer(scale_is_zero(workload) ? 0 : MAX(rest, 1)), name);
    }
    r->status->trial.pods = pods;
}

static void report_declared_scale(struct round *r, struct trial_report *report)
{
    const json_t *spec = r->rollout->spec;
    const json_t *vertices = json_at(spec, "vertices");
    if (!vertices) {
        report->bounds = round_keep(r, json_as_text(min_max_of(r, spec)));
        report->scale = round_keep(r, json_as_text(json_at(spec, "scale")));
        return;
    }
    json_t *bounds = round_keep(r, json_array());
    json_t *scales = round_keep(r, json_array());
    JSON_EACH (vertex, vertices) {
        json_array_append_new(bounds,
                              json_pack("{s:O, s:O*}", "vertexName", json_at(vertex, "name"),
                                        "scaleDefinition",
                                        json_at(vertex, "scale") ? min_max_of(r, vertex) : NULL));
        json_array_append_new(scales, json_as_text(json_at(vertex, "scale")));
    }
    report->bounds = bounds;
    report->scales = scales;
}

void shares_divide(struct round *r, const struct child *promoted, const json_t *held_spec,
                   const json_t *pods)
{
    struct progressive_record *progressive = &r->status->progressive;
    progressive->promoted.shares =
        pods ? split(r, promoted, held_spec, pods) : shares_in(r->stored, promoted);
    if (pods && r->kind->uses_isb)
        progressive->pod_counts = pods;
    progressive->trial.isb = promoted->target.isb;
    shares_allot_to_trial(r, promoted);
    report_declared_scale(r, &progressive->trial);
}

void shares_divide_again(struct round *r, const struct child *promoted)
{
    const json_t *held_spec = r->status->trial.held.spec;
    const json_t *shares = shares_in(r->status, promoted);
    if (!shares || !held_spec)
        return;
    AUTO_JSON json_t *pods = json_object();
    AUTO_JSON json_t *workloads = scale_workloads(held_spec);
    JSON_EACH_MEMBER (name, workload, workloads)
        json_put_at(pods, json_integer(share_of(shares, promoted, name).initial), name);
    r->status->progressive.promoted.shares = split(r, promoted, held_spec, pods);
    shares_allot_to_trial(r, promoted);
}
