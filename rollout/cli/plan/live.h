/* This file has a forecast read a real cluster. */
#pragma once

#include "rollout/cli/plan/forecaster.h"
#include "rollout/cli/session.h"

/* The result borrows `session`. */
struct forecast_source live_source(struct session *session);
