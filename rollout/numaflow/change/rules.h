/* Rules are lists of paths whose change matters, in the form of Numaplane's usde-config.
 *
 * A rule is {"keys": [...], "subfields": bool, "text": "..."}. Its keys start below `spec` and pass
 * through lists. Without `subfields`, an object counts only by appearing or vanishing. */
#pragma once

#include "core/json.h"

/* Appends a rule for a dotted path to the array `rules`. */
void rules_add(json_t *rules, const char *path, bool subfields);

/* The text of the first rule that an entry of diff_json() touches, or NULL. */
const char *rules_match(const json_t *rules, const json_t *difference);

/* A new array of all that the rules see in a spec. */
json_t *rules_extract(const json_t *rules, const json_t *spec);

/* New arrays of the built-in rules for risky changes. */
json_t *rules_risky_for_pipelines(void);
json_t *rules_risky_for_isbs(void);
json_t *rules_risky_for_mono_vertices(void);
json_t *rules_risky_for_controllers(void);
