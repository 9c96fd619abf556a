#include "core/metrics.h"
#include "tests/unit/support.h"

#include <math.h>

#define HEALS "# HELP heals_total Heals.\n# TYPE heals_total counter\n"
#define DEPTH "# HELP depth Depth.\n# TYPE depth gauge\n"
#define WAIT "# HELP wait_seconds Waits.\n# TYPE wait_seconds histogram\n"

static const struct metric heals = {"heals_total", "Heals.", METRIC_COUNTER, {"namespace", "name"}};
static const struct metric depth = {"depth", "Depth.", METRIC_GAUGE};
static const struct metric waits = {"wait_seconds", "Waits.", METRIC_HISTOGRAM, {"name"}, {0.1, 1}};

/* Frees the registry. */
static void assert_output(struct metrics *metrics, const char *expected)
{
    AUTO_BUF struct buf out = {0};
    metrics_write(metrics, &out);
    metrics_free(metrics);
    assert_string_equal(buf_text(&out), expected);
}

TEST(series_are_told_apart_by_each_value)
{
    struct metrics *metrics = metrics_new();
    metrics_add(metrics, &heals, LABELS("ab", "c"), 1);
    metrics_set(metrics, &depth, NULL, 7);
    metrics_add(metrics, &heals, LABELS("a", "bc"), 0);
    metrics_add(metrics, &heals, LABELS("ab", "c"), 2);
    metrics_add(metrics, &heals, LABELS(NULL, "c"), 1);
    metrics_set(metrics, &depth, NULL, 4);
    assert_output(metrics, HEALS "heals_total{namespace=\"ab\",name=\"c\"} 3\n"
                                 "heals_total{namespace=\"a\",name=\"bc\"} 0\n"
                                 "heals_total{namespace=\"\",name=\"c\"} 1\n" DEPTH "depth 4\n");
}

TEST(buckets_are_cumulative_and_include_their_bound)
{
    static const double values[] = {0, 0.5, 1, 30};
    struct metrics *metrics = metrics_new();
    EACH_ROW (value, values)
        metrics_observe(metrics, &waits, LABELS("a"), *value);
    assert_output(metrics, WAIT "wait_seconds_bucket{name=\"a\",le=\"0.1\"} 1\n"
                                "wait_seconds_bucket{name=\"a\",le=\"1\"} 3\n"
                                "wait_seconds_bucket{name=\"a\",le=\"+Inf\"} 4\n"
                                "wait_seconds_sum{name=\"a\"} 31.5\n"
                                "wait_seconds_count{name=\"a\"} 4\n");
}

TEST(a_histogram_needs_neither_labels_nor_bounds)
{
    static const struct metric bare = {"wait_seconds", "Waits.", METRIC_HISTOGRAM};
    struct metrics *metrics = metrics_new();
    metrics_observe(metrics, &bare, NULL, 2);
    assert_output(metrics, WAIT "wait_seconds_bucket{le=\"+Inf\"} 1\n"
                                "wait_seconds_sum 2\nwait_seconds_count 1\n");
}

TEST(help_and_values_are_escaped)
{
    static const struct metric odd = {"odd", "\"a\"\\\nb", METRIC_GAUGE, {"text"}};
    AUTO_BUF struct buf out = {0};
    metric_write_header(&odd, &out);
    metric_write_sample(&odd, LABELS("\"\\\n\u00e9\xff"), 1, &out);
    assert_string_equal(buf_text(&out), "# HELP odd \"a\"\\\\\\nb\n# TYPE odd gauge\n"
                                        "odd{text=\"\\\"\\\\\\n\u00e9\ufffd\"} 1\n");
}

TEST(numbers_are_short_and_exact)
{
    static const struct {
        double value;
        const char *line;
    } rows[] = {
        {0.1, "depth 0.1\n"},
        {1735689600.123, "depth 1735689600.123\n"},
        {0x1p53, "depth 9007199254740992\n"},
        {-INFINITY, "depth -Inf\n"},
        {NAN, "depth NaN\n"},
    };
    EACH_ROW (row, rows) {
        AUTO_BUF struct buf out = {0};
        metric_write_sample(&depth, NULL, row->value, &out);
        assert_string_equal(buf_text(&out), row->line);
    }
}

RUN_TESTS(cmocka_unit_test(series_are_told_apart_by_each_value),
          cmocka_unit_test(buckets_are_cumulative_and_include_their_bound),
          cmocka_unit_test(a_histogram_needs_neither_labels_nor_bounds),
          cmocka_unit_test(help_and_values_are_escaped),
          cmocka_unit_test(numbers_are_short_and_exact))
