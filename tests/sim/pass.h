/* One pass over one object, as the steps see it: a list of writes and a status in the making. */
#pragma once

#include "tests/sim/kinds.h"
#include "tests/sim/numaflow.h"

struct sim_write {
    enum sim_kind kind;
    struct k8s_request request;
    json_t *target, *body;
    const char *deploy_reason; /* if set, a failure turns Deployed False with this reason */
    struct sim_write *prev, *next;
};

struct sim_pass {
    struct sim *sim;
    const struct sim_options *options;
    const char *key;
    enum sim_kind kind;
    msec_t now;
    json_t *object;            /* NULL if it is gone; its conditions have lost their times */
    json_t *status;            /* starts as a copy of the object's */
    json_t *undeployed_status; /* what a failure to deploy falls back to */
    struct sim_write *writes;
    msec_t wake_at;
    bool failed; /* try again with back-off */
};

/* Takes over `object`. */
struct sim_pass *sim_pass_new(struct sim *sim, const char *key, enum sim_kind kind, json_t *object,
                              msec_t now);

/* Asks for another pass no later than `when`. */
void sim_look_again(struct sim_pass *pass, msec_t when);

/* Whether `when` has come. If not, asks for a pass then. */
bool sim_has_come(struct sim_pass *pass, msec_t when);

/* Appends a write about `target`, taking the reference to `body`. The pass owns the result.
 * Creating what exists is no failure, nor is changing what is gone. */
struct sim_write *sim_write(struct sim_pass *pass, enum k8s_verb verb, enum sim_kind kind,
                            json_t *target, json_t *body);

/* Adds or removes a finalizer on the pass's object, if need be. */
void sim_write_finalizer(struct sim_pass *pass, const char *finalizer, bool present);
