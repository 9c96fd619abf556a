/* This file finds the upgrades that ask a Pipeline to pause: its ISB's, and its controller's. */
#pragma once

#include "rollout/observe/child.h"

/* Follows isb_link_find(). */
child_fn pause_request_find;
