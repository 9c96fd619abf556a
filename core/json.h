/* This file has paths into jansson values, and the few operations on them that jansson lacks.
 *
 * A path is the trailing arguments, one key each: json_str_at(pod, "metadata", "name"). Reading
 * never fails: a missing step, a step of the wrong type and a JSON null all give "absent". What
 * is read is borrowed from the root. */
#pragma once

#include "core/buf.h"

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

/* Drops the variable's reference when it goes out of scope, unless TAKE() has moved it out. */
#define AUTO_JSON CLEANUP(json_decrefp)

#define JSON_PATH(...) ((const char *const[]){__VA_ARGS__, NULL})

#define json_at(root, ...) json_at_path(root, JSON_PATH(__VA_ARGS__))
#define json_str_at(root, ...) json_string_value(json_at(root, __VA_ARGS__))
#define json_int_at(root, ...) json_int_or(json_at(root, __VA_ARGS__), 0)
#define json_true_at(root, ...) json_boolean_is_true(json_at(root, __VA_ARGS__))

/* Stores `value`, taking its reference and making objects along the way. NULL removes the key. */
#define json_put_at(root, value, ...) json_put_path(root, value, JSON_PATH(__VA_ARGS__))
#define json_remove_at(root, ...) json_put_at(root, NULL, __VA_ARGS__)

/* Declares `item` and runs it over an array. Anything else counts as empty. */
#define JSON_EACH(item, array)                                                                     \
    for (size_t item##_index = 0, item##_go = 1; item##_go; item##_go = 0)                         \
        for (json_t * (item); ((item) = json_array_get(array, item##_index)); item##_index++)

/* Declares `key` and `value` and runs them over an object. Anything else counts as empty. */
#define JSON_EACH_MEMBER(key, value, object)                                                       \
    for (const char *(key) = NULL, *key##_go = ""; key##_go; key##_go = NULL)                      \
        for (json_t * (value) = NULL, *key##_of = (json_t *)(object); key##_of; key##_of = NULL)   \
            json_object_foreach (key##_of, key, value)

/* Has jansson take its memory from the pool, so the text of json_dumps() must not go to free().
 * Call it first in main(). */
void json_init(void);

json_t *json_at_path(const json_t *root, const char *const *path);
void json_put_path(json_t *root, json_t *value, const char *const *path);
bool json_boolean_is_true(const json_t *value);

/* Has the array `arena` take the reference to `value`, which may be NULL. Returns `value`. */
json_t *json_keep(json_t *arena, json_t *value);

/* Whether both are absent, or equal. */
bool json_same(const json_t *a, const json_t *b);

/* The value of a whole number, whether it was written 3 or 3.0. */
bool json_as_int(const json_t *value, int64_t *ret);
int64_t json_int_or(const json_t *value, int64_t fallback);

/* The first item of `array` whose member `key` is the string `value`. */
json_t *json_find(const json_t *array, const char *key, const char *value);
bool json_has_string(const json_t *array, const char *value);

/* A new object of what json_find() would find for each value, for a loop that needs many. */
json_t *json_index(const json_t *array, const char *key);

/* Replaces a member or an item with a copy of its top level, which can then be changed without
 * harm to whoever shares the original. Returns that copy, borrowed; NULL if it is absent. */
json_t *json_unshare(json_t *object, const char *key);
json_t *json_unshare_item(json_t *array, size_t index);

/* Sorts an array of strings by their bytes. */
void json_sort_strings(json_t *array);

/* A new array of an object's members, in the order of their keys. */
json_t *json_sorted_values(const json_t *object);

/* A new string for people to read, made printable and cut to a length that fits a status. */
json_t *json_message(const char *format, ...) PRINTF(1, 2);

/* "an object", "a list", "a string" and so on, for messages. */
const char *json_type_name(const json_t *value);

/* Appends the compact text of `value`; the second with further flags of jansson's. */
void json_write(struct buf *out, const json_t *value);
void json_write_as(struct buf *out, const json_t *value, size_t flags);

/* A new string of that text, with sorted keys so that equal values give equal strings. */
json_t *json_as_text(const json_t *value);

/* Applies an RFC 7386 merge patch to the object `target`, in place. */
void json_merge_patch(json_t *target, const json_t *patch);

/* Makes the merge patch `patch` do what `more` does as well. */
void json_combine_patches(json_t *patch, const json_t *more);

/* A new merge patch that turns the object `from` into the object `to`. */
json_t *json_merge_diff(const json_t *from, const json_t *to);
