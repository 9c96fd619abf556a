/* A round is one run of the planner over one rollout. This file has its means: an arena, the view
 * of the cluster, and the ways to ask, write and report. It knows no rule.
 *
 * Whatever these functions return lives in the round's arena. Nobody frees it. */
#pragma once

#include "core/text.h"
#include "heal/hash.h"
#include "k8s/object.h"
#include "rollout/api/names.h"
#include "rollout/numaflow/api.h"
#include "rollout/record/rollout.h"
#include "rollout/round/step.h"
#include "rollout/round/waits.h"

/* How soon a rollout that has failed for something unwatched looks again: a CRD, a template, a
 * right, or somebody else's object. */
#define UNWATCHED_POLL (30 * SECOND)

/* The API server gives a write up after 34 seconds. */
#define WRITE_LIFETIME (35 * SECOND)

struct round {
    const struct plan_input *input;
    const struct config *config;
    const struct deadlines *deadlines;
    const struct rollout *rollout;
    const struct rollout_kind *kind; /* the rollout's, as are the next four */
    const char *namespace;
    const struct status *stored;
    enum strategy strategy;
    const json_t *ignored; /* parsed patterns for what is left to others */
    msec_t now;
    msec_t second; /* now, as status would store it */
    json_t *arena, *parsed;

    /* The outcome so far. */
    struct status *status;
    struct step *questions, *writes;
    struct selection *selections;
    json_t *events; /* those that go with the status */
    json_t *preview;
    struct failure {
        const char *message, *reason, *event; /* all NULL if there is none */
    } failure;
    struct wait wait;
    struct remarks {
        const char *calm;       /* the message, if nothing has failed or is awaited */
        const char *blocked;    /* why the upgrade is */
        const char *kept;       /* which undrained Pipelines are */
        const char *taken_back; /* which change is, and why */
        const char *unapproved; /* what awaits approval */
        const char *drift, *drift_reason;
        const char *doubt, *doubt_reason; /* what is amiss in a spec that is carried out */
    } remarks;
    bool valid;   /* the declaration can be carried out */
    bool pending; /* a change is yet to be applied */
    bool halted;  /* a fact is missing, so that later stages cannot run */
    msec_t wake_at;
};

/* Discards the status, the writes, the Events and the wait so far. */
void round_start_over(struct round *r);

/* The arena. round_keep() takes the reference to `value`, which may be NULL. */
json_t *round_keep(struct round *r, json_t *value);
const char *round_text(struct round *r, const char *format, ...) PRINTF(2, 3);
const char *round_vtext(struct round *r, const char *format, va_list args) PRINTF(2, 0);

const char *round_hash_text(struct round *r, const json_t *value);

/* "a, b, c and 7 more", from an array of strings. */
const char *round_list(struct round *r, const json_t *names);

/* Cached objects of the rollout's namespace. NULL, or an empty array, if there are none. Arrays
 * are in order of name: the order in which objects arrived must not show in a status. */
struct span round_peek(const struct round *r, enum store store, const char *name);
const json_t *round_get(struct round *r, enum store store, const char *name);
json_t *round_names(struct round *r, enum store store, const char *tag);
const json_t *round_tagged(struct round *r, enum store store, const char *tag);

/* Like round_get(), but the caller owns it, so that a walk holds one tree at a time. */
json_t *round_load(const struct round *r, enum store store, const char *name);

/* For a kind that has a parent: the rollout that controls `object`, or NULL. */
const json_t *round_parent(struct round *r, const json_t *object);

/* Another rollout of the namespace. `object` may be NULL. */
struct rollout round_peer(const struct round *r, const struct rollout_kind *kind,
                          const json_t *object);

/* Where to note what has been worked out from a cached object's spec, for later rounds. */
json_t *round_notes(struct round *r, const json_t *object);

/* The hash of `value`, which follows from that spec and from what `question` spells out. */
struct hash round_hash(struct round *r, const json_t *object, const char *question,
                       const json_t *value);

