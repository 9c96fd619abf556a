#include "core/metrics.h"

#include "core/table.h"
#include "core/text.h"

#include <math.h>
#include <stdio.h>

struct series {
    char *key;    /* the label values, each ending with a NUL */
    double value; /* of a histogram, the sum */
    UT_hash_handle hh;
    uint64_t counts[]; /* of a histogram: for each bound and +Inf, the observations up to it */
};

struct family {
    const struct metric *metric;
    struct series *series;
    struct family *next;
};

struct metrics {
    struct family *families;
};

static size_t label_count(const char *const *labels)
{
    size_t count = 0;
    while (count < METRIC_LABEL_LIMIT && labels[count])
        count++;
    return count;
}

/* Counts +Inf too. */
static size_t bucket_count(const struct metric *metric)
{
    if (metric->type != METRIC_HISTOGRAM)
        return 0;
    size_t count = 0;
    while (count < METRIC_BUCKET_LIMIT && metric->buckets[count] > 0)
        count++;
    return count + 1;
}

static double bucket_bound(const struct metric *metric, size_t index)
{
    return index + 1 < bucket_count(metric) ? metric->buckets[index] : INFINITY;
}

static void pack_values(const struct metric *metric, const char *const *values, struct buf *key)
{
    for (size_t i = 0; i < label_count(metric->labels); i++) {
        buf_puts(key, values ? str_or(values[i], "") : "");
        buf_putc(key, '\0');
    }
}

static void unpack_values(const struct metric *metric, const char *key, const char **ret_values)
{
    for (size_t i = 0; i < label_count(metric->labels); i++) {
        ret_values[i] = key;
        key += strlen(key) + 1;
    }
}

static struct family *family_of(struct metrics *metrics, const struct metric *metric)
{
    struct family *family;
    LL_SEARCH_SCALAR(metrics->families, family, metric, metric);
    if (!family) {
        family = xcalloc(1, sizeof *family);
        family->metric = metric;
        LL_APPEND(metrics->families, family);
    }
    return family;
}

/* Finds the series, or makes it. */
static struct series *series_of(struct family *family, const char *const *values)
{
    AUTO_BUF struct buf key = {0};
    pack_values(family->metric, values, &key);
    size_t length = key.length;
    struct series *series;
    HASH_FIND(hh, family->series, buf_text(&key), length, series);
    if (!series) {
        series = xcalloc(1, sizeof *series + bucket_count(family->metric) * sizeof(uint64_t));
        series->key = buf_take(&key);
        HASH_ADD_KEYPTR(hh, family->series, series->key, length, series);
    }
    return series;
}

static void series_free(struct family *family, struct series *series)
{
    HASH_REMOVE(family->series, series);
    free(series->key);
    free(series);
}

struct metrics *metrics_new(void)
{
    return xcalloc(1, sizeof(struct metrics));
}

void metrics_free(struct metrics *metrics)
{
    if (!metrics)
        return;
    struct family *family;
    struct family *next;
    LL_FOREACH_SAFE (metrics->families, family, next) {
        while (family->series)
            series_free(family, family->series);
        free(family);
    }
    free(metrics);
}

void metrics_add(struct metrics *metrics, const struct metric *metric, const char *const *values,
                 double amount)
{
    series_of(family_of(metrics, metric), values)->value += amount;
}

void metrics_set(struct metrics *metrics, const struct metric *metric, const char *const *values,
                 double value)
{
    series_of(family_of(metrics, metric), values)->value = value;
}

void metrics_observe(struct metrics *metrics, const struct metric *metric,
                     const char *const *values, double value)
{
    struct series *series = series_of(family_of(metrics, metric), values);
    series->value += value;
    for (size_t i = 0; i < bucket_count(metric); i++)
        series->counts[i] += value <= bucket_bound(metric, i);
}

/* One stray byte would make Prometheus refuse the whole scrape, so it becomes U+FFFD. */
static void write_escaped(const char *text, bool in_quotes, struct buf *out)
{
    for (const char *end = text + strlen(text); text < end;) {
        size_t length = utf8_length(text, (size_t)(end - text));
        if (length == 0)
            buf_puts(out, "\ufffd");
        else if (*text == '\n')
            buf_puts(out, "\\n");
        else if (*text == '\\' || (*text == '"' && in_quotes))
            buf_printf(out, "\\%c", *text);
        else
            buf_add(out, text, length);
        text += MAX(length, 1);
    }
}

/* Fifteen digits keep 0.1 short. Seventeen always read back as the same number. */
static void write_number(double value, struct buf *out)
{
    if (isnan(value)) {
        buf_puts(out, "NaN");
    } else if (isinf(value)) {
        buf_puts(out, value > 0 ? "+Inf" : "-Inf");
    } else {
        char text[32];
        snprintf(text, sizeof text, "%.15g", value);
        if (strtod(text, NULL) != value)
            snprintf(text, sizeof text, "%.17g", value);
        buf_puts(out, text);
    }
}

/* `bound` is NULL except for a histogram's bucket. */
static void write_labels(const struct metric *metric, const char *const *values,
                         const double *bound, struct buf *out)
{
    size_t count = label_count(metric->labels);
    for (size_t i = 0; i < count; i++) {
        buf_putc(out, i == 0 ? '{' : ',');
        buf_puts(out, metric->labels[i]);
        buf_puts(out, "=\"");
        write_escaped(values ? str_or(values[i], "") : "", true, out);
        buf_putc(out, '"');
    }
    if (bound) {
        buf_puts(out, count == 0 ? "{le=\"" : ",le=\"");
        write_number(*bound, out);
        buf_putc(out, '"');
    }
    if (count > 0 || bound)
        buf_putc(out, '}');
}

static void write_line(const struct metric *metric, const char *suffix, const char *const *values,
                       const double *bound, double value, struct buf *out)
{
    buf_puts(out, metric->name);
    buf_puts(out, suffix);
    write_labels(metric, values, bound, out);
    buf_putc(out, ' ');
    write_number(value, out);
    buf_putc(out, '\n');
}

void metric_write_header(const struct metric *metric, struct buf *out)
{
    static const char *const types[] = {
        [METRIC_COUNTER] = "counter",
        [METRIC_GAUGE] = "gauge",
        [METRIC_HISTOGRAM] = "histogram",
    };
    buf_printf(out, "# HELP %s ", metric->name);
    write_escaped(metric->help, false, out);
    buf_printf(out, "\n# TYPE %s %s\n", metric->name, types[metric->type]);
}

void metric_write_sample(const struct metric *metric, const char *const *values, double value,
                         struct buf *out)
{
    write_line(metric, "", values, NULL, value, out);
}

static void write_series(const struct metric *metric, const struct series *series, struct buf *out)
{
    const char *values[METRIC_LABEL_LIMIT] = {0};
    unpack_values(metric, series->key, values);
    size_t buckets = bucket_count(metric);
    if (buckets == 0) {
        metric_write_sample(metric, values, series->value, out);
        return;
    }
    for (size_t i = 0; i < buckets; i++) {
        double bound = bucket_bound(metric, i);
        write_line(metric, "_bucket", values, &bound, (double)series->counts[i], out);
    }
    write_line(metric, "_sum", values, NULL, series->value, out);
    write_line(metric, "_count", values, NULL, (double)series->counts[buckets - 1], out);
}

void metrics_write(const struct metrics *metrics, struct buf *out)
{
    for (const struct family *family = metrics->families; family; family = family->next) {
        if (family->series)
            metric_write_header(family->metric, out);
        for (const struct series *series = family->series; series; series = series->hh.next)
            write_series(family->metric, series, out);
    }
}
