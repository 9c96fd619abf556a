/* This record holds a child that is on its way out, as an entry of `status.retired`. */
#pragma once

#include "rollout/record/status.h"

/* Of a Pipeline: see retire/pipeline.c. */
enum retirement_step {
    RETIREMENT_NEW,      /* it runs on, while its successor starts */
    RETIREMENT_DRAINING, /* it has pods behind its stopped sources */
    RETIREMENT_PARKED,   /* it has none, and waits for a promoted Pipeline that it has not tried */
    RETIREMENT_KEPT,     /* it is the user's again. Its label says so, and status does not. */
};

struct retirement {
    const json_t *source; /* NULL if it has no entry */
    const char *reason;
    msec_t since;
    msec_t held_since; /* while it may not be drained, and its time does not run */
    enum retirement_step step;
    const char *with;  /* the promoted Pipeline on whose spec it is drained */
    const char *tried; /* a list of those on whose specs that has failed */
    const char *cause; /* why it is parked */
    bool discarded;    /* its loss has been owned up to */
    struct child_status child;
};

struct retirement retirement_read(const struct status *status, const char *name);

/* Puts it into `status`. The array `arena` owns what is new. */
void retirement_write(struct status *status, const char *name, const struct retirement *retirement,
                      json_t *arena);
