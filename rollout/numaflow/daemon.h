/* The daemon of a Pipeline knows how many messages each buffer holds. It also knows how fast each
 * vertex reads, as does that of a MonoVertex.
 *
 * A tenant decides what a daemon says, so these readers accept any JSON, and NULL. */
#pragma once

#include "core/json.h"

/* Each takes the name of the Pipeline or the MonoVertex; a vertex's route, then its own too. */
#define DAEMON_SERVICE "%s-daemon-svc"
#define DAEMON_BUFFERS_ROUTE "/api/v1/pipelines/%s/buffers"
#define DAEMON_VERTEX_ROUTE "/api/v1/pipelines/%s/vertices/%s/metrics"
#define DAEMON_MONO_VERTEX_SERVICE "%s-mv-daemon-svc"
#define DAEMON_MONO_VERTEX_ROUTE "/api/v1/metrics"
enum {
    DAEMON_PORT = 4327,
    /* Vertices with nothing to do pass watermarks on, and the counts include those. */
    DAEMON_IDLE_COUNT = 2,
};

/* Messages that are undelivered or unacknowledged. */
struct buffer_counts {
    json_t *by_vertex; /* owned: for each vertex that has any, the number in its buffers */
    int64_t total;
    int64_t fullest; /* of a single buffer */
    bool in_hand;    /* some are with a pod, or were when it died */
};

/* Returns false unless the reply counts each buffer of the Pipeline once, and no other. */
bool daemon_read_counts(const json_t *reply, const json_t *pipeline, struct buffer_counts *ret);

/* Messages read in a second, over the window "1m", "5m" or "15m", by all partitions of a vertex or
 * by a MonoVertex. Negative if that is not known. */
double daemon_read_rate(const json_t *reply, const char *window);
