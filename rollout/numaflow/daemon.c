#include "rollout/numaflow/daemon.h"

#include "core/text.h"
#include "rollout/numaflow/pipeline.h"

/* No pipeline is that fast, and sums of such rates stay within an integer. */
#define RATE_LIMIT 1e9

/* It writes 64-bit integers as strings, and a negative one for what it does not know. */
static bool read_count(const json_t *buffer, const char *key, int64_t *ret)
{
    return str_to_natural(json_str_at(buffer, key), ret) && *ret <= INT32_MAX;
}

/* `listed` has the reply's buffers by name. */
static bool count_vertex(const json_t *listed, const json_t *pipeline, const json_t *vertex,
                         struct buffer_counts *counts)
{
    const char *name = str_or(json_str_at(vertex, "name"), "");
    int64_t held = 0;
    for (int64_t i = 0; i < vertex_buffer_count(vertex); i++) {
        AUTO_FREE char *buffer = pipeline_buffer_name(pipeline, name, i);
        int64_t pending;
        int64_t unacknowledged;
        if (!read_count(json_at(listed, buffer), "pendingCount", &pending) ||
            !read_count(json_at(listed, buffer), "ackPendingCount", &unacknowledged))
            return false;
        held += pending + unacknowledged;
        counts->fullest = MAX(counts->fullest, pending + unacknowledged);
        counts->in_hand |= unacknowledged > 0;
    }
    counts->total += held;
    json_put_at(counts->by_vertex, held ? json_integer(held) : NULL, name);
    return true;
}

bool daemon_read_counts(const json_t *reply, const json_t *pipeline, struct buffer_counts *ret)
{
    const json_t *buffers = json_at(reply, "buffers");
    const json_t *vertices = json_at(pipeline, "spec", "vertices");
    AUTO_JSON json_t *listed = json_index(buffers, "bufferName");
    AUTO_JSON json_t *by_vertex = json_object();
    struct buffer_counts counts = {by_vertex};
    int64_t unmatched = (int64_t)json_array_size(buffers);
    JSON_EACH (vertex, vertices) {
        if (vertex_buffer_count(vertex) > unmatched ||
            !count_vertex(listed, pipeline, vertex, &counts))
            return false;
        unmatched -= vertex_buffer_count(vertex);
    }
    if (unmatched > 0 || json_array_size(buffers) == 0)
        return false;
    counts.by_vertex = TAKE(by_vertex);
    *ret = counts;
    return true;
}

static double rate_in(const json_t *metrics, const char *window)
{
    const json_t *rate = json_at(metrics, "processingRates", window);
    return json_is_number(rate) ? MIN(json_number_value(rate), RATE_LIMIT) : -1;
}

double daemon_read_rate(const json_t *reply, const char *window)
{
    const json_t *partitions = json_at(reply, "vertexMetrics");
    double sum = rate_in(json_at(reply, "metrics"), window);
    JSON_EACH (partition, partitions)
        if (rate_in(partition, window) >= 0)
            sum = MAX(sum, 0) + rate_in(partition, window);
    return sum;
}
