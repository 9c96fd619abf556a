/* This file says whom a change of the roster concerns. A place that comes free wakes only the
 * policy, and its grant only the rollout that gets it. All that are in line are woken only when
 * what they wait for has become something else. */
#pragma once

#include "rollout/cluster/cluster.h"

/* A member has joined or left it. Brings the prospects of its fleets up to date. */
void news_of_cohort(struct cluster *cluster, const struct cohort *cohort);

/* Likewise for all fleets, when rollouts have been enrolled anew. */
void news_of_all(struct cluster *cluster);

/* It has just come to stand where it does, or is about to leave. */
void news_for_next(const struct cluster *cluster, const struct fleet_member *member);

/* The fleet's grants are no longer `before`, which may be NULL. */
void news_of_grants(const struct cluster *cluster, const struct fleet *fleet, const json_t *before);

/* Wakes the cohort's policies, and nobody else. */
void news_for_policies(const struct cluster *cluster, const struct cohort *cohort);
