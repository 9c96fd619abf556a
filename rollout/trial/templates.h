/* This file merges a rollout's AnalysisTemplates into the spec of one run, by the rules of Argo
 * Rollouts. */
#pragma once

#include "rollout/round/round.h"

#define ARGO_API "argoproj.io/v1alpha1"

extern const struct k8s_resource argo_analysis_templates, argo_cluster_analysis_templates;

/* The spec, with its arguments filled in for children of these names. If it is NULL, the rollout
 * has failed or the round is halted. */
json_t *templates_merge(struct round *r, const char *promoted, const char *trial);
