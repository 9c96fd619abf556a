/* This record holds an upgrade by pause-and-drain. docs/upgrades.md has the diagram of its steps.
 */
#pragma once

#include "rollout/record/fields.h"

enum upgrade_step {
    UPGRADE_NONE,
    UPGRADE_PAUSING,
    UPGRADE_RETRYING, /* running on the old spec, between two attempts */
    UPGRADE_BLOCKED,
    UPGRADE_DEPLOYING,
    UPGRADE_PAUSED_FOR_ISB,
    UPGRADE_PAUSED_FOR_CONTROLLER,
    UPGRADE_RESUMING,
    UPGRADE_MOVING, /* an ISB's pipelines are moving to its replacement */
};

enum {
    UPGRADE_ATTEMPTS = 3,
    UPGRADE_SIZING = INT32_MAX, /* the threshold while no estimate is known */
};

struct upgrade_record {
    const json_t *source;
    enum upgrade_step step;
    msec_t since; /* when it came to that step */
    int64_t attempt;
    int64_t drain_seconds;  /* the limit that it began with; a longer one has it tried afresh */
    const char *terms;      /* a hash of what the user can change to have it tried afresh */
    const char *from;       /* a hash of the child that it set out to change */
    const char *cause;      /* of the last hold */
    const char *paused_for; /* the requests that a pipeline has answered */
    const char *broken;     /* the vertex whose pods have caused that, or NULL */
    const char *cost;       /* of consenting then, as in "the 7 messages ..."; or NULL */
    const char *given_up;   /* why only what the change destroys is still awaited, or NULL */
    bool loses_windows;

    /* Of a platform's. */
    const char *request; /* the identity of its standing request for pauses */
    const char *writing; /* the version of the child that a write in flight may name */
    bool spares_pods;
    int64_t threshold; /* a pipeline that drains in fewer seconds runs on: see observe/standby.h */
    msec_t called_at;  /* when that was last lowered */
    struct blocker_record {
        const json_t *source;
        const char *name,
            *digest; /* of the PipelineRollout, or plain Pipeline, that holds it back */
    } blocker;
};

extern const struct field upgrade_fields[];

/* From 1 to UPGRADE_ATTEMPTS. */
int64_t upgrade_attempt(const struct upgrade_record *upgrade);

/* Whether the change is yet to be written: Pausing, Retrying or Blocked. */
bool upgrade_is_approaching(const struct upgrade_record *upgrade);
