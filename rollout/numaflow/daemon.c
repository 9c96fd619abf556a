#include "rollout/numaflow/daemon.h"

#include "core/text.h"

/* It writes 64-bit integers as strings, and a negative one for what it does not know. */
static bool read_count(const json_t *buffer, const char *key, int64_t *ret)
{
    return str_to_natural(json_str_at(buffer, key), ret) && *ret <= INT32_MAX;
}

bool daemon_read_counts(const json_t *reply, struct buffer_counts *ret)
{
    const json_t *buffers = json_at(reply, "buffers");
    struct buffer_counts counts = {0};
    if (json_array_size(buffers) == 0)
        return false;
    JSON_EACH (buffer, buffers) {
        int64_t pending;
        int64_t unacknowledged;
        if (!read_count(buffer, "pendingCount", &pending) ||
            !read_count(buffer, "ackPendingCount", &unacknowledged))
            return false;
        counts.total += pending + unacknowledged;
        counts.fullest = MAX(counts.fullest, pending + unacknowledged);
    }
    *ret = counts;
    return true;
}
