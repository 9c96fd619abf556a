/* This file fills in templates such as {{.pipeline-name}}, with or without spaces inside the
 * braces. Any other text in braces stays as it was typed. */
#pragma once

#include "rollout/api/kind.h"

/* A new reference to `value` with the templates in its strings and keys filled in from `variables`,
 * an object of strings. What holds no template is shared, so the result must not be changed. */
json_t *render(const json_t *value, const json_t *variables);

/* A new object of the variables of a child, and a shorthand for rendering with them. */
json_t *render_variables(const struct rollout_kind *kind, const char *namespace, const char *name);
json_t *render_for_child(const json_t *value, const struct rollout_kind *kind,
                         const char *namespace, const char *name);
