/* This file tells which entries of `trimtab status` need a person, and sums them up. */
#pragma once

#include "core/json.h"

enum urgency {
    URGENCY_PROBLEM,
    URGENCY_BUSY,
    URGENCY_NONE,
    URGENCY_COUNT,
};

enum urgency triage_rollout(const json_t *entry);
enum urgency triage_policy(const json_t *entry);

/* A new array of the entries in which `triage` finds a problem. */
json_t *triage_problems(const json_t *entries, enum urgency (*triage)(const json_t *entry));

/* What a rollout's entry has to say first. Empty if all is well. The caller frees it. */
char *triage_headline(const json_t *entry);

/* Appends a line or two that count rollouts, which are in the order of their namespaces. */
void triage_put_summary(struct buf *out, const json_t *rollouts);
