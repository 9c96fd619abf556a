/* The simulator's state, and what each kind does with it. A further kind is a
 * value of enum sim_kind and a row of the table in sim.c. */
#pragma once

#include "tests/sim/sim.h"

struct sim {
    const struct sim_options *options;
    struct ledger *ledger;
    struct queue *queue;
    struct sim_store {
        struct sim *sim;
        enum sim_kind kind;
        struct k8s_cache *cache;
    } stores[SIM_KIND_COUNT];
    struct sim_memory *memories; /* see pipeline.h */
    bool started;                /* sim_step() has been called */
    sim_change_fn *changed;
    void *context;
};

/* A new parsed copy of a cached object, or NULL. */
json_t *sim_get(const struct sim *sim, enum sim_kind kind, const char *namespace, const char *name);

/* Queues a pass over an object. */
void sim_wake(struct sim *sim, enum sim_kind kind, const char *namespace, const char *name);

/* Whether the object is gone, even if another has taken its name. */
bool sim_change_removes(const struct k8s_change *change);

/* Plans a pass. */
typedef void sim_step_fn(struct sim_pass *pass);
sim_step_fn sim_step_pipeline, sim_step_isb, sim_step_mono_vertex, sim_step_vertex, sim_step_job,
    sim_step_stateful_set;

/* Applies a change to the ledger and the memories. */
typedef void sim_observe_fn(struct sim *sim, const struct k8s_change *change, msec_t now);
sim_observe_fn sim_observe_pipeline, sim_observe_isb, sim_observe_mono_vertex, sim_observe_vertex,
    sim_observe_job, sim_observe_stateful_set;
