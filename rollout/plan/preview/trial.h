/* This file adds to a preview the steps of a trial, be it a new one or one that stands. */
#pragma once

#include "rollout/observe/family.h"

void preview_trial(struct round *r, const struct child *child);

/* Returns whether the trial that stands is one of this very spec. */
bool preview_standing_trial(struct round *r, struct family *family, bool called_for);

/* Whether a new trial would not be assessed until the user lets the rollout run. */
bool preview_trial_awaits_user(const struct round *r, const struct child *child);
