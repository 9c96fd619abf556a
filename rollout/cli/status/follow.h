/* This file keeps a view in step with the cluster, for --watch and --wait. */
#pragma once

#include "rollout/cli/status/view.h"

struct following {
    bool watches; /* it shows the view on every change */
    bool waits;   /* it ends once all are rolled out, or one never will be */
    msec_t timeout;
};

/* Runs until that end, or a signal. Returns the exit code. */
int follow(struct view *view, struct following how);
