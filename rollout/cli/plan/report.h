/* This file has the report of `trimtab plan`: one JSON value, which -o json prints as it is and the
 * other formats are drawn from. docs/plan.md describes it. */
#pragma once

#include "core/scan.h"
#include "rollout/api/kind.h"

/* New entries for its list "rollouts". `found` is from forecast() or forecast_deletion(). */
json_t *report_entry(const struct rollout_kind *kind, const json_t *found, bool show_env);
json_t *report_unchanged(const struct rollout_kind *kind, struct span rollout);
json_t *report_deletion(const struct rollout_kind *kind, const json_t *found);

/* A new array for an entry's "riders". Either rollout may be NULL. */
json_t *report_riders(const json_t *stored, const json_t *applied);

/* A new array that has each of an entry's riders with this "change" as text. */
json_t *report_rider_titles(const json_t *entry, const char *change);

/* A new report, which shares the arrays. */
json_t *report_new(json_t *entries, json_t *config_maps, json_t *consents, json_t *policies);

/* Its class, or destructive if that is lower and it has a consent. */
enum change_class report_gravity(const json_t *report);

void report_put_text(struct buf *out, const json_t *report);
void report_put_markdown(struct buf *out, const json_t *report);

/* To standard output, in the format that -o names. */
void report_print(const json_t *report);
