/* This file hands out the places of a policy that has `maxConcurrent`.
 *
 * A rollout in line has a ticket in its status, and starts once each such policy's status has a
 * grant that names it. A grant is written on the precondition that nobody else has made one, so no
 * place is given twice, whoever leads and however stale their caches are. Only the rollout ends a
 * grant, by what it stores or by going, so none is taken back under a write that may yet land, and
 * none outlasts its use.
 *
 * Grants are collected in one order, so no two rollouts each hold what the other lacks. That order
 * ends with the system namespace, so no tenant's policy leaves a shared place unused. */
#pragma once

#include "rollout/round/round.h"

/* How many may change at a time, or 0 for any number. */
size_t grants_limit(const struct fleet *fleet);

/* The policy whose grant this ticket needs next, or NULL if it has all. */
const struct fleet *grants_next_needed(const struct cohort *cohort, const char *key,
                                       const char *ticket);

/* Whether any policy has granted it. */
bool grants_any(const struct cohort *cohort, const char *key, const char *ticket);

/* Whether one that has granted it has since lowered its limit below what it has given out. */
bool grants_exceed_limit(const struct cohort *cohort, const char *key, const char *ticket);

/* What the policy's status is to have, or NULL for none. This may halt the round. */
const json_t *grants_follow(struct round *r, const struct fleet *fleet);
