/* A Pipeline's daemon knows how many messages each of its buffers holds. */
#pragma once

#include "core/json.h"

/* Both take the Pipeline's name. */
#define DAEMON_SERVICE "%s-daemon-svc"
#define DAEMON_BUFFERS_ROUTE "/api/v1/pipelines/%s/buffers"
enum {
    DAEMON_PORT = 4327,
    /* Vertices with nothing to do pass watermarks on, and the counts include those. */
    DAEMON_IDLE_COUNT = 2,
};

/* Messages that are undelivered or unacknowledged. */
struct buffer_counts {
    int64_t total, fullest;
};

/* Accepts any JSON, and NULL. Returns false unless it has a count for every buffer that it lists.
 */
bool daemon_read_counts(const json_t *reply, struct buffer_counts *ret);
