/* This file has counters, gauges and histograms, written in Prometheus's text format. Nothing here
 * does I/O.
 *
 * A series is named by its descriptor and one value for each of the descriptor's labels:
 *
 *     metrics_add(metrics, &heals_total, LABELS(namespace, name), 1);
 *
 * Pass NULL for a metric without labels. Values are copied, and a NULL value counts as "". */
#pragma once

#include "core/buf.h"

enum {
    METRIC_LABEL_LIMIT = 8,
    METRIC_BUCKET_LIMIT = 20,
};

#define LABELS(...) ((const char *const[METRIC_LABEL_LIMIT]){__VA_ARGS__})

enum metric_type {
    METRIC_COUNTER,
    METRIC_GAUGE,
    METRIC_HISTOGRAM,
};

/* Describes a family of series. The registry knows it by its address, so make it static. */
struct metric {
    const char *name;
    const char *help;
    enum metric_type type;
    const char *labels[METRIC_LABEL_LIMIT];
    double buckets[METRIC_BUCKET_LIMIT]; /* upper bounds, positive and rising; +Inf is implied */
};

#define METRICS_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"

struct metrics;

struct metrics *metrics_new(void);
void metrics_free(struct metrics *metrics);

/* For counters and gauges. A series starts at 0, so adding 0 makes it show, a histogram too. */
void metrics_add(struct metrics *metrics, const struct metric *metric, const char *const *values,
                 double amount);
void metrics_set(struct metrics *metrics, const struct metric *metric, const char *const *values,
                 double value);

/* For histograms. */
void metrics_observe(struct metrics *metrics, const struct metric *metric,
                     const char *const *values, double value);

/* Appends every series, in order of first use. */
void metrics_write(const struct metrics *metrics, struct buf *out);

/* For a counter or gauge that is computed at each scrape and never stored: append its header
 * once, then all of its samples, with no other family's in between. */
void metric_write_header(const struct metric *metric, struct buf *out);
void metric_write_sample(const struct metric *metric, const char *const *values, double value,
                         struct buf *out);
