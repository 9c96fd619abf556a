/* This file has the moves between the steps of an upgrade that all kinds share. `child` is the
 * promoted one. */
#pragma once

#include "rollout/observe/child.h"

/* Does nothing if the upgrade is at that step already. */
void upgrade_enter(struct round *r, enum upgrade_step step);
void upgrade_end(struct round *r);

/* Whether this very change has begun, on the same terms, and is yet to be written. */
bool upgrade_is_under_way(struct round *r, const struct child *child);

/* Starts afresh at Pausing, unless that is so. Returns whether it did. */
bool upgrade_begin(struct round *r, const struct child *child);

/* Whether the child is still the one that this upgrade set out to change. */
bool upgrade_wrote_nothing(struct round *r, const struct child *child,
                           const struct upgrade_record *upgrade);

/* "a change of class ... (its cause)", or the deletion. */
const char *upgrade_title(struct round *r, const struct child *child);

/* Why a drain has failed, for a change that may not go on without one. */
struct hold {
    const char *cause;
    bool may_retry;
    const char *broken, *cost; /* as in `struct upgrade_record` */
};

/* Goes to Retrying, or to Blocked if no attempt is left or none would help. */
void upgrade_hold(struct round *r, const struct child *child, const struct hold *hold);

/* The cost of consenting to the change, with so many messages at stake, which may be UNCOUNTED. */
const char *upgrade_cost(struct round *r, const struct child *child, int64_t messages);

/* No drain saves those, so this goes to Blocked at once. */
void upgrade_hold_for_windows(struct round *r, const struct child *child, const char *cause);
void upgrade_retry(struct round *r);
void upgrade_report_block(struct round *r, const struct child *child);

/* Owns up, before the write, to going on without a drain. `lost` is as for round_own_up(). */
void upgrade_own_up(struct round *r, const struct child *child, const char *what, int64_t lost);

/* Says that Numaflow is awaited to deploy the child, as `message` has it. Once that has taken too
 * long it returns false, and the child's health is failed until it recovers. */
bool upgrade_await_deployment(struct round *r, const struct child *child, const char *message);

/* Lets the user ask for a blocked upgrade or a failed trial to be tried afresh, once for each new
 * value of the annotation. */
child_fn upgrade_follow_retry;

/* The value of that annotation as status would store it, or NULL. */
const char *upgrade_retry_asked(struct round *r);
