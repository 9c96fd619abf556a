/* This file forecasts a whole commit: each object that it declares, the pipelines that follow their
 * ISB, and what it no longer declares. */
#pragma once

#include "rollout/cli/plan/forecaster.h"

struct comparison {
    struct forecaster *forecaster;

    /* Rollouts, policies and ConfigMaps by plural, then by "namespace/name"; as text, to save
     * memory. `old` is for a cluster that is made up. */
    const json_t *old, *new;

    /* The set of the namespaces in which a rollout is deleted unless it is among the new. */
    const json_t *pruned;

    /* Like `old`: those that never reached their child, so that what runs is not known. */
    const json_t *invalid;
};

/* Adds a valid object that has a namespace to `old` or `new`. Returns its text, borrowed. */
json_t *comparison_declare(json_t *objects, const char *plural, const json_t *object);

/* A new report: see report.h. */
json_t *comparison_report(const struct comparison *comparison, struct error *err);
