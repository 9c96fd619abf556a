/* This file reads what a Vertex object says of its pods. Each function accepts NULL. */
#pragma once

#include "core/json.h"

/* Whether it is to have no pod, and has none, not even one that is terminating. */
bool vertex_has_stopped(const json_t *vertex);

/* Whether no pod of an earlier spec is left to replace. */
bool vertex_has_only_new_pods(const json_t *vertex);

/* The start of the text below if they crash or cannot start, and all of it if they are only late.
 */
#define VERTEX_PODS_FAIL "whose pods "
#define VERTEX_IS_STARTING "which has no ready pod"

/* Why its pods do no work. */
struct vertex_trouble {
    char text[128]; /* to follow its name, and empty if there is none */
    bool lasts;     /* no pod is ready, and Kubernetes is backing off or cannot start one */
};

/* The text quotes only Kubernetes' reasons, and no message, which a container may have written. */
struct vertex_trouble vertex_trouble(const json_t *vertex);
