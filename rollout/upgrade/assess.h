/* This file finds the class of a child's change, with the help of dry runs. */
#pragma once

#include "rollout/child/wanted.h"

struct comparison {
    struct wanted wanted;  /* of the child in its present place */
    struct hash live_hash; /* of what is compared with that */
    struct change_rules rules;
    hazards_fn *hazards; /* from hazards_of(), once there is a change to assess */
    const char *unread;  /* a ConfigMap that would govern the change and cannot be read, or NULL */
};

struct assessed {
    bool known; /* if not, the server has yet to answer, or has refused */
    struct change_record record;
    const json_t *differences; /* unless it was found in status */
};

/* Whether it is to be on another ISB or instance, which takes a replacement. */
bool child_moves(const struct child *child);

/* What finds the hazards of changing it. An ISB's depend on what runs on it. */
hazards_fn *hazards_of(struct round *r, const struct child *child);

/* The result is kept in status, so that a change that waits costs no requests. */
struct assessed assess_pending_change(struct round *r, const struct child *child,
                                      const struct comparison *comparison);
