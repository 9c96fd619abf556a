/* An index of findings says which of them bear on a difference, without a search. A finding is a
 * hazard or a classified difference: an object with a "path" and a "class". */
#pragma once

#include "rollout/numaflow/change/class.h"

/* Zero-initialise it. It borrows the findings. */
struct findings {
    struct finding_node *nodes;
};

void findings_free(struct findings *index);

/* Adds each of an array. */
void findings_add(struct findings *index, const json_t *findings);

/* The gravest finding on the way to a difference or within it, or NULL. */
const json_t *findings_gravest(const struct findings *index, const json_t *difference);
