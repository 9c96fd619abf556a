/* The parts of a pass over a Pipeline. */
#pragma once

#include "core/table.h"
#include "tests/sim/status.h"
#include "tests/sim/vertex.h"

#define SIM_DEPLOY_FAILED "ReconcileFixedResourcesFailed"

/* What is known of a Pipeline but stored in no object. It is forgotten when the Pipeline goes. */
struct sim_memory {
    char *key;
    struct short_text daemon_hash; /* of the spec that its daemon runs; empty if it has none */
    msec_t daemon_ready_at;
    int64_t pauses;
    msec_t stamped_at;             /* when the last of them began */
    msec_t flag_returns_at;        /* when a fault writes `drainedOnPause` back, or 0 */
    int64_t conflicted_generation; /* the last one that a fault has failed */
    UT_hash_handle hh;
};

/* The simulator owns the result. */
struct sim_memory *sim_memory(struct sim *sim, const char *namespace, const char *name);
void sim_memories_free(struct sim *sim);

/* The hash of what a daemon depends on: the spec without its lifecycle. */
struct short_text sim_daemon_hash(const json_t *pipeline);

/* Owns its JSON. */
struct sim_pipeline {
    struct sim_pass *pass;
    struct sim_memory *memory;
    struct flow *flow;
    json_t *wanted;   /* the set of Vertices that the spec calls for */
    json_t *buffers;  /* the names of their buffers */
    json_t *vertices; /* the set that exists once the writes so far have landed */
    bool redeploying; /* this pass creates, replaces or deletes Vertices */
};

/* A new message that says why Numaflow would refuse the spec, or NULL. */
json_t *sim_pipeline_problem(const json_t *pipeline);

/* Writes Jobs, then Vertices, and starts the daemon. */
void sim_pipeline_deploy(struct sim_pipeline *pipeline);

/* Sets the conditions about the daemon, the side inputs and the Vertices, and the message. */
void sim_pipeline_check_health(struct sim_pipeline *pipeline);
bool sim_pipeline_daemon_is_ready(const struct sim_pipeline *pipeline);

/* Whether a pause is wanted, under way or not yet undone. */
bool sim_pipeline_in_lifecycle(const struct sim_pass *pass);

/* Sets the phase, pausing or resuming if that is due. */
void sim_pipeline_follow_lifecycle(struct sim_pipeline *pipeline);

/* Drains, cleans up and lets go of a Pipeline that is being deleted. */
void sim_pipeline_finalize(struct sim_pipeline *pipeline);
