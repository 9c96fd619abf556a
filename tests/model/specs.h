/* The few specs that the model's users write, and what a change between two of them risks. The
 * classes are worked out here afresh, so that a fault in Trimtab's own cannot hide. */
#pragma once

#include "core/json.h"

enum risk {
    RISK_NONE,
    RISK_SOME, /* risky */
    RISK_LOSS, /* destructive, or replace */
};

/* in -> out, with up to two vertices in between. */
struct pipeline_spec {
    int middle;
    const char *image;
    int rpu;
    bool reduces; /* the first middle vertex */
    bool stopped; /* the sink is scaled to zero */
    bool invalid;
    bool paused;
    int grace; /* in seconds; 0 for none given */
    const char *isb;
};

struct isb_spec {
    const char *version;
    int replicas;
    bool persistent;
    int priority;
};

/* New values. */
json_t *pipeline_spec_json(const struct pipeline_spec *spec);
json_t *isb_spec_json(const struct isb_spec *spec);

enum risk pipeline_risk(const json_t *before, const json_t *after);
enum risk isb_risk(const json_t *before, const json_t *after);

/* Whether `live` has all of `wanted`, and whatever else it has may be a default. */
bool spec_covers(const json_t *live, const json_t *wanted);

/* For the trace. */
void pipeline_describe(const json_t *spec, struct buf *out);
