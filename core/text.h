/* This file answers small questions about strings. Every function here accepts NULL for an absent
 * string. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Two absent strings are equal; an absent one and an empty one are not. */
bool streq(const char *a, const char *b);
bool str_empty(const char *text);
bool str_starts(const char *text, const char *prefix);
bool str_ends(const char *text, const char *suffix);

/* `text`, or `fallback` if it is absent or empty. */
const char *str_or(const char *text, const char *fallback);

/* Whether `text` is one of the other arguments. */
#define str_in(text, ...) str_in_list(text, (const char *const[]){__VA_ARGS__, NULL})
bool str_in_list(const char *text, const char *const *list);

/* Whether `item` is among those in `list`, which has commas between them. */
bool str_list_has(const char *list, const char *item);

/* Parses the whole of `text` as an unsigned decimal that fits in 63 bits. */
bool str_to_natural(const char *text, int64_t *ret);

/* Makes one line of `text`, in place: each run of line ends becomes a space, or goes at the end. */
void str_join_lines(char *text);

/* The number of bytes in the UTF-8 character at `text`, or 0 if there is no valid one. */
size_t utf8_length(const char *text, size_t available);

/* The code point of a valid character of that length. */
uint32_t utf8_code(const char *text, size_t length);
