/* This file reads one of Trimtab's ConfigMaps, and says all that is wrong with it. */
#pragma once

#include "rollout/api/config_global.h"

/* Values of LABEL_CONFIG, beside CONFIG_DEFINITIONS. */
#define CONFIG_RULES "usde-config"
#define CONFIG_STRATEGY "namespace-level-config"

/* What it says. Each kind of ConfigMap leaves the others' members at their defaults, or NULL. */
struct config_content {
    struct settings settings;
    json_t *rules;       /* by the kinds' rules_key, then by list */
    json_t *strategy;    /* a string */
    json_t *definitions; /* by version */

    /* An entry about the YAML in one of the ConfigMap's keys has that "key", and its "line" and its
     * "path" are within that. Any other's path starts at the ConfigMap. */
    struct problems problems;
};

#define AUTO_CONFIG_CONTENT CLEANUP(config_content_free)

/* `config_map` may be NULL, or somebody else's. */
struct config_content config_read(const json_t *config_map);
void config_content_free(struct config_content *content);

/* Whether it has the global one's name, or the label of the others. */
bool config_map_is_ours(const json_t *config_map);

/* Appends an entry as "key: line N: path: message". */
void config_problem_format(const json_t *problem, struct buf *out);
