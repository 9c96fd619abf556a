/* Vertex objects: those that a Pipeline calls for, and what one means for pods and buffers.
 *
 * A set of Vertices is a JSON object keyed by their names. */
#pragma once

#include "tests/sim/pass.h"

enum sim_pods {
    SIM_PODS_IDLE, /* there are none, or they are Pending */
    SIM_PODS_WORK,
    SIM_PODS_CRASH,
};

/* For a Vertex's spec, or an entry of a Pipeline's `vertices`. */
enum flow_role sim_vertex_role(const json_t *spec);
bool sim_vertex_reduces(const json_t *spec);

/* Whether any image within `value` has this word in it. */
bool sim_has_image(const json_t *value, const char *word);

/* How the pods of a Vertex turn out once they have settled. */
enum sim_pods sim_vertex_pods(const json_t *vertex);

/* The worker of a Vertex or a MonoVertex whose spec has just changed, with no buffers yet. It
 * borrows from the object. */
struct flow_worker sim_vertex_worker(const struct sim *sim, const json_t *vertex, msec_t now);

/* Puts the phase and the numbers of pods into the pass's status. Its object works in the flow of
 * this name. Returns whether the pods have settled. */
bool sim_vertex_report_pods(struct sim_pass *pass, const char *flow);

/* `replicas`, brought within the scale of a Vertex's spec. */
int64_t sim_vertex_clamp(const json_t *spec, int64_t replicas);

/* A new set for a Pipeline, valid or not. With `idle`, they have no replicas. */
json_t *sim_vertices_wanted(const json_t *pipeline, bool idle);

/* New lists of names: the buffers that a set reads, and its watermark buckets. */
json_t *sim_vertices_buffers(const json_t *vertices);
json_t *sim_vertices_buckets(const json_t *vertices);
