/* This file says what keeps a change from starting under its policies, other than the lack of a
 * place. A rollout and a policy both ask, and so agree. Each function has the round woken when its
 * answer may change by itself. */
#pragma once

#include "rollout/round/round.h"

struct gate {
    const struct fleet *fleet; /* whose it is; NULL if all are open */
    enum wait_id wait;
    size_t wave;  /* that has to go first, or to soak */
    msec_t until; /* or 0 */
};

/* Those that hold all of a cohort alike: under one policy, and under all of them. */
struct gate gates_of_seat(struct round *r, const struct seat *seat);
struct gate gates_of_cohort(struct round *r, const struct cohort *cohort);

/* The one that holds a change for a while after `since`. */
struct gate gates_gather(struct round *r, const struct cohort *cohort, msec_t since);

/* Why it is shut, as a clause about its policy. */
const char *gate_describe(struct round *r, const struct gate *gate);

/* What the round's own namespace may be told of them. */
const char *fleet_title(struct round *r, const struct fleet *fleet);
const char *member_title(struct round *r, const struct fleet_member *member);

/* Whether it is known which namespaces the policy selects. This may halt the round. */
bool fleet_knows_namespaces(struct round *r, const struct fleet *fleet);
