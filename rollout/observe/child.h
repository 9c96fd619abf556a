/* A `struct child` is one child of the rollout, with all that a round has found out about it. */
#pragma once

#include "heal/verdict.h"
#include "rollout/round/round.h"

enum role {
    ROLE_PROMOTED,
    ROLE_TRIAL,
    ROLE_RETIRED,
};

/* What is fixed when a child is born, and changes only by replacing it. */
struct placement {
    const char *isb;        /* a Pipeline's ISB */
    const char *isb_parent; /* that ISB's rollout, or its own name if it has none */
    const char *instance;   /* of Numaflow's controller */
};

/* How a Pipeline stands with the ISB that it runs on, and the one that it should. */
struct isb_link {
    const char *named;       /* in the rollout's spec */
    bool home_is_gone;       /* and with it everything that there was to drain */
    const char *obstacle;    /* why no Pipeline can be built on the target now, or NULL */
    const char *request;     /* the identity of a standing request to pause, or NULL */
    bool is_being_replaced;  /* so that a move is about to come */
    const json_t *requester; /* the ISBServiceRollout that may make one, or NULL */
    const json_t *mover;     /* the ISBServiceRollout whose replacement moves it, or NULL */
};

/* What the upgrades of a Pipeline's ISB and controller ask of it. */
struct pause_request {
    const char *ids;        /* their identities, with commas between; NULL if none stands */
    const char *requesters; /* for messages */
    json_t *upgrading; /* an array of their rollouts, also those that ask for nothing just now */
};

/* How the child's spec, apart from `lifecycle`, differs from the expected one. */
struct change {
    enum verdict verdict;
    enum change_class class;
    const char *paths, *cause, *manager;
    bool compared;             /* the above are known */
    bool wants_trial;          /* though it is direct */
    bool by_rider;             /* and what changes is a rider */
    bool due;                  /* it is to be carried out, by its route */
    bool meets_edit;           /* the child has been edited by hand */
    bool undecided;            /* its class depends on what Numaflow makes of a hand edit */
    const char *loses_windows; /* a reduce vertex whose open windows no drain can save, or NULL */
    bool restarts_source;      /* a JetStream one, whose last batch a reduce would drop as late */
    bool only_for_reduce;      /* a restart of an ISB, which would be direct with no reduce on it */
    const json_t *differences; /* only in a preview */

    /* Arrays of the vertices whose messages meet something new, and of those among them whose
     * messages are lost. NULL stands for all. */
    const json_t *disturbs, *destroys;
};

/* What follows if a drain fails. */
enum stake {
    STAKE_NOTHING, /* the messages stay in their buffers, and the change goes on */
    STAKE_HOLD,
    STAKE_LOSS,
    STAKE_PARKING, /* it is a Pipeline beside the promoted one, so no ingest waits for it */
};

/* For whom the child is to be paused. */
struct pause {
    bool user, upgrade;
    const char *only_stops_for; /* the reduce vertex whose windows keep the user's from it */
    bool rests_sources;         /* the write of its change stops them, in place of the upgrade's */
    bool lasts;                 /* for as long as the backlog falls, past the grace period */
    enum stake stake;
    const json_t *awaited; /* the set of the vertices whose buffers are to empty; NULL for all */
    bool has_emptied;      /* they have, by a count in this round */
};

struct child {
    enum role role;
    const json_t *object; /* NULL if there is none, or only one that is being deleted */
    const char *name;     /* likewise */

    /* Its part of the status: as it is stored, and as it is going to be. */
    const struct child_status *stored;
    struct child_status *status;
    struct child_record *record;          /* in `status` */
    const struct upgrade_record *upgrade; /* only the promoted one ever has one under way */

    /* What has been found. */
    struct placement home;
    struct health health;
    struct isb_link isb;
    struct pause_request request;
    struct change change;

    /* What it is to be. */
    struct placement target;
    const json_t *held;   /* the content that it keeps while another tries the rollout's, or NULL */
    const char *hash;     /* of that content, or else of the rollout's */
    const json_t *ignore; /* parsed patterns for what is not compared */
    const json_t *pins;   /* see child/pins.h */
    const char *restart;  /* the time of one that is due, or NULL: see child/restart.h */
    struct pause pause;

    bool edited; /* a write to it is planned, with which a second would conflict */
};

/* `object` may be NULL. The result borrows all arguments. */
struct child child_in_role(struct round *r, enum role role, const json_t *object,
                           const struct child_status *stored, struct child_status *status);

/* Runs the stages, up to a NULL, until one halts the round. */
void child_run(struct round *r, struct child *child, child_fn *const *stages);

const json_t *child_spec(const struct child *child);

/* Whether its spec asks for a pause. */
bool child_is_paused(const struct child *child);

/* Whether `spec` is valid for a child of this name. */
bool child_can_have(const struct round *r, const struct child *child, const json_t *spec);

/* Whether the user has scaled the sources to zero; has paused the rollout, though this child may
 * only be stopped for it; or has done either. */
bool user_has_stopped(const struct round *r);
bool user_has_paused(const struct child *child);
bool user_keeps_idle(const struct round *r, const struct child *child);

/* The longest that a drain of the rollout's Pipelines may take, from when the sources are down. */
msec_t drain_limit(const struct round *r, const struct rollout *rollout);

/* The grace period that its pause needs, or 0 if the declared one will do. */
int64_t child_grace_seconds(struct round *r, const struct child *child);

/* When its upgrade came to its step, which is now if there is none. */
msec_t upgrade_step_began(const struct round *r, const struct child *child);

/* A copy of the annotation in which an object records what was last applied to it:
 * {"settings": a hash, "labels": [keys], "annotations": [keys], "pause": for whom, "replicas",
 * "trial"}. NULL if it has none. A difference that this does not account for is somebody else's
 * edit. */
json_t *child_applied(struct round *r, const json_t *object);

/* A copy of the child whose metadata and lifecycle may be changed. */
json_t *child_draft(struct round *r, const struct child *child);

/* When the object's present generation was first seen, by its record. */
msec_t child_changed_at(const json_t *object, const struct child_record *record, msec_t now);

/* In doubt, it has: only a child that nobody but Trimtab has edited can be known to be idle. */
bool pipeline_has_ingested(const json_t *pipeline);

/* Whether its change goes back to what ran well, which must always work: no drain can be had from
 * what has failed. */
bool child_returns_from_failure(const struct round *r, const struct child *child);
