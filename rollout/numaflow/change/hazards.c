/* The hazards of changing a Pipeline or a MonoVertex, and in particular those to its buffers. */
#include "rollout/numaflow/change/hazards.h"

#include "core/text.h"
#include "heal/diff.h"
#include "heal/path.h"
#include "rollout/numaflow/pipeline.h"
#include "rollout/numaflow/scale.h"

enum {
    DEFAULT_BUFFER_LENGTH = 30000,
    DEFAULT_USAGE_PERCENT = 80,
    PERCENT = 100,
    STREAM_MAX_MESSAGES = 100000, /* in the configuration that Numaflow ships */
};

json_t *workload_path_of(const char *name, const char *const *keys)
{
    json_t *path = name ? json_pack("[s, [s]]", "vertices", name) : json_array();
    for (; *keys; keys++)
        path_push_key(path, *keys);
    return path;
}

static void shape_hazards(const struct transition *change, const struct workload_pair *vertex)
{
    const char *name = vertex->name;
    int64_t before = vertex_buffer_count(vertex->before);
    int64_t after = vertex_buffer_count(vertex->after);
    if (vertex_type_of(vertex->before) != vertex_type_of(vertex->after))
        assessment_add_hazard(change->assessment, workload_path(name, NULL), CHANGE_REPLACE,
                              "vertex %s changes its type", name);
    else if (after != before && vertex_type_of(vertex->before) == VERTEX_REDUCE)
        assessment_add_hazard(change->assessment, workload_path(name, "partitions"), CHANGE_REPLACE,
                              "reduce vertex %s changes its partitions", name);
    else if (after < before)
        assessment_add_hazard(change->assessment, workload_path(name, "partitions"),
                              CHANGE_DESTRUCTIVE, "vertex %s loses partitions, with their buffers",
                              name);
    else if (after > before && change->rules->built_in)
        assessment_add_hazard(change->assessment, workload_path(name, "partitions"), CHANGE_RISKY,
                              "vertex %s gains partitions", name);
}

/* For a member that a vertex inherits from the Pipeline, so that it may have changed in either. */
static void add_inherited(const struct transition *change, const char *name,
                          const char *const *keys, enum change_class class, const char *what)
{
    assessment_add_hazard(change->assessment, workload_path_of(name, keys), class, "vertex %s %s",
                          name, what);
    assessment_add_hazard(change->assessment, workload_path_of(NULL, keys), class, "vertex %s %s",
                          name, what);
}

static double limit_of(const json_t *spec, const json_t *vertex, const char *key, double fallback)
{
    const json_t *own = json_at(vertex, "limits", key);
    const json_t *limit = own ? own : json_at(spec, "limits", key);
    return limit ? json_number_value(limit) : fallback;
}

/* How many unread messages its buffers take before their writers wait. */
static double fill_limit(const json_t *spec, const json_t *vertex)
{
    return limit_of(spec, vertex, "bufferMaxLength", DEFAULT_BUFFER_LENGTH) *
           limit_of(spec, vertex, "bufferUsageLimit", DEFAULT_USAGE_PERCENT) / PERCENT;
}

static void overflow_hazards(const struct transition *change, const struct workload_pair *vertex)
{
    const char *what = "may buffer more than the 100000 messages after which a stream drops the "
                       "oldest";
    double limit = fill_limit(change->after, vertex->after);
    if (vertex_buffer_count(vertex->after) == 0 || limit <= STREAM_MAX_MESSAGES ||
        limit <= fill_limit(change->before, vertex->before))
        return;
    add_inherited(change, vertex->name, JSON_PATH("limits", "bufferMaxLength"), CHANGE_DESTRUCTIVE,
                  what);
    add_inherited(change, vertex->name, JSON_PATH("limits", "bufferUsageLimit"), CHANGE_DESTRUCTIVE,
                  what);
}

