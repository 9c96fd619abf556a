/* This file finds values in JSON text without parsing it.
 *
 * A tree takes ten times the memory of its text, and jansson refuses some text that an API server
 * serves. So lists are split, and objects indexed and trimmed, here. Nothing is allocated and
 * nothing recurses. Malformed text is never read past its end, but is not diagnosed either. */
#pragma once

#include "core/buf.h"

#include <stdbool.h>

/* A stretch of someone else's text. `start` is NULL when there is none. */
struct span {
    const char *start;
    size_t length;
};

struct span span_of(const char *text);
struct span span_of_buf(const struct buf *buf);

/* Whether `span` is the JSON string `text`, which must need no escapes. */
bool span_is_string(struct span span, const char *text);

/* Whether both are absent, or have the same text. */
bool span_equals(struct span a, struct span b);

/* The length of the value at the start of `text`, or 0 if it does not end there. */
size_t scan_value(struct span text);

/* About how many values `text` holds, at any depth. */
size_t scan_count_values(struct span text);

/* Step through an object or an array. Start with `*rest` as the whole of it. Keys keep their
 * quotes. */
bool scan_member(struct span *rest, struct span *key, struct span *value);
bool scan_item(struct span *rest, struct span *item);

/* The value at a path of keys. */
#define scan_at(object, ...) scan_path(object, (const char *const[]){__VA_ARGS__, NULL})
struct span scan_path(struct span object, const char *const *path);

/* Copies a string's contents, escapes as they stand, into `out`. Gives "" for any other value and
 * for one that does not fit. Returns `out`. */
char *scan_string(struct span value, char *out, size_t size);

/* Removes the member or item `part`, and its comma, from the text in `buf` that it points into. */
void scan_cut(struct buf *buf, struct span part);

/* Removes the member at `path`, if there is one. */
void scan_cut_path(struct buf *buf, const char *const *path);

/* Likewise for a member of `object`, which lies in `buf`. */
void scan_cut_member(struct buf *buf, struct span object, const char *key);
