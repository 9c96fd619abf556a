/* Judging a trial by an AnalysisRun, which the controller of Argo Rollouts carries out. */
#pragma once

#include "rollout/round/round.h"

extern const struct k8s_resource argo_analysis_runs, argo_analysis_templates,
    argo_cluster_analysis_templates;

/* With neither, it is still awaited. One that ends in doubt has failed. */
struct analysis {
    bool passed;
    const char *failure; /* as a clause */
};

/* Whether the rollout asks for analysis. */
bool analysis_is_wanted(const struct planner *p);

/* Whether the run that a trial of this name will need can be made. If not, the rollout fails or the
 * round is halted: what cannot be judged must not take pods from what runs. */
bool analysis_is_possible(struct planner *p, const char *trial);

/* Starts the run if need be, and records how it stands. Without analysis, the trial has passed. */
struct analysis analysis_follow(struct planner *p);

/* The spec of the run: the rollout's templates merged, with their arguments filled in. NULL as
 * above. */
json_t *analysis_merge_templates(struct planner *p, const char *trial);
