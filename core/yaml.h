/* This file turns YAML into JSON, read as kubectl reads it: YAML 1.1 scalars (`yes`, `010`, `1e3`),
 * anchors and merge keys, keys turned into strings, and UTF-8 or UTF-16 with or without a byte
 * order mark.
 *
 * Errors start with "line N: " and never quote a value. */
#pragma once

#include "core/json.h"
#include "core/scan.h"

/* Aliases may add this many values to a text, over all of its documents. */
enum {
    YAML_ALIAS_LIMIT = 1000000
};

/* yaml_parse_one() reads settings, which anybody may write into a ConfigMap, and takes no more
 * values than this. A mebibyte of `{},` would fill 200 MB. */
enum {
    YAML_VALUE_LIMIT = 250000
};

/* The same for each document of yaml_parse(), which may be a List of thousands of objects. */
enum {
    YAML_DOCUMENT_VALUES = 2000000
};

/* A small text is a few options in a string of a spec, which the planner reads again and again. Its
 * aliases may add as many values again. */
enum {
    YAML_SMALL_BYTES = 16384,
    YAML_SMALL_VALUES = 2000
};

/* Takes one document that is not empty. `lines` is for yaml_line(). Both are borrowed. Returns a
 * negative number to stop. */
typedef int yaml_document_fn(void *context, json_t *value, json_t *lines, struct error *err);

int yaml_parse(struct span text, yaml_document_fn *visit, void *context, struct error *err);

/* The first document as a new value; JSON null if there is none. If `ret_lines` is not NULL, the
 * caller owns that too. */
json_t *yaml_parse_one(struct span text, json_t **ret_lines, struct error *err);

/* Likewise for a small text. Any other is an error. */
json_t *yaml_parse_small(struct span text, struct error *err);

/* Whether a text is small, be it YAML or not. */
bool yaml_is_small(struct span text);

/* The line, from 1, of the value at `path`, or of its nearest ancestor that exists. `path` is an
 * array of keys and indexes. */
int yaml_line(const json_t *lines, const json_t *path);

/* The lines of that value alone; and those of its members or items, in a value of its shape. */
const json_t *yaml_lines_at(const json_t *lines, const json_t *path);
json_t *yaml_lines_within(const json_t *lines);

/* The keys that a mapping has more than once, with the line of the one that is dropped; or NULL. */
json_t *yaml_repeated_keys(const json_t *lines);

/* Takes an error's message apart. Returns its line, or 0. */
int yaml_error_line(const char *message, const char **ret_cause);
