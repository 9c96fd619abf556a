/* This file judges a trial by an AnalysisRun, which the controller of Argo Rollouts carries out. */
#pragma once

#include "rollout/observe/family.h"
#include "rollout/trial/templates.h"

extern const struct k8s_resource argo_analysis_runs;

/* With neither, it is still awaited. One that ends in doubt has failed. */
struct analysis {
    bool passed;
    const char *failure; /* as a clause */
};

/* Whether the rollout asks for analysis. */
bool analysis_is_wanted(const struct round *r);

/* Whether the run that a trial of this name will need can be made. If not, the rollout fails or the
 * round is halted: what cannot be judged must not take pods from what runs. */
bool analysis_is_possible(struct round *r, const struct child *promoted, const char *trial);

/* Starts the run if need be, and records how it stands. Without analysis, the trial has passed. */
struct analysis analysis_follow(struct round *r, const struct family *family);
