/* This file has a queue of keys to work on.
 *
 * A key is queued once however often it is added, and is never handed out twice at a time: added
 * while it is being worked on, it runs again afterwards. A higher priority goes first, but
 * cannot starve the others. Keys take turns by group, the text before the first '/', so one busy
 * namespace delays no other. The queue reads no clock and copies its keys. */
#pragma once

#include "core/units.h"

#include <stdbool.h>
#include <stddef.h>

enum queue_priority {
    QUEUE_BULK,
    QUEUE_UNDER_WAY, /* so that work which has begun ends before more begins; delayed keys too */
    QUEUE_URGENT,
};

struct queue;

struct queue *queue_new(void);
void queue_free(struct queue *queue);

void queue_add(struct queue *queue, const char *key, enum queue_priority priority);

/* The next key that is ready at `now`, or NULL. It stays valid until it is given back with
 * queue_done() or queue_retry(). */
const char *queue_take(struct queue *queue, msec_t now);

/* The work succeeded. The key comes up again at `wake_at`, unless that is 0. */
void queue_done(struct queue *queue, const char *key, msec_t wake_at);

/* The work failed. The key comes up again after a delay that doubles from 10 ms to 5 minutes, or
 * at `wake_at` if that is not 0 and sooner. The delay grows no faster than time passes, so that a
 * burst of additions during a short fault does not put off the recovery for minutes. */
void queue_retry(struct queue *queue, const char *key, msec_t now, msec_t wake_at);

bool queue_has_urgent(const struct queue *queue);

/* When the earliest delayed key is due, or 0. */
msec_t queue_next_due(const struct queue *queue);

/* How many keys that end in `suffix` are ready. */
size_t queue_ready_count(const struct queue *queue, const char *suffix);
