/* This file draws a pipeline's graph downwards, a vertex to a line, as `git log --graph` does
 * commits. */
#pragma once

#include "core/json.h"

/* Accepts any spec. Every line starts with two spaces. */
void graph_put(struct buf *out, const json_t *spec);
