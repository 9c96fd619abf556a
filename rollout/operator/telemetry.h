/* The operator's metrics. docs/operations.md lists them. */
#pragma once

#include "rollout/plan/pass.h"

struct telemetry;

struct telemetry *telemetry_new(void);
void telemetry_free(struct telemetry *telemetry);

void telemetry_count_pass(struct telemetry *telemetry, const struct rollout_key *key,
                          const struct pass_result *result, msec_t duration);
void telemetry_count_event(struct telemetry *telemetry, const struct rollout_key *key,
                           const char *reason);

/* What is read at the time of a scrape. */
struct gauges {
    const struct cluster *cluster;
    size_t backlog[KIND_COUNT];
    uint64_t requests;
};

void telemetry_write(struct telemetry *telemetry, const struct gauges *gauges, struct buf *out);
