#include "rollout/numaflow/scale.h"

#include "core/text.h"
#include "rollout/numaflow/pipeline.h"

/* A schedule overrides the minimum and the maximum, and must lie between them. */
static const char *const bound_keys[] = {"min", "max", "disabled", "cron"};

json_t *scale_workloads(const json_t *spec)
{
    return json_at(spec, "source") ? json_pack("{s:O}", SOLE_WORKLOAD, spec)
                                   : pipeline_vertices(spec);
}

json_t *scale_workloads_to_edit(json_t *spec)
{
    json_t *vertices = json_unshare(spec, "vertices");
    for (size_t i = 0; i < json_array_size(vertices); i++)
        json_unshare_item(vertices, i);
    return scale_workloads(spec);
}

bool scale_is_manual(const json_t *workload)
{
    return json_true_at(workload, "scale", "disabled");
}

bool scale_has_manual_vertex(const json_t *spec)
{
    const json_t *vertices = json_at(spec, "vertices");
    JSON_EACH (vertex, vertices)
        if (scale_is_manual(vertex))
            return true;
    return false;
}

static void copy_bounds(json_t *to, const json_t *from)
{
    for (size_t i = 0; i < COUNT(bound_keys); i++)
        json_put_at(to, json_incref(json_at(from, bound_keys[i])), bound_keys[i]);
}

json_t *scale_bounds(const json_t *workload)
{
    const json_t *scale = json_at(workload, "scale");
    if (!scale)
        return json_null();
    json_t *bounds = json_object();
    copy_bounds(bounds, scale);
    /* Once the autoscaler has been let in, nothing else would put this back. */
    if (scale_is_manual(workload))
        json_put_at(bounds, json_incref(json_at(workload, "replicas")), "replicas");
    return bounds;
}

json_t *scale_bounds_of_exactly(int64_t pods)
{
    return json_pack("{s:I, s:I, s:b}", "min", (json_int_t)pods, "max", (json_int_t)pods,
                     "disabled", false);
}

void scale_set_bounds(json_t *workload, const json_t *bounds)
{
    if (!json_is_object(json_unshare(workload, "scale")))
        json_put_at(workload, json_object(), "scale");
    copy_bounds(json_at(workload, "scale"), bounds);
    if (!json_is_object(bounds) && json_object_size(json_at(workload, "scale")) == 0)
        json_remove_at(workload, "scale");
    if (json_at(bounds, "replicas"))
        json_put_at(workload, json_incref(json_at(bounds, "replicas")), "replicas");
}

void scale_add_patterns(json_t *patterns)
{
    for (size_t i = 0; i < COUNT(bound_keys); i++) {
        json_array_append_new(patterns, json_pack("[s, s]", "scale", bound_keys[i]));
        json_array_append_new(patterns,
                              json_pack("[s, [s], s, s]", "vertices", "*", "scale", bound_keys[i]));
    }
}

bool scale_is_fixed(const json_t *spec, const json_t *workload)
{
    enum vertex_type type = vertex_type_of(workload);
    const json_t *decides = json_at(workload, "ordered") ? workload : spec;
    return (type == VERTEX_MAP || type == VERTEX_SINK) &&
           json_true_at(decides, "ordered", "enabled");
}

bool scale_has_fixed_vertex(const json_t *spec)
{
    const json_t *vertices = json_at(spec, "vertices");
    JSON_EACH (vertex, vertices)
        if (scale_is_fixed(spec, vertex))
            return true;
    return false;
}

/* Without autoscaling, Numaflow ignores the maximum. Another autoscaler may then raise a
 * MonoVertex's `replicas`, but none does so from zero. */
int64_t scale_most_pods(const json_t *workload)
{
    if (scale_is_manual(workload))
        return json_int_or(json_at(workload, "replicas"), 1) == 0 ? 0 : INT64_MAX;
    return json_int_or(json_at(workload, "scale", "max"), INT64_MAX);
}

bool scale_is_zero(const json_t *workload)
{
    return scale_most_pods(workload) == 0;
}

int64_t scale_count_stopped(const json_t *spec)
{
    int64_t count = scale_is_zero(spec); /* a MonoVertex */
    JSON_EACH (vertex, json_at(spec, "vertices"))
        count += scale_is_zero(vertex);
    return count;
}

static bool is_running_source(const json_t *workload)
{
    return vertex_type_of(workload) == VERTEX_SOURCE && !scale_is_zero(workload);
}

bool scale_stops_sources(const json_t *spec)
{
    const json_t *vertices = json_at(spec, "vertices");
    JSON_EACH (vertex, vertices)
        if (is_running_source(vertex))
            return false;
    return !is_running_source(spec);
}

bool scale_starts_stream(const json_t *before, const json_t *after)
{
    const json_t *vertices = json_at(before, "vertices");
    AUTO_JSON json_t *next = NULL; /* every pass asks, and few have a stream that is stopped */
    JSON_EACH (vertex, vertices) {
        if (!json_at(vertex, "source", "jetstream") || !scale_is_zero(vertex))
            continue;
        if (!next)
            next = json_index(json_at(after, "vertices"), "name");
        if (!scale_is_zero(json_at(next, str_or(json_str_at(vertex, "name"), ""))))
            return true;
    }
    return false;
}

bool scale_lets_ingest(const json_t *spec)
{
    return !pipeline_wants_pause(spec) && !scale_stops_sources(spec);
}

const char *scale_stopped_vertex(const json_t *spec)
{
    const json_t *vertices = json_at(spec, "vertices");
    JSON_EACH (vertex, vertices)
        if (vertex_type_of(vertex) != VERTEX_SOURCE && scale_is_zero(vertex))
            return json_str_at(vertex, "name");
    return NULL;
}
