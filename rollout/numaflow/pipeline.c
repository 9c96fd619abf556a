#include "rollout/numaflow/pipeline.h"

#include "core/text.h"
#include "rollout/numaflow/api.h"

enum {
    DEFAULT_GRACE_SECONDS = 30,
    LONGEST_GRACE_SECONDS = 365 * 24 * 3600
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

json_t *pipeline_vertices(const json_t *spec)
{
    json_t *by_name = json_object();
    const json_t *vertices = json_at(spec, "vertices");
    JSON_EACH (vertex, vertices)
        json_object_set(by_name, str_or(json_str_at(vertex, "name"), ""), vertex);
    return by_name;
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

/* A JetStream source ignores SIGTERM. Its pod is killed after 30 s, and takes a moment to go. */
msec_t pipeline_source_linger(const json_t *spec)
{
    const json_t *vertices = json_at(spec, "vertices");
    JSON_EACH (vertex, vertices)
        if (json_at(vertex, "source", "jetstream"))
            return 35 * SECOND;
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
