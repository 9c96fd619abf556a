/* This file sums a rollout up in one word, for its conditions and for the command line. */
#pragma once

#include "rollout/record/rollout.h"

enum rollout_state {
    STATE_HEALTHY,
    STATE_PAUSED, /* as declared */
    STATE_PROGRESSING,
    STATE_HELD_BY_POLICY, /* for a failure or a mistake that is not its own */
    STATE_BLOCKED,
    STATE_FAILED,
    STATE_DELETING,
};

/* What its status still says, though the caller knows that it is over. */
struct bygones {
    bool block, failed_trial;
};

/* For a status that speaks of the present spec. */
enum rollout_state rollout_state(const struct rollout *rollout, struct bygones bygones);

const char *rollout_state_name(enum rollout_state state);
