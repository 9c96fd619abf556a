/* This file parses JSON from an API server, which stores three things that jansson refuses: an
 * integer beyond 64 bits, a NUL in a key, and very deep nesting. */
#pragma once

#include "core/json.h"
#include "core/scan.h"

/* The deepest nesting in a YAML document, and in what is left of JSON that had to be repaired.
 * Sound JSON may go to jansson's limit of 2,048. */
enum {
    JSON_DEPTH_LIMIT = 100
};

/* Returns a new value, or NULL if `text` is not JSON. If jansson refuses well-formed text, the
 * result is the nearest thing that it can hold, and `flaw` says what was altered, and where.
 * Otherwise the message of `flaw`, which may be NULL, is empty. */
json_t *json_parse(struct span text, struct error *flaw);
