/* This file has paths into a spec, as users read and write them: `vertices[cat].scale.max`.
 *
 * A path is a JSON array of steps. A string is an object's key. For a list's item, an integer is
 * its position, and ["cat"] is the item of that name; in a pattern, ["*"] is every item. */
#pragma once

#include "core/json.h"

/* Walking a value: add a step on the way down and take it off on the way up. */
void path_push_key(json_t *path, const char *key);
void path_push_index(json_t *path, size_t index);
void path_push_name(json_t *path, const char *name);
void path_pop(json_t *path);

/* The name in a step such as ["cat"], or NULL for the other kinds. */
const char *path_step_name(const json_t *step);

/* The value that the steps of `path` from `first` on lead to, be it a JSON null; or NULL. */
const json_t *path_find(const json_t *value, const json_t *path, size_t first);

/* Appends the path as text. A key that is not a plain word is quoted: `labels["a.b/c"]`. */
void path_format(const json_t *path, struct buf *out);

/* The reverse, as a new value. An item whose name is a number, starts with a quote or holds a
 * bracket can be reached by its position only. */
json_t *path_parse(const char *text, struct error *err);
