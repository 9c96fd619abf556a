/* A place is a value in a spec, and the way to it. Internal to validation.
 *
 * Places live on the stack and borrow everything. A path is built only for a problem, so looking
 * at a valid spec allocates nothing. Stepping into what is absent gives another absent place. */
#pragma once

#include "rollout/numaflow/validate/problems.h"

struct place {
    const json_t *value;        /* NULL if absent or null */
    const struct place *parent; /* NULL at the spec, where `problems->path` stands */
    const char *key;            /* NULL for an item of a list */
    size_t index;
    struct problems *problems;
};

/* Each points to a place that lasts until the end of the enclosing block. */
#define MEMBER(object, key) ((const struct place[]){place_member(object, key)})
#define ITEM(list, index) ((const struct place[]){place_item(list, index)})

struct place place_member(const struct place *object, const char *key);
struct place place_item(const struct place *list, size_t index);

/* The number of items in a list; 0 for anything else. */
size_t place_count(const struct place *list);

/* Whether `object` has a member `key` that is not null. */
bool place_has(const struct place *object, const char *key);

/* How many of the other arguments `object` has. */
#define place_has_of(object, ...) place_has_of_list(object, JSON_PATH(__VA_ARGS__))
size_t place_has_of_list(const struct place *object, const char *const *keys);

/* A string, or NULL. One that holds a NUL gives NULL too, lest it pass for its first part. */
const char *place_text(const struct place *place);

/* Whether the place holds no string, or an empty one. */
bool place_is_blank(const struct place *place);

/* The nanoseconds in a duration, or `fallback` if there is none. */
int64_t place_duration(const struct place *place, int64_t fallback);

/* Adds an entry to one of the lists of problems, and returns it; or NULL if the list is full, or
 * the place has a graver problem. */
json_t *place_record(const struct place *place, json_t *list, const char *message);

/* Shorthands for that. The first returns false, so that `return refuse(...)` reads as the failure.
 */
bool refuse(const struct place *place, const char *format, ...) PRINTF(2, 3);
void note_slip(const struct place *place, const char *format, ...) PRINTF(2, 3);

/* Refuses a blank string, asking for `what`. Returns whether it was not blank. */
bool require_text(const struct place *place, const char *what);
