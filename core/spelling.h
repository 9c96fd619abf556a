/* This file tells what somebody meant to type. */
#pragma once

#include "core/scan.h"

/* How far `typed` is from `known`, or SPELLING_UNRELATED if it is no near miss of it. Case and
 * separators cost nothing; a plural, a lost last word and a typo cost one each. */
enum {
    SPELLING_UNRELATED = 100
};
size_t spelling_distance(const char *typed, const char *known);

/* The nearest miss among `known`, which ends with NULL; or NULL. */
const char *spelling_guess(const char *typed, const char *const *known);

/* A character that looks like a space or like nothing, and is neither. */
struct invisible {
    const char *at;   /* NULL if there is none */
    const char *name; /* "a no-break space" */
    unsigned code;
};

/* The first in `text`. */
struct invisible spelling_find_invisible(struct span text);
