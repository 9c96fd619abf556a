/* This file has what the two reports for people have in common: the summary that they open with,
 * and the rollouts in groups of equal changes. */
#pragma once

#include "core/json.h"

/* Appends "3 rollouts: 1 risky, 2 unchanged". */
void digest_put_counts(struct buf *out, const json_t *report);

/* A new object of the lists of names that a reviewer most needs, by their headings. None is empty.
 */
json_t *digest_effects(const json_t *report);

/* A new array of the entries that change, the gravest first. One stands for all that change alike:
 * it has their "members" as "namespace/name", the lists of them all, and the steps of the first. */
json_t *digest_groups(const json_t *report);

/* An entry in a word or two: its class, or "new", "deleted", "policy only" or "unchanged". */
const char *digest_word(const json_t *entry);

/* A new object of an entry's lists of names, by their headings. A list may be empty. */
json_t *digest_lists(const json_t *entry);

/* What its buffers hold, as a sentence that the caller frees; NULL if they were not counted. */
char *digest_backlog(const json_t *entry);

/* Appends a value of a change in short. */
void digest_put_value(struct buf *out, const json_t *value);
