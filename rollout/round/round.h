/* What the planner's files share: the state of one round of planning, and the means to read the
 * cluster, ask, write and report.
 *
 * Whatever these functions return lives in the round's arena. Nobody frees it. */
#pragma once

#include "core/text.h"
#include "heal/hash.h"
#include "heal/verdict.h"
#include "k8s/object.h"
#include "rollout/api/names.h"
#include "rollout/numaflow/api.h"
#include "rollout/numaflow/health.h"
#include "rollout/plan/plan.h"

/* How soon a rollout that has failed for something unwatched looks again: a CRD, a template, a
 * right, or somebody else's object. */
#define UNWATCHED_POLL (30 * SECOND)

/* What is fixed when a child is born, and changes only by replacing it. */
struct placement {
    const char *isb;        /* a Pipeline's ISB */
    const char *isb_parent; /* that ISB's rollout, or its own name if it has none */
    const char *instance;   /* of Numaflow's controller */
};

/* How a PipelineRollout stands with the ISB that it runs on, and the one that it should. */
struct isb_link {
    const char *named;       /* in the rollout's spec */
    bool home_is_gone;       /* and with it everything that there was to drain */
    const char *obstacle;    /* why no Pipeline can be built on the target now, or NULL */
    const char *request;     /* the identity of a standing request to pause, or NULL */
    const json_t *requester; /* the ISBServiceRollout that may make one, or NULL */
    const json_t *mover;     /* the ISBServiceRollout whose replacement moves it, or NULL */
};

/* What the upgrades of a Pipeline's ISB and controller ask of it. */
struct pause_request {
    const char *ids;        /* their identities, with commas between; NULL if none stands */
    const char *requesters; /* for messages */
    int64_t attempt;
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
    bool due;                  /* it is to be carried out, on the path that its class demands */
    bool undecided;            /* its class depends on what Numaflow makes of a hand edit */
    const char *loses_windows; /* a reduce vertex whose open windows no drain can save, or NULL */
};

enum role {
    ROLE_PROMOTED,
    ROLE_TRIAL,
    ROLE_RETIRED,
};

/* How the promoted child's trial stands. Its record is in status: see trial_record.h. */
struct trial {
    const json_t *child; /* NULL if there is none, or only one that is being deleted */
    struct health health;
    bool outdated;         /* it is not what the rollout now asks for */
    bool interrupted;      /* paused for another rollout's upgrade */
    bool settled;          /* nothing is left to write to it */
    const char *failure;   /* for status */
    const char *leftovers; /* likewise: what has become of the messages that it took */
    bool strands;          /* they are not drained, and not being drained */
};

struct wait {
    const char *reason; /* NULL if nothing is awaited */
    msec_t deadline;
    bool overdue;
    const char *message;
};

struct planner {
    const struct plan_input *input;
    const struct config *config;
    const struct deadlines *deadlines;
    const struct rollout_kind *kind;
    const char *namespace;
    msec_t now;
    json_t *arena, *parsed;

    /* Filled in by one stage after another. */
    const json_t *rollout;
    struct error flaw; /* what could not be read of the rollout */
    struct hash rollout_hash;
    bool valid, suspended;
    const char *suspension; /* the value of the annotation */
    const json_t *others;   /* an array of its children that are neither promoted nor on trial */
    struct trial trial;

    /* About the child in hand, which is the promoted one except in a fork. */
    enum role role;
    const json_t *child; /* NULL if there is none, or only one that is being deleted */
    const json_t *known; /* its part of the status as stored; for the promoted one, all of it */
    const json_t *held;  /* the content that it keeps while another tries the rollout's, or NULL */
    struct hash spec_hash; /* of what it is to have */
    const json_t *ignore;  /* parsed patterns for what is not compared */
    const json_t *pins;    /* see pins.h */
    struct placement home, target;
    struct health health;
    struct isb_link isb;
    struct pause_request request;
    struct change change;
    bool retiring; /* a replaced ISB is on its way out */
    struct pause {
        bool user, upgrade;
        const char *only_stops_for; /* the reduce vertex whose windows keep the user's from it */
        int64_t attempt;            /* each after the first doubles the grace period */
        int64_t grace_seconds;      /* in place of the declared grace period, or 0 */
    } pause;

    /* The outcome. */
    struct step *questions, *writes;
    struct selection *selections;
    json_t *status; /* the same part as `known` */
    json_t *preview;
    json_t *events; /* those that go with the status */
    const char *failure, *failure_reason, *failure_event;
    struct wait wait;
    const char *remark;  /* the message, if nothing has failed or is awaited */
    const char *blocked; /* why the upgrade is */
    const char *parked;  /* a retired Pipeline that waits undrained, and why; or NULL */
    const char *kept;    /* which undrained Pipelines are, or NULL */
    struct {
        const char *text, *reason;
    } drift;
    bool pending;      /* a change is yet to be applied */
    bool child_edited; /* a second write would conflict with the first */
    bool halted;       /* a fact is missing, so that later stages cannot run */
    msec_t wake_at;
};

