#include "rollout/numaflow/pipeline.h"

#include "core/text.h"
#include "k8s/object.h"
#include "rollout/numaflow/api.h"

enum {
    DEFAULT_GRACE_SECONDS = 30
};

enum vertex_type vertex_type_of(const json_t *vertex)
{
    if (json_at(vertex, "source"))
        return VERTEX_SOURCE;
    if (json_at(vertex, "sink"))
        return VERTEX_SINK;
    return json_at(vertex, "udf", "groupBy") ? VERTEX_REDUCE : VERTEX_MAP;
}

int64_t vertex_buffer_count(const json_t *vertex)
{
    enum vertex_type type = vertex_type_of(vertex);
    if (type == VERTEX_SOURCE)
        return 0;
    if (type == VERTEX_REDUCE && !json_true_at(vertex, "udf", "groupBy", "keyed"))
        return 1;
    return MAX(json_int_at(vertex, "partitions"), 1);
}

char *pipeline_buffer_name(const json_t *object, const char *vertex, int64_t partition)
{
    return xasprintf("%s-%s-%s-%lld", k8s_namespace(object), k8s_name(object), vertex,
                     (long long)partition);
}

json_t *pipeline_vertices(const json_t *spec)
{
    json_t *by_name = json_object();
    const json_t *vertices = json_at(spec, "vertices");
    JSON_EACH (vertex, vertices)
        json_object_set(by_name, str_or(json_str_at(vertex, "name"), ""), vertex);
    return by_name;
}

static const char *end_of(const json_t *edge, const char *end)
{
    return str_or(json_str_at(edge, end), "");
}

json_t *pipeline_upstream(const json_t *spec, const json_t *names)
{
    AUTO_JSON json_t *feeders = json_object();
    const json_t *edges = json_at(spec, "edges");
    JSON_EACH (edge, edges)
        json_put_at(feeders, json_true(), end_of(edge, "to"), end_of(edge, "from"));

    json_t *found = json_object();
    AUTO_JSON json_t *queue = json_array();
    json_array_extend(queue, (json_t *)names);
    JSON_EACH (next, queue) {
        const char *name = str_or(json_string_value(next), "");
        if (json_at(found, name))
            continue;
        json_put_at(found, json_true(), name);
        JSON_EACH_MEMBER (feeder, member, json_at(feeders, name))
            json_array_append_new(queue, json_string(feeder));
    }
    return found;
}

int64_t pipeline_backward_edges(const json_t *spec)
{
    AUTO_JSON json_t *places = json_object();
    const json_t *vertices = json_at(spec, "vertices");
    const json_t *edges = json_at(spec, "edges");
    JSON_EACH (vertex, vertices)
        if (vertex_type_of(vertex) != VERTEX_SOURCE)
            json_put_at(places, json_integer((json_int_t)vertex_index), end_of(vertex, "name"));
    int64_t count = 0;
    JSON_EACH (edge, edges)
        count += json_int_at(places, end_of(edge, "to")) <=
                 json_int_or(json_at(places, end_of(edge, "from")), -1);
    return count;
}

const char *pipeline_isb_name(const json_t *spec)
{
    return str_or(json_str_at(spec, "interStepBufferServiceName"), NUMAFLOW_DEFAULT_ISB);
}

bool pipeline_wants_pause(const json_t *spec)
{
    return streq(json_str_at(spec, "lifecycle", "desiredPhase"), "Paused");
}

msec_t pipeline_pause_grace(const json_t *spec)
{
    int64_t seconds =
        json_int_or(json_at(spec, "lifecycle", "pauseGracePeriodSeconds"), DEFAULT_GRACE_SECONDS);
    return MIN(MAX(seconds, 0), LONGEST_GRACE_SECONDS) * SECOND;
}

/* A JetStream source ignores SIGTERM. */
msec_t pipeline_source_linger(const json_t *spec)
{
    const json_t *vertices = json_at(spec, "vertices");
    JSON_EACH (vertex, vertices)
        if (json_at(vertex, "source", "jetstream"))
            return SOURCE_KILL_TIME;
    return 0;
}

/* Numaflow leaves its consumer the default `ackWait` of 30 s. */
msec_t pipeline_source_rest(const json_t *spec)
{
    msec_t linger = pipeline_source_linger(spec);
    return linger && pipeline_reduce_vertex(spec) ? linger + 30 * SECOND : 0;
}

const char *pipeline_reduce_vertex(const json_t *spec)
{
    const json_t *vertices = json_at(spec, "vertices");
    JSON_EACH (vertex, vertices)
        if (vertex_type_of(vertex) == VERTEX_REDUCE)
            return json_str_at(vertex, "name");
    return NULL;
}

void pipeline_lost_buffers(const json_t *pipeline, const json_t *after, json_t *names)
{
    enum {
        LISTED_BUFFERS = 1000 /* in all; after that, only the first of each vertex */
    };
    AUTO_JSON json_t *kept = pipeline_vertices(after);
    const json_t *vertices = json_at(pipeline, "spec", "vertices");
    JSON_EACH (vertex, vertices) {
        const char *name = str_or(json_str_at(vertex, "name"), "");
        int64_t first = json_at(kept, name) ? vertex_buffer_count(json_at(kept, name)) : 0;
        for (int64_t i = first; i < vertex_buffer_count(vertex) &&
                                (i == first || json_array_size(names) < LISTED_BUFFERS);
             i++) {
            AUTO_FREE char *buffer = pipeline_buffer_name(pipeline, name, i);
            json_array_append_new(names, json_message("%s", buffer));
        }
    }
}

msec_t pipeline_paused_at(const json_t *pipeline)
{
    return timestamp_parse(k8s_annotation(pipeline, NUMAFLOW_PAUSE_STAMP));
}
