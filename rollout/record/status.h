/* A `struct status` is all of a rollout's status, with a record for each concern. docs/api.md says
 * which of it users may rely on. */
#pragma once

#include "heal/fight.h"
#include "rollout/api/kind.h"
#include "rollout/record/history.h"
#include "rollout/record/trial.h"
#include "rollout/record/turn.h"
#include "rollout/record/upgrade.h"

enum phase {
    PHASE_NONE,
    PHASE_PENDING,
    PHASE_DEPLOYED,
    PHASE_FAILED,
};

/* Numaplane's word for what is going on, which ArgoCD reads. */
enum in_progress {
    IN_PROGRESS_NONE,
    IN_PROGRESS_DRAIN,
    IN_PROGRESS_TRIAL,
};

struct pause_times {
    const json_t *source;
    msec_t began, paused, ended;
};

struct status {
    const json_t *source;
    const struct rollout_kind *kind;

    enum phase phase;
    enum in_progress in_progress;
    const char *message, *spec_hash, *pod_selector;
    const char *last_good; /* the hash of the last spec that was healthy when another came */
    int64_t observed_generation;
    msec_t last_failure, unready_since;
    const json_t *conditions; /* see conditions.h */
    struct pause_times pause, pause_request;
    struct waiting_record {
        const json_t *source;
        const char *reason;
        msec_t since, deadline;
    } waiting;

    int64_t name_count; /* the number in the next child's name */
    struct child_status promoted;
    struct upgrade_record upgrade;
    struct trial_record trial;
    struct progressive_record progressive;
    const json_t *retired; /* by name: see retirement.h */
    const json_t
        *objects; /* the inventory of an installation, or of Services: see sync/objects.h */
    const char *retried, *approved, *aborted; /* each annotation's value that has been acted on */
    struct history_record history;
    struct substitute_record substitute;
    struct turn_record turn;

    /* See plan/recovery.h. */
    struct recovery_record {
        const json_t *source;
        bool pending; /* the other records are yet to be rebuilt */
        msec_t until; /* when objects that are being restored are no longer waited for */
    } recovery;

    /* See observe/standby.h. */
    struct standby_record {
        const json_t *source;
        const char *request;
        int64_t seconds; /* that its drain would take */
    } standby;

    /* See observe/consent.h. */
    struct consent_record {
        const json_t *source;
        const char *value;
        const json_t *covers;
    } consent;

    /* The last loss that has been owned up to. */
    struct loss_record {
        const json_t *source;
        msec_t time;
        const char *changes; /* a list of its identity and those before it */
        const char *message;
        const json_t *messages; /* how many were lost, if they could be counted */
    } undrained;

    /* See upgrade/steering.h. The text is hashes. */
    struct steering_record {
        const json_t *source;
        const char *change;     /* of what is above direct */
        const json_t *withheld; /* the set of the direct differences that came with that */
        const char *steered;    /* of the rollout's spec whose others have been made */
        const char *content;    /* of the child after that */
    } steering;

    struct backlog_record {
        const json_t *source;
        const json_t *pipelines; /* by name: see backlog_since() */
        msec_t expires_at;

        /* Of all its Pipelines that drain or stand still. */
        const json_t *messages, *by_vertex; /* NULL if none has been counted */
        int64_t falls_per_minute;
        msec_t empty_at, counted_at;
        bool no_count; /* the daemon of one did not answer when it was last asked */
    } backlog;

    struct healing_record {
        const json_t *source;
        int64_t generation; /* of the rollout; a new one ends the fight */
        struct fight fight;
    } healing;
};

/* The result borrows from `rollout`, which may be NULL. */
struct status status_read(const struct rollout_kind *kind, const json_t *rollout);

/* Whether nothing has been written to it. The CRD gives such a status an observedGeneration of -1.
 */
bool status_is_blank(const struct status *status);

/* A new object. */
json_t *status_write(const struct status *status);

/* Whether `stored` has all that a later pass needs in order to finish, or to own up to, what a
 * round with this `status` starts. `written` is from status_write(). */
bool status_intent_is_stored(const struct status *status, const json_t *written,
                             const struct status *stored);

/* NULL if it has none yet. */
const char *status_phase_name(const struct status *status);

/* The name of the trial child, or NULL if no trial stands. One that has failed still stands. */
const char *status_trial(const struct status *status);
bool status_trial_has_failed(const struct status *status);

/* Since when a Pipeline stands still undrained, or 0; and the way to set that in a new map. */
msec_t backlog_since(const struct backlog_record *backlog, const char *pipeline);
void backlog_add(json_t *pipelines, const char *pipeline, msec_t since);
