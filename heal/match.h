/* A match says which patterns have fitted every step on the way to a value. A step costs a search
 * among the patterns, and not a look at each. Internal to heal/ignore.c. */
#pragma once

#include "core/json.h"

/* A stretch of the sorted patterns that agree in all steps so far, and have more. */
struct run {
    const json_t **begin, **end;
};

/* Borrows the patterns, and from the matches above it. */
struct match {
    const json_t **sorted; /* what its runs lie in, unless that is borrowed */
    struct run *runs;      /* NULL if no pattern leads further */
    size_t count, depth;
    bool whole;  /* a pattern ends here */
    bool choice; /* the value is one */
};

#define AUTO_MATCH CLEANUP(match_free)

void match_free(struct match *match);

/* Each returns a new match. */
struct match match_root(const json_t *patterns);
struct match match_member(const struct match *object, const char *key);
struct match match_item(const struct match *list, const json_t *item, size_t index);

/* Call it before stepping into the parts of `value`. Where those are many, it merges the runs,
 * so that each part takes one search. */
void match_prepare(struct match *match, const json_t *value);
