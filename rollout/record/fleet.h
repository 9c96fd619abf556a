/* This record is the status of a RolloutPolicy. Only its grants are relied on, and the rest
 * reports.
 */
#pragma once

#include "rollout/record/fields.h"

enum fleet_phase {
    FLEET_UNSEEN,
    FLEET_IDLE,
    FLEET_PROGRESSING,
    FLEET_PAUSED,
    FLEET_STOPPED,
    FLEET_INVALID,
};

struct fleet_record {
    const json_t *source;
    enum fleet_phase phase;
    const char *message;
    int64_t observed_generation;
    int64_t selected, waiting, changing, done, failed;
    int64_t wave;           /* from 1; 0 if it has no waves, or nothing to do */
    const json_t *failures; /* [{"kind", "namespace", "name"}] */
    const json_t *waves;    /* the same counts for each, if it has several */
    const json_t *conditions;
    msec_t began; /* when the changes that `done` counts began to arrive */
    msec_t counted_at;
    const json_t *grants; /* a ticket for each rollout's key: see fleet/grants.h */
};

extern const struct field fleet_fields[];

/* The result borrows from `policy`. */
struct fleet_record fleet_record_read(const json_t *policy);

const char *fleet_phase_name(enum fleet_phase phase);
