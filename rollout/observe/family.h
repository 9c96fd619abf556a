/* A rollout's family is its children. This file finds them, and says which has which role. */
#pragma once

#include "rollout/observe/child.h"

struct family {
    struct child promoted;
    struct child trial;
    const json_t *others; /* an array of the rest: those that are retired, or being deleted */

    /* What has been found of the trial. */
    struct trial_findings {
        bool outdated;         /* it is not what the rollout now asks for */
        bool settled;          /* nothing is left to write to it */
        const char *failure;   /* for status */
        const char *leftovers; /* likewise: what has become of the messages that it took */
        bool strands;          /* they are not drained, and not being drained */
    } findings;

    enum {
        TURN_NEWS_NONE,
        TURN_NEWS_IN_LINE,    /* this round has kept its change in line, or let it start */
        TURN_NEWS_SUPERSEDED, /* another has come since the one that holds its place */
    } turn;

    bool retiring;           /* a replaced ISB is on its way out */
    bool moves_await_policy; /* and its pipelines take their turns in leaving it */
    const char *parked;      /* a retired Pipeline that waits undrained, and why; or NULL */
};

/* One with no children yet. */
struct family family_new(struct round *r);
family_fn family_find;

/* Runs the stages until one halts the round. */
void family_run(struct round *r, struct family *family, const struct stage *stages);

/* Brings a child's record up to date. family_find() has done so for the promoted one. */
child_fn family_record_child;

/* The promoted child of any rollout in the namespace, or NULL. Unless `others` is NULL, the rest
 * are appended to it, apart from a trial. */
const json_t *family_promoted(struct round *r, const struct rollout *rollout, json_t *others);

/* Its trial child, or NULL. */
const json_t *family_trial(struct round *r, const struct rollout *rollout);

/* An array of all of them that exist, with the promoted one and its trial last. */
const json_t *family_all(struct round *r, const struct family *family);

/* The rollout whose child this is, or NULL. */
const json_t *family_parent(struct round *r, const struct rollout_kind *kind, const json_t *object);

/* The name in the object's controller reference, if that is to a rollout of this kind; or NULL. */
const char *family_controller_name(const struct rollout_kind *kind, const json_t *object);

/* Whether a child of this name, which may be gone, is or was this rollout's. */
bool family_has_had(const struct round *r, const char *name);

/* Lists the child that has this record in `status.retired`, unless it is gone. */
void family_retire(struct round *r, const struct child_record *record, const char *reason);

/* Says that a child that is being deleted is awaited. Returns whether that is overdue. */
bool family_await_removal(struct round *r, const json_t *object);
