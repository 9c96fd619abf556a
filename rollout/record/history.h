/* These records hold what has become of the rollout's present spec, and the earlier one that stands
 * in for it, if any. docs/recovery.md says what they mean to users. */
#pragma once

#include "rollout/numaflow/change/class.h"
#include "rollout/record/fields.h"

enum outcome {
    OUTCOME_UNAPPLIED,
    OUTCOME_DEPLOYED,
    OUTCOME_HEALTHY,
    OUTCOME_UNHEALTHY,
    OUTCOME_TRIAL_FAILED,
    OUTCOME_ROLLED_BACK,
    OUTCOME_ABORTED,
};

/* One spec, from when it was let in until the next was. Its revision gets a copy then. */
struct run_record {
    const json_t *source;
    int64_t revision;
    const char *hash;
    enum change_class class;
    enum outcome outcome;
    msec_t began; /* when the child that serves had it */
    int64_t stopped_seconds;
    msec_t stopped_since;
    bool is_proven; /* it has been healthy, or has passed a trial */
    bool was_tried;
    msec_t unready_since, failing_since; /* only where a rollback may follow */
};

/* A rollout that has never changed has none. */
struct history_record {
    const json_t *source;
    struct run_record run;
    int64_t oldest;         /* of the revisions that are kept, apart from `good` */
    int64_t good;           /* the revision of the last good spec, or 0 */
    bool is_lost;           /* along with status, and is yet to be read from the revisions */
    bool has_created_twice; /* so the first request may yet land, even once the child has gone */
};

enum substitute_reason {
    SUBSTITUTE_NONE,
    SUBSTITUTE_UNAPPROVED,
    SUBSTITUTE_ROLLED_BACK,
    SUBSTITUTE_ABORTED,
};

struct substitute_record {
    const json_t *source;
    enum substitute_reason reason;
    const char *declared_hash; /* it stands for as long as the rollout has this spec */
    const char *hash;
    const json_t *spec; /* NULL if there is none that status can hold, and then nothing is done */
    const char *cause;
    enum change_class class; /* of the change that is not approved */
};

extern const struct field run_fields[], history_fields[], substitute_fields[];

/* A pass may end between that and the revision of the spec that takes its place. */
bool run_was_taken_back(const struct run_record *run);

/* Whether there is a run, and the spec with this hash would begin another. */
bool run_is_superseded(const struct run_record *run, const char *hash);

const char *outcome_name(enum outcome outcome);
