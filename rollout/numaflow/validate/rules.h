/* This file has the parts that validators are made of. Internal to validation.
 *
 * The rules are safe on a value of any shape, but their messages make sense only for one that has
 * passed check_types(). */
#pragma once

#include "rollout/numaflow/validate/place.h"

/* Whether Go can decode the value into `type`, a name from schema.h. */
bool check_types(const struct place *place, const char *type);

/* A Pipeline's vertex names, its edges, and the shape that they form. */
void check_graph(const struct place *spec);

/* What a Pipeline's vertex has in common with a MonoVertex's spec: source, UDF, sink, extra
 * containers, update strategy and cron scaling. */
void check_workload(const struct place *workload);

/* `scale.cron`, if there is one. */
void check_cron(const struct place *scale);
