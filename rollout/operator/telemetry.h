/* This file has the metrics about the operator's own work. docs/operations.md lists them. */
#pragma once

#include "rollout/plan/pass.h"

struct telemetry;

struct telemetry *telemetry_new(void);
void telemetry_free(struct telemetry *telemetry);

/* `key` is a rollout's key in the queue, and times are from clock_steady(). */
void telemetry_note_edit(struct telemetry *telemetry, const char *key, msec_t now);
void telemetry_count_event(struct telemetry *telemetry, const char *key, const struct pass *pass,
                           const char *reason, msec_t now);
void telemetry_count_pass(struct telemetry *telemetry, const char *key, const struct pass *pass,
                          msec_t began, msec_t now);

/* What is read at the time of a scrape. */
struct readings {
    bool leads;
    size_t pipeline_backlog;
    uint64_t requests;
};

void telemetry_write(struct telemetry *telemetry, struct readings readings, struct buf *out);
