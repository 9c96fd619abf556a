/* This file has the report of `trimtab plan`: one JSON value, which -o json prints as it is and the
 * other formats are drawn from. docs/cli.md describes it. */
#pragma once

#include "core/scan.h"
#include "rollout/api/kind.h"

/* New entries for its list "rollouts". `found` is from forecast(), and `buffers`, whose reference
 * is taken, from forecast_deletion(). */
json_t *report_entry(const struct rollout_kind *kind, const json_t *found, bool show_env);
json_t *report_unchanged(const struct rollout_kind *kind, struct span rollout);
json_t *report_deletion(const struct rollout_kind *kind, const json_t *rollout, json_t *buffers);

/* A new array for an entry's "riders". Either rollout may be NULL. */
json_t *report_riders(const json_t *stored, const json_t *applied);

/* A new array that has each of an entry's riders with this "change" as text. */
json_t *report_rider_titles(const json_t *entry, const char *change);

/* A new object of an entry's lists of names, by their headings. A list may be empty. */
json_t *report_lists(const json_t *entry);

/* What its buffers hold, as a sentence that the caller frees; NULL if they were not counted. */
char *report_backlog(const json_t *entry);

/* Takes the reference to `entries`. */
json_t *report_new(json_t *entries);

/* Appends a value of a change in short. */
void report_put_value(struct buf *out, const json_t *value);

/* An entry in a word or two: its class, or "new", "deleted", "policy only" or "unchanged". */
const char *report_word(const json_t *entry);

/* Appends "3 rollouts: 1 risky, 2 unchanged". */
void report_put_summary(struct buf *out, const json_t *report);

void report_put_text(struct buf *out, const json_t *report);
void report_put_markdown(struct buf *out, const json_t *report);
