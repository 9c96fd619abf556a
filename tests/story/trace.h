/* A trace tells what Trimtab has written, a line for each write that a rule is about.
 *
 *   status p upgrade=Pausing [UpgradeStarted]   what has moved in a rollout's status; its Events
 *   patch p-0 desiredPhase=Paused               likewise create, update and delete
 *   event p [Undrained!]                        of a write with no line; `!` is for a Warning
 *   release p                                   the rollout's finalizer is off
 *   ... p-0 is Paused, drained                  what Numaflow did, where a rule waits for it
 *   ... 30s later                               to the nearest five seconds
 *
 * facts.c lists what is told of an object. A write of status or metadata that moves none of that is
 * left out. */
#pragma once

#include "tests/model/api.h"

struct trace {
    struct world *world;
    json_t *lines;                     /* that no step has taken yet */
    json_t *events;                    /* all so far: [{"reason", "message"}] */
    json_t *waits;                     /* the reason last told, by a rollout's UID */
    const struct k8s_request *request; /* Trimtab's, while it is being served */
    bool write_is_told;                /* its last write has the last line */
    msec_t quiet_since;
};

struct trace trace_new(struct world *world);
void trace_free(struct trace *trace);

void trace_change(struct trace *trace, const struct api_change *change);

/* For an Event of Trimtab's last write. */
void trace_event(struct trace *trace, const char *rollout, bool warning, const char *reason,
                 const char *message);

/* NULL if all have been taken. */
const char *trace_last_line(const struct trace *trace);

/* Since the last line, or since lines were last taken. */
msec_t trace_quiet_time(const struct trace *trace);

/* The caller owns the lines. They are also added to the world's log. */
json_t *trace_take(struct trace *trace);