/* Whether round_hash() has that noted, and so needs no `value` if it is called next. */
bool round_has_hash(struct round *r, const json_t *object, const char *question);

/* Returns the answer to `request`, which may be a refusal. Otherwise it halts the round and returns
 * NULL, having asked or having reported that the server cannot answer. With a `note`, the answer
 * holds the reply. */
const struct answer *round_ask(struct round *r, struct k8s_request request, const json_t *note);

/* Likewise for a read or a dry run whose refusal the caller explains. It keeps the reply, if there
 * is one, and is asked again whenever `epoch` is new. */
const struct answer *round_probe(struct round *r, struct k8s_request request, const char *epoch);

/* For a write that depends on no intent, and whose outcome the round needs. It is sent as a
 * question is, and takes the reference to `body`. A name that is taken and an object that is gone
 * count as success, with their status. Otherwise it returns as round_probe() does. */
const struct answer *round_perform(struct round *r, enum k8s_verb verb,
                                   const struct k8s_resource *resource, const char *name,
                                   json_t *body);

/* Whether the cache has been brought up to date by a GET or a LIST in this pass, while `epoch` was
 * the same. If not, the round is halted. */
bool round_confirm(struct round *r, const struct k8s_resource *resource, const char *name,
                   const char *epoch);
bool round_confirm_all(struct round *r, const struct k8s_resource *resource, const char *selector,
                       const char *epoch);

/* Plans a write, taking the reference to `body`. Returns NULL if this pass has tried it already;
 * a failure is then reported. */
struct step *round_write(struct round *r, enum k8s_verb verb, const struct k8s_resource *resource,
                         const char *name, json_t *body);

/* Fails the rollout, unless it has failed already. The text becomes an Event too. */
void round_fail(struct round *r, const char *reason, const char *format, ...) PRINTF(3, 4);

/* Likewise with the server's words, which only status gets. */
void round_report_refusal(struct round *r, const char *what, const struct answer *answer);

enum severity {
    NORMAL,
    WARNING,
};

/* Events. The first is recorded if `step`, which may be NULL, succeeds. The second is recorded with
 * the status, so it must come with a change of status. Neither may quote a value from a spec. */
void step_announce(struct step *step, enum severity severity, const char *reason,
                   const char *format, ...) PRINTF(4, 5);
void round_announce(struct round *r, enum severity severity, const char *reason, const char *format,
                    ...) PRINTF(4, 5);

/* When `limit` has passed since `since`, not counting time in which Trimtab could not see. */
msec_t round_deadline(const struct round *r, msec_t since, msec_t limit);

/* Since when it has seen the namespace without a break. That is now while it does not. */
msec_t round_sees_since(const struct round *r);

/* Whether `deadline` has passed. If not, the rollout is woken when it does. */
bool round_overdue(struct round *r, msec_t deadline);
void round_wake_at(struct round *r, msec_t when);

/* These say what is awaited, unless something that matters as much already is. waits.c has each
 * wait's time limit, and what follows it.
 *
 * The first counts that limit from when status began to show the wait. The second is for a deadline
 * that the caller works out and acts on, or 0 while there is none. */
void round_wait(struct round *r, enum wait_id id, const char *format, ...) PRINTF(3, 4);
void round_wait_until(struct round *r, enum wait_id id, msec_t deadline, const char *format, ...)
    PRINTF(4, 5);

/* This one counts the limit from `since`. Once it has passed, it says nothing and returns false. */
bool round_await(struct round *r, enum wait_id id, msec_t since, const char *format, ...)
    PRINTF(4, 5);

/* Carries out what follows if the wait so far is past its limit. */
void round_enforce_wait(struct round *r);

/* Owns up to a loss, before the write and once for each `identity`. `lost` is a number of messages,
 * or UNCOUNTED. */
#define UNCOUNTED ((int64_t)-1)
void round_own_up(struct round *r, const char *identity, const char *message, int64_t lost);
