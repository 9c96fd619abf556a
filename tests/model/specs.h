/* The few specs that the model's users write, and what a change between two of them risks. The
 * classes are worked out here afresh, so that a fault in Trimtab's own cannot hide. */
#pragma once

#include "core/json.h"
#include "core/units.h"

enum risk {
    RISK_NONE,
    RISK_SOME, /* risky */
    RISK_LOSS, /* destructive, or replace */
};

/* in -> out, with up to three vertices in between. A MonoVertex has what applies to it. */
struct pipeline_spec {
    int middle;
    const char *image;
    int rpu;
    bool reduces; /* the first middle vertex */
    bool claims;  /* its storage, which otherwise goes with its pods */
    bool streams; /* the source reads JetStream, and `rpu` is another direct field */
    bool listens; /* unless it does, it is HTTP with a Service; likewise */
    bool ordered; /* which leaves only the source its scale */
    bool stopped; /* the sink is scaled to zero */
    int pods;     /* the least that each vertex has; 0 for none given */
    bool idle;    /* the source is scaled to zero */
    bool compresses;
    bool respelled; /* a default is written out */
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
    bool encrypted;
    bool respelled; /* its volume's size is in another unit */
};

/* New values. */
json_t *pipeline_spec_json(const struct pipeline_spec *spec);
json_t *mono_vertex_spec_json(const struct pipeline_spec *spec);
json_t *isb_spec_json(const struct isb_spec *spec);

/* About a spec of any kind. */
bool spec_is_paused(const json_t *spec);
bool spec_is_stopped(const json_t *spec);
bool spec_is_halted(const json_t *spec); /* paused, or stopped as an ordered one is before that */
bool spec_listens(const json_t *spec);
bool spec_is_invalid(const json_t *spec);
bool spec_is_unhealthy(const json_t *spec);

/* Of a Pipeline: whether a vertex crashes, and whether one moves no message for any reason. */
bool spec_crashes(const json_t *spec);
bool spec_is_stuck(const json_t *spec);
msec_t spec_grace(const json_t *spec);

/* A Pipeline's source vertex, its reduce vertex and its JetStream source, or NULL. Borrowed. */
const json_t *spec_source(const json_t *spec);
const json_t *spec_reduce(const json_t *spec);
const json_t *spec_stream(const json_t *spec);

/* Of two Pipelines or MonoVertices: whether going from one to the other is direct at most. */
bool specs_run_same_code(const json_t *a, const json_t *b);

/* The first also takes MonoVertices. */
enum risk pipeline_risk(const json_t *before, const json_t *after);
enum risk isb_risk(const json_t *before, const json_t *after);

bool isb_restarts(const json_t *before, const json_t *after);

/* Whether the ISB could not read what it has stored, or Numaflow could not make the change. */
bool isb_needs_replacing(const json_t *before, const json_t *after);

/* The one path that users leave to others in a spec of this shape: as `heal.ignore` has it, and
 * the object that holds it, which may be NULL, with its key there. */
struct ignorable {
    const char *path;
    json_t *holder;
    const char *key;
};

struct ignorable spec_ignorable(const json_t *spec);

/* Whether `live` has all of `wanted`, and whatever else it has may be a default. */
bool spec_covers(const json_t *live, const json_t *wanted);

/* For the trace. */
void pipeline_describe(const json_t *spec, struct buf *out);