typedef void stage_fn(struct planner *p);

/* Runs the stages, up to a NULL, until one halts the round. */
void planner_run(struct planner *p, stage_fn *const *stages);

/* A planner for another child of the rollout, whose part of the status is at `path`. `p` must not
 * plan or report anything until it has been joined by that again. */
struct planner planner_fork(const struct planner *p, enum role role, const json_t *child,
                            const char *const *path);
void planner_join(struct planner *p, const struct planner *fork);

/* Discards the outcome so far, apart from questions. */
void planner_start_over(struct planner *p);
void steps_free(struct step **steps);

/* The arena. planner_keep() takes the reference to `value`, which may be NULL. */
json_t *planner_keep(struct planner *p, json_t *value);
const char *planner_text(struct planner *p, const char *format, ...) PRINTF(2, 3);
const char *planner_vtext(struct planner *p, const char *format, va_list args) PRINTF(2, 0);

/* "a, b, c and 7 more", from an array of strings. */
const char *planner_list(struct planner *p, const json_t *names);

/* Cached objects of the rollout's namespace. NULL, or an empty array, if there are none. Arrays
 * are in order of name: the order in which objects arrived must not show in a status. */
struct span planner_peek(const struct planner *p, enum store store, const char *name);
const json_t *planner_get(struct planner *p, enum store store, const char *name);
json_t *planner_names(struct planner *p, enum store store, const char *tag);
const json_t *planner_tagged(struct planner *p, enum store store, const char *tag);

/* Where to note what has been worked out from a cached object's spec, for later rounds. */
json_t *planner_notes(struct planner *p, const json_t *object);

/* The hash of `value`, which follows from that spec and from what `question` spells out. */
struct hash planner_hash(struct planner *p, const json_t *object, const char *question,
                         const json_t *value);

/* Returns the answer to `request`, which may be a refusal. Otherwise it halts the round and returns
 * NULL, having asked or having reported that the server cannot answer. With a `note`, the answer
 * holds the reply. */
const struct answer *planner_ask(struct planner *p, struct k8s_request request, const json_t *note);

/* Likewise for a read or a dry run whose refusal the caller explains. It keeps the reply, if there
 * is one, and is asked again whenever `epoch` is new. */
const struct answer *planner_probe(struct planner *p, struct k8s_request request,
                                   const char *epoch);

/* Whether the cache has been brought up to date by a GET or a LIST in this pass, while `epoch` was
 * the same. If not, the round is halted. */
bool planner_confirm(struct planner *p, const struct k8s_resource *resource, const char *name,
                     const char *epoch);
bool planner_confirm_all(struct planner *p, const struct k8s_resource *resource,
                         const char *selector, const char *epoch);

/* Plans a write, taking the reference to `body`. Returns NULL if this pass has tried it already;
 * a failure is then reported. */
struct step *planner_write(struct planner *p, enum k8s_verb verb,
                           const struct k8s_resource *resource, const char *name, json_t *body);

/* Fails the rollout, unless it has failed already. The text becomes an Event too. */
void planner_fail(struct planner *p, const char *reason, const char *format, ...) PRINTF(3, 4);

/* Likewise with the server's words, which only status gets. */
void planner_report_refusal(struct planner *p, const char *what, const struct answer *answer);

enum severity {
    NORMAL,
    WARNING,
};

/* Events. The first is recorded if `step`, which may be NULL, succeeds. The second is recorded with
 * the status, so it must come with a change of status. Neither may quote a value from a spec. */
void step_announce(struct step *step, enum severity severity, const char *reason,
                   const char *format, ...) PRINTF(4, 5);
void planner_announce(struct planner *p, enum severity severity, const char *reason,
                      const char *format, ...) PRINTF(4, 5);

/* Whether `deadline` has passed. If not, the rollout is woken when it does. */
bool planner_overdue(struct planner *p, msec_t deadline);
void planner_wake_at(struct planner *p, msec_t when);

/* Says what is awaited, unless something that matters as much already is. `deadline` may be 0. */
void planner_wait(struct planner *p, const char *reason, msec_t deadline, const char *format, ...)
    PRINTF(4, 5);

/* When the wait for `reason` began, which is now unless it is the stored one. */
msec_t planner_waiting_since(const struct planner *p, const char *reason);

/* Like planner_wait() for a wait that is past its deadline, with one Warning. */
void planner_escalate(struct planner *p, const char *reason, const char *format, ...) PRINTF(3, 4);

/* Times in status, which have whole seconds. */
#define time_at(root, ...) timestamp_parse(json_str_at(root, __VA_ARGS__))
json_t *json_time(msec_t when);
