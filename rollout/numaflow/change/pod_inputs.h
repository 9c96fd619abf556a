/* This file says what the pods of a Pipeline's vertex are made from. Numaflow puts the whole Vertex
 * into their environment, with its edges and what it knows of its neighbours, so they roll when any
 * of that changes. */
#pragma once

#include "core/extent.h"

/* A new object with the inputs of each vertex in `names`, an array. They are shaped like a spec, in
 * which the vertices have what they inherit filled in. Equal inputs give equal pods. */
json_t *pod_inputs_by_vertex(const json_t *spec, const json_t *names);

/* How much of the spec is repeated in the inputs of the vertices whose restarts are hazards: the
 * reduces and the JetStream sources. */
struct extent pod_inputs_repeated(const json_t *spec);
