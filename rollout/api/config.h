/* The config is what the four kinds of ConfigMap say. Each is optional. One that is broken keeps
 * its last good values; if it has none it is *unread*, and defaults must not decide in its place.
 */
#pragma once

#include "rollout/api/config_global.h"

struct config {
    char *system_namespace;
    struct settings settings;
    json_t *built_in_rules; /* by the kinds' rules_key */
    json_t *rules;          /* by ConfigMap, then likewise */
    json_t *strategies;     /* by namespace, then by ConfigMap */
    json_t *definitions;    /* likewise, then by version */
    bool has_global;        /* `settings` are from a ConfigMap */
    json_t *global_problem; /* why that is unread, or NULL */
    json_t *unread;         /* by label, namespace and name: {"problem", "keys": its data's} */
};

void config_init(struct config *config, const char *system_namespace);
void config_free(struct config *config);

/* Take in a ConfigMap as it now stands, or NULL for one that is gone. On failure the values from
 * its last good version stay. One with a key that means nothing, or a malformed list of kinds, is
 * taken without that, as it is then safe; `err` then says which. */
enum {
    CONFIG_HAS_STRAY_KEY = 1
};
int config_load_global(struct config *config, const json_t *config_map, struct error *err);
int config_load_labelled(struct config *config, const char *namespace, const char *name,
                         const json_t *config_map, struct error *err);

/* Whether a ConfigMap that was refused has no last good values either. */
bool config_is_unread(const struct config *config, const json_t *config_map);

/* Whether it is one of those that count in Trimtab's own namespace alone. */
bool config_map_is_cluster_wide(const json_t *config_map);

/* These name an unread ConfigMap and its fault, or return NULL: the global one; one that would
 * choose the rollout's strategy; and any that would govern its changes. Borrowed until the config
 * next changes. */
const char *config_global_problem(const struct config *config);
const char *config_strategy_problem(const struct config *config, const json_t *rollout);
const char *config_problem(const struct config *config, const struct rollout_kind *kind,
                           const json_t *rollout);

/* The rollout's own choice, else its namespace's, else the global one. While that is unread, it is
 * the one that loses nothing. */
enum strategy config_strategy(const struct config *config, const json_t *rollout);

/* Both are borrowed until the config next changes. The first is the text of a controller's objects,
 * or NULL. */
const json_t *config_definition(const struct config *config, const char *namespace,
                                const char *version);
struct change_rules config_rules(const struct config *config, const struct rollout_kind *kind);