static void reading_hazards(const struct transition *change, const struct workload_pair *vertex)
{
    if (!change->rules->built_in)
        return;
    if (scale_is_fixed(change->before, vertex->before) !=
        scale_is_fixed(change->after, vertex->after))
        add_inherited(change, vertex->name, JSON_PATH("ordered"), CHANGE_RISKY,
                      "changes whether it is ordered, and so how its messages are routed");
    if (!diff_is_empty(json_at(vertex->before, "sideInputs"), json_at(vertex->after, "sideInputs")))
        assessment_add_hazard(change->assessment, workload_path(vertex->name, "sideInputs"),
                              CHANGE_RISKY, "vertex %s gets other side inputs", vertex->name);
}

static bool discards(const json_t *edge)
{
    return streq(json_str_at(edge, "onFull"), "discardLatest");
}

/* A backlog behind a full buffer would be thrown away as soon as the new pods start. */
static void edge_hazards(const struct transition *change)
{
    AUTO_BUF struct buf name = {0};
    AUTO_JSON json_t *waiting = json_object();
    const json_t *before = json_at(change->before, "edges");
    const json_t *after = json_at(change->after, "edges");
    JSON_EACH (edge, before)
        if (!discards(edge) && diff_item_name(edge, &name))
            json_object_set(waiting, name.data, edge);
    JSON_EACH (edge, after)
        if (discards(edge) && diff_item_name(edge, &name) && json_object_get(waiting, name.data))
            assessment_add_hazard(change->assessment,
                                  json_pack("[s, [s], s]", "edges", name.data, "onFull"),
                                  CHANGE_DESTRUCTIVE,
                                  "edge %s starts to discard messages when it is full", name.data);
}

static void storage_hazards(const struct transition *change)
{
    const char *isb = pipeline_isb_name(change->after);
    if (!streq(pipeline_isb_name(change->before), isb))
        assessment_add_hazard(change->assessment, json_pack("[s]", "interStepBufferServiceName"),
                              CHANGE_REPLACE, "it moves to ISB %s", isb);
    const char *const *codec = COMPRESSION_PATH;
    if (!diff_is_empty(json_at_path(change->before, codec), json_at_path(change->after, codec)))
        assessment_add_hazard(change->assessment, workload_path_of(NULL, codec), CHANGE_DESTRUCTIVE,
                              "its compression changes, so buffered messages cannot be read");
}

static void vertex_hazards(const struct transition *change, bool with_sources)
{
    AUTO_JSON json_t *before = pipeline_vertices(change->before);
    AUTO_JSON json_t *after = pipeline_vertices(change->after);
    JSON_EACH_MEMBER (name, old, before) {
        const struct workload_pair vertex = {name, old, json_object_get(after, name)};
        if (!vertex.after && vertex_buffer_count(old) > 0)
            assessment_add_hazard(change->assessment, workload_path(name, NULL), CHANGE_DESTRUCTIVE,
                                  "vertex %s is removed, with its buffers", name);
        if (!vertex.after)
            continue;
        shape_hazards(change, &vertex);
        overflow_hazards(change, &vertex);
        reading_hazards(change, &vertex);
        sink_hazards(change, &vertex);
        if (with_sources)
            source_hazards(change, &vertex);
    }
}

static void hazards_of_pipeline(const struct transition *change, bool with_sources)
{
    storage_hazards(change);
    vertex_hazards(change, with_sources);
    edge_hazards(change);
    window_hazards(change);
    if (with_sources)
        renamed_source_hazards(change);
}

void pipeline_hazards(const struct transition *change)
{
    hazards_of_pipeline(change, true);
}

void stopped_pipeline_hazards(const struct transition *change)
{
    hazards_of_pipeline(change, false);
}

void mono_vertex_hazards(const struct transition *change)
{
    const struct workload_pair workload = {NULL, change->before, change->after};
    source_hazards(change, &workload);
    sink_hazards(change, &workload);
}
