/* What the four kinds of ConfigMap say. Each is optional, and one that is broken changes
 * nothing. */
#pragma once

#include "rollout/plan/config_global.h"

struct config {
    char *system_namespace;
    struct settings settings;
    json_t *built_in_rules; /* by the kinds' rules_key */
    json_t *rules;          /* by ConfigMap, then likewise */
    json_t *strategies;     /* by namespace, then by ConfigMap */
    json_t *definitions;    /* likewise, then by version */
};

void config_init(struct config *config, const char *system_namespace);
void config_free(struct config *config);

/* Take in a ConfigMap as it now stands, or NULL for one that is gone. On failure the values from
 * its last good version stay. */
int config_load_global(struct config *config, const json_t *config_map, struct error *err);
int config_load_labelled(struct config *config, const char *namespace, const char *name,
                         const json_t *config_map, struct error *err);

/* The rollout's own choice, else its namespace's, else the global one. */
enum strategy config_strategy(const struct config *config, const json_t *rollout);

/* Both are borrowed until the config next changes. The first is the text of a controller's objects,
 * or NULL. */
const json_t *config_definition(const struct config *config, const char *namespace,
                                const char *version);
struct change_rules config_rules(const struct config *config, const struct rollout_kind *kind);
