/* A simulator of Numaflow's controller, and of the pods and messages behind it.
 *
 * It does no I/O and reads no clock. Its host, be that the program or a test in memory:
 *   - keeps the caches of sim_cache() in step with the API server,
 *   - hands each of their changes to sim_observe(), with the time,
 *   - takes passes from sim_step() and carries out their requests, in order.
 *
 * What a spec holds can make it misbehave:
 *   an image with "crash" in it      its vertex moves nothing and is Unavailable, unless paused
 *   an image with "pending" in it    its vertex moves nothing, yet passes for healthy; only its
 *                                    number of ready pods tells
 *   an image with "deaf" in it       its daemon says that no vertex has read a message
 *   scale.max 0                      its vertex moves nothing, and is healthy
 *   the ISB version "unknown"        the ISB is Failed, as with any that Numaflow has no image for
 *   an ISB version with "broken"     its StatefulSet never finishes rolling
 *   annotation sim.trimtab.test/rate a Pipeline's own `vertex_rate`; "0" stalls it */
#pragma once

#include "k8s/cache.h"
#include "k8s/resource.h"
#include "tests/sim/ledger.h"

enum sim_kind {
    SIM_PIPELINE,
    SIM_ISB,
    SIM_MONO_VERTEX,
    SIM_VERTEX,
    SIM_JOB,
    SIM_STATEFUL_SET,
    SIM_KIND_COUNT,
};

/* The numbers are those of Numaflow's own issues. */
struct sim_faults {
    bool born_paused;     /* #1991: nothing is built while a pause is wanted */
    bool daemon_down;     /* #1992: no answer about a drain, and no timeout either */
    int64_t stuck_pause;  /* #2057: the same from a Pipeline's Nth pause on; 0 for never */
    bool skip_job;        /* #2083: a topology edit fails once and gets no buffer Job */
    bool stale_flag;      /* a moment after a resume, `drainedOnPause` is written back */
    bool vertex_conflict; /* a topology edit fails once, after its Jobs were created */
};

struct sim_options {
    msec_t pod_delay;     /* for a Vertex's pods to start or to go */
    msec_t source_linger; /* for a JetStream source, which ingests until it is killed, to go */
    msec_t daemon_delay;  /* for a new daemon to get ready */
    msec_t job_delay;     /* for a Job to run */
    msec_t job_ttl;       /* from then until it is removed */
    msec_t roll_delay;    /* for a StatefulSet's roll to start, and then for each pod */
    msec_t pause_delay;   /* between a pause's stamp and the phase Pausing */
    msec_t poll;          /* between looks at a drain */
    msec_t max_backoff;   /* between tries after a failure */
    int64_t vertex_rate;  /* messages a second that a UDF or a sink moves */
    int64_t source_rate;  /* messages a second from a source that is no generator */
    bool no_vertices;     /* no Vertices, no Jobs and so no messages: for benchmarks */
    bool all_instances;   /* also serve objects that name a controller instance */
    bool mute_daemon;     /* no answer about a drain, so every pause times out undrained */
    struct sim_faults faults;
};

extern const struct sim_options sim_defaults;

struct sim;
struct sim_pass;

/* Called after each change of a cache. It is to call sim_observe(). */
typedef void sim_change_fn(void *context, enum sim_kind kind, const struct k8s_change *change);

/* Borrows `options`, which the host may change between calls, say to end a fault. */
struct sim *sim_new(const struct sim_options *options, sim_change_fn *changed, void *context);

/* Accepts NULL. Every pass must have been ended. */
void sim_free(struct sim *sim);

/* The simulator owns both. */
struct k8s_cache *sim_cache(const struct sim *sim, enum sim_kind kind);
struct ledger *sim_ledger(const struct sim *sim);

const struct k8s_resource *sim_resource(enum sim_kind kind);

/* Answers a GET, by the API server's path for a Service, as a Pipeline's daemon would. Returns the
 * status, and appends the body. */
int sim_serve_daemon(struct sim *sim, const char *path, msec_t now, struct buf *body);

/* The truth about the Pipeline that such a path asks after, for tests to hold a drain against: a
 * new object with its "uid", its "generation", and the vertices that are "holding" messages. NULL
 * while a source ingests. */
json_t *sim_witness_drain(struct sim *sim, const char *path, msec_t now);

/* Finds the kind that a name such as "Vertex" stands for. */
bool sim_kind_parse(const char *name, enum sim_kind *ret);

/* Says that a write has landed or an object has vanished, whoever caused it. Only this starts or
 * stops pods and makes or deletes buffers, so a request that failed does neither. It also queues
 * the objects that the change wakes. What it is told before the first sim_step() is taken to have
 * been running all along. */
void sim_observe(struct sim *sim, enum sim_kind kind, const struct k8s_change *change, msec_t now);

/* Plans a pass over the next object that is due, or returns NULL. Passes over different objects
 * may be open together. The caller ends each with sim_pass_end(). */
struct sim_pass *sim_step(struct sim *sim, msec_t now);

/* After sim_step() has returned NULL: when it next has work if nothing changes, or 0 for never. */
msec_t sim_next_due(const struct sim *sim);

/* The request to send now, valid until it is answered; NULL when there are no more. */
const struct k8s_request *sim_pass_request(const struct sim_pass *pass);

/* Answers that request. `body` goes to the cache, and may be left empty by a host that has already
 * put it there. A failure drops the remaining requests, and may add one that reports `problem`. */
void sim_pass_reply(struct sim_pass *pass, int status, struct span body, const char *problem);

/* Frees the pass and schedules the object's next one. To end it early counts as a failure. */
void sim_pass_end(struct sim_pass *pass, msec_t now);
