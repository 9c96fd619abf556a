/* This file finds the class of a change: what it could do to the messages in flight. */
#pragma once

#include "rollout/numaflow/change/class.h"

/* Arrays of rules, as in rules.h. Borrowed. */
struct change_rules {
    const json_t *risky;
    const json_t *replace;
    const json_t *progressive; /* direct, but worth a trial where the strategy has them */
    bool built_in;             /* `risky` is, so the risky hazards count too */
};

/* Owns its members; release it with assessment_free(). */
struct assessment {
    enum change_class class;
    json_t *differences;    /* as from diff_json(), each with its "class" and its "rule" */
    json_t *hazards;        /* [{"path", "class", "rule"}] that the specs' structure implies */
    const char *trial_rule; /* the first progressive rule that it touches; the rules' own */
    char *loses_windows;    /* a reduce vertex whose open windows go, though it is made in place */
    bool restarts_source;   /* one whose last batch would then come too late for a reduce */
};

struct transition {
    const json_t *before, *after;                 /* as from spec_meaning() */
    const json_t *written_before, *written_after; /* the specs themselves */
    const struct change_rules *rules;
    struct assessment *assessment;
};

/* Finds the hazards in going from one spec to another: see hazards.h. NULL stands for a kind that
 * has none. */
typedef void hazards_fn(const struct transition *change);

/* The specs have no `lifecycle`, and are compared by their meaning. The result shares values with
 * them. */
struct assessment assess_change(const json_t *before, const json_t *after, hazards_fn *hazards,
                                const struct change_rules *rules);
void assessment_free(struct assessment *assessment);

/* Takes the reference to `path`. */
void assessment_add_hazard(struct assessment *assessment, json_t *path, enum change_class class,
                           const char *format, ...) PRINTF(4, 5);

/* Why the change has its class, in a few words. Borrowed. */
const char *assessment_cause(const struct assessment *assessment);
