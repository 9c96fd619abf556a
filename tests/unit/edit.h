/* Variations on a spec, written briefly enough for the row of a table. */
#pragma once

#include "core/json.h"

/* A source, a map, a keyed reduce and a sink in a line, named in, cat, sum and out. */
extern const char example_pipeline[];

/* A new value: the YAML `base` after `edits`, such as "vertices[cat].scale.max = 3; edges[0] = ~".
 * Paths are as in heal/path.h and values are YAML. Null removes; an item that is not there is
 * appended; objects on the way are made. A path that starts with '[' is below `vertices`. */
json_t *edited(const char *base, const char *edits);
