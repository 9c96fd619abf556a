/* The class of a change: what it could do to the messages in flight. */
#pragma once

#include "core/json.h"

enum change_class {
    CHANGE_NONE,
    CHANGE_DIRECT,      /* safe while running */
    CHANGE_RISKY,       /* new code or routes meet old messages */
    CHANGE_DESTRUCTIVE, /* deletes a buffer or strands state */
    CHANGE_REPLACE,     /* cannot be done in place; destructive too */
};

const char *change_class_name(enum change_class class);

/* CHANGE_NONE for NULL or an unknown name. */
enum change_class change_class_parse(const char *name);

/* Arrays of rules, as in rules.h. Borrowed. */
struct change_rules {
    const json_t *risky;
    const json_t *replace;
    const json_t *progressive; /* direct, but worth a trial where the strategy has them */
    bool built_in;             /* then an added partition is risky too, which no path can say */
};

/* Owns its members; release it with assessment_free(). */
struct assessment {
    enum change_class class;
    json_t *differences; /* as from diff_json(), each with its "class" and its "rule" */
    json_t *hazards;     /* [{"path", "class", "rule"}] that the specs' structure implies */
    const char
        *trial_rule; /* the first progressive rule that it touches, or NULL; the rules' own */
};

/* Finds the hazards in going from one spec to another, through assessment_add_hazard(). NULL
 * stands for a kind that has none. */
typedef void hazards_fn(const json_t *before, const json_t *after, const struct change_rules *rules,
                        struct assessment *assessment);
hazards_fn pipeline_hazards, isb_hazards;

/* The specs have no `lifecycle`. The result shares values with them. */
struct assessment assess_change(const json_t *before, const json_t *after, hazards_fn *hazards,
                                const struct change_rules *rules);
void assessment_free(struct assessment *assessment);

/* Takes the reference to `path`. */
void assessment_add_hazard(struct assessment *assessment, json_t *path, enum change_class class,
                           const char *format, ...) PRINTF(4, 5);

/* Why the change has its class, in a few words. Borrowed. */
const char *assessment_cause(const struct assessment *assessment);
