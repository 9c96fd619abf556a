/* A first-in, first-out line of numbered messages, kept as runs of consecutive numbers so that a
 * million of them cost no more than one. Zero-initialise it. */
#pragma once

#include "core/json.h"

struct messages {
    struct message_run *runs;
    int64_t count;
};

void messages_free(struct messages *line);

/* Appends the numbers from `first` on. */
void messages_add(struct messages *line, int64_t first, int64_t count);

/* Moves up to `count` from the front of `from` to the back of `to`. Returns how many. */
int64_t messages_move(struct messages *from, struct messages *to, int64_t count);

/* A new list of [first, last] pairs. */
json_t *messages_report(const struct messages *line);
