/* The messages of one pipeline: the buffers that hold them and the workers that move them.
 *
 * Nothing ticks. flow_advance() works out what has happened since it was last called, so it must
 * be called before every change and every reading. */
#pragma once

#include "core/units.h"
#include "tests/sim/messages.h"

/* Keeps the arithmetic within 64 bits. */
#define FLOW_RATE_LIMIT ((int64_t)1000000)

enum flow_role {
    FLOW_SOURCE,
    FLOW_UDF,
    FLOW_SINK,
    FLOW_WHOLE, /* source and sink in one, with nothing in between to lose */
};

/* `count` messages in every `period`. */
struct flow_pace {
    int64_t count;
    msec_t period;
};

/* The pods of one Vertex. They do nothing while a buffer that they name is missing. */
struct flow_worker {
    const char *name;
    const char *isb;
    enum flow_role role;
    json_t *inputs, *outputs; /* lists of buffer names */
    struct flow_pace pace;    /* of a source; the others work at the flow's rate */
    bool running;
    bool lingers;      /* it is not running, yet works until it has gone */
    msec_t settles_at; /* when its pods have started, or gone */
};

/* Always, produced = delivered + lost + buffered. */
struct flow_totals {
    int64_t produced, delivered, lost, buffered;
};

/* Zero-initialise it. Messages are numbered from 1. */
struct flow {
    int64_t rate; /* messages a second, for each worker that is no source */
    msec_t now;
    int64_t produced, delivered;
    struct messages lost;
    struct flow_station *stations;
    struct flow_buffer *buffers;
};

void flow_free(struct flow *flow);
void flow_advance(struct flow *flow, msec_t now);
struct flow_totals flow_totals(const struct flow *flow);

/* Adds a copy of `worker`, in place of any of the same name. */
void flow_put_worker(struct flow *flow, const struct flow_worker *worker);
void flow_remove_worker(struct flow *flow, const char *name);

/* NULL if there is none. Valid until that worker is replaced or removed. */
const struct flow_worker *flow_worker(const struct flow *flow, const char *name);

/* A buffer that exists is left as it is. */
void flow_create_buffer(struct flow *flow, const char *isb, const char *name);

/* Loses what the buffer held. A NULL name stands for all of the flow's buffers on `isb`. */
void flow_delete_buffer(struct flow *flow, const char *isb, const char *name);

/* How many messages the buffers in the list `names` hold, or -1 if one of them is missing. */
int64_t flow_backlog(const struct flow *flow, const char *isb, const json_t *names);
