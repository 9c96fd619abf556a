/* This file reads what a Pipeline's spec says. Any JSON is accepted, and results are borrowed from
 * it. */
#pragma once

#include "core/json.h"
#include "core/units.h"

/* A pod that does not stop is killed after 30 s, and takes a moment to go. */
#define SOURCE_KILL_TIME (35 * SECOND)

/* In the spec of a Pipeline, and of each of its Vertices. */
#define COMPRESSION_PATH JSON_PATH("interStepBuffer", "compression", "type")

enum {
    LONGEST_GRACE_SECONDS = 365 * 24 * 3600
};

enum vertex_type {
    VERTEX_SOURCE,
    VERTEX_MAP,
    VERTEX_REDUCE,
    VERTEX_SINK,
};

enum vertex_type vertex_type_of(const json_t *vertex);

/* How many buffers feed the vertex: none for a source. */
int64_t vertex_buffer_count(const json_t *vertex);

/* What Numaflow calls one of them, in the Pipeline `object`. The caller frees it. */
char *pipeline_buffer_name(const json_t *object, const char *vertex, int64_t partition);

/* A new object of the vertices by name. */
json_t *pipeline_vertices(const json_t *spec);

/* A new set of the vertices that the array `names` has, and of all that feed them, however
 * indirectly. */
json_t *pipeline_upstream(const json_t *spec, const json_t *names);

/* How many edges lead back to the vertex that they leave, or to one that is listed before it. */
int64_t pipeline_backward_edges(const json_t *spec);

const char *pipeline_isb_name(const json_t *spec);
bool pipeline_wants_pause(const json_t *spec);
msec_t pipeline_pause_grace(const json_t *spec);

/* When Numaflow began the pause that it has stamped on the object, or 0. */
msec_t pipeline_paused_at(const json_t *pipeline);

/* How long its sources go on ingesting once they have been told to stop. */
msec_t pipeline_source_linger(const json_t *spec);

/* How long after that they must stay stopped, for no message to come too late for a reduce. */
msec_t pipeline_source_rest(const json_t *spec);

/* The name of a reduce vertex, or NULL. */
const char *pipeline_reduce_vertex(const json_t *spec);

/* Appends the names of a Pipeline's buffers that the spec `after`, which may be NULL, has no place
 * for. */
void pipeline_lost_buffers(const json_t *pipeline, const json_t *after, json_t *names);
