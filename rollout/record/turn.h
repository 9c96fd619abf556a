/* This record holds how a rollout's latest change stands under the policies that select it. All
 * that a policy counts follows from these records: see cluster/fleet/roster.h. */
#pragma once

#include "rollout/record/fields.h"

enum turn_state {
    TURN_NONE,
    TURN_WAITING,
    TURN_ASIDE, /* it has left the line, as it could not use a place now */
    TURN_CHANGING,
    TURN_FAILED,
    TURN_UNPROVEN, /* the change is over, but the user keeps the child from showing how it does */
    TURN_DONE,
    TURN_MENDED,   /* done, after it had failed */
    TURN_UNSTEADY, /* done since `since`, but the child has become unready in its soak */
};

struct turn_record {
    const json_t *source;
    enum turn_state state;
    msec_t since;       /* when it came to that state, which in line is its position */
    msec_t arrived;     /* when the change did */
    const char *hash;   /* of the spec */
    const char *change; /* a hash of what is above direct in it */
    const char *ticket; /* the request for places, which a policy's grant names */
    const char *policy; /* the one that it waits for */
    int64_t stopped;    /* how many vertices were scaled to zero when it started */

    /* In line */
    bool is_ailing;    /* the child has not been healthy since the change arrived */
    bool on_probation; /* the change before this one still was then */
};

extern const struct field turn_fields[];
