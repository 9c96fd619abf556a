/* What is read of Numaflow at run time: its daemon's counts, its streams' age, and its words. */
#include "core/text.h"
#include "rollout/numaflow/daemon.h"
#include "rollout/numaflow/health.h"
#include "rollout/numaflow/pipeline.h"
#include "rollout/numaflow/streams.h"
#include "rollout/numaflow/vertex.h"
#include "tests/unit/support.h"

#define PIPELINE                                                                                   \
    "{metadata: {namespace: shop, name: p}, spec: {vertices: [{name: in, source: {}},"             \
    " {name: a, udf: {}, partitions: 2}, {name: a-0, sink: {}}]}}"
#define BUFFER(name, pending, in_hand)                                                             \
    "{bufferName: shop-p-" name ", pendingCount: '" pending "', ackPendingCount: '" in_hand "'}"
#define EMPTY(name) BUFFER(name, "0", "0")

TEST(counts_are_summed_by_vertex)
{
    AUTO_JSON json_t *pipeline = yaml(PIPELINE);
    AUTO_JSON json_t *reply = yaml(
        "buffers: [" BUFFER("a-0", "5", "2") "," BUFFER("a-1", "0", "1") "," EMPTY("a-0-0") "]");
    struct buffer_counts counts;
    assert_true(daemon_read_counts(reply, pipeline, &counts));
    AUTO_JSON json_t *by_vertex = counts.by_vertex;
    AUTO_JSON json_t *expected = yaml("a: 8");
    assert_true(json_equal(by_vertex, expected));
    assert_int_equal(counts.total, 8);
    assert_int_equal(counts.fullest, 7);
    assert_true(counts.in_hand);
}

TEST(a_reply_that_leaves_any_doubt_is_no_count)
{
#define WITH(last) "buffers: [" EMPTY("a-0") "," EMPTY("a-1") "," last "]"
    static const char *const replies[] = {
        "{}",
        "buffers: []",
        "buffers: {a: b}",
        WITH(""),
        WITH("7"),
        WITH(EMPTY("a-1")),
        WITH(EMPTY("a-0-0") "," EMPTY("removed-0")),
        WITH("{bufferName: shop-p-a-0-0, pendingCount: '0'}"),
        WITH(BUFFER("a-0-0", "-9223372036854775808", "0")),
        WITH(BUFFER("a-0-0", "9223372036854775807", "1")),
    };
    AUTO_JSON json_t *pipeline = yaml(PIPELINE);
    EACH_ROW (text, replies) {
        AUTO_JSON json_t *reply = yaml(*text);
        expect(!daemon_read_counts(reply, pipeline, &(struct buffer_counts){0}), "%s", *text);
    }
}

TEST(a_rate_is_summed_over_the_partitions_that_know_theirs)
{
    static const struct {
        const char *reply;
        double rate;
    } rows[] = {
        {"vertexMetrics: [{processingRates: {1m: 2.5}}, {processingRates: {1m: 1}}]", 3.5},
        {"vertexMetrics: [{processingRates: {1m: -9.2e18}}, {processingRates: {1m: 0}}]", 0},
        {"metrics: {processingRates: {1m: 4, 5m: 9}}", 4},
        {"vertexMetrics: [{processingRates: {5m: 1}}]", -1},
        {"{}", -1},
    };
    EACH_ROW (row, rows) {
        AUTO_JSON json_t *reply = yaml(row->reply);
        expect(daemon_read_rate(reply, "1m") == row->rate, "%s", row->reply);
    }
}

TEST(the_trouble_of_a_vertex_quotes_reasons_and_no_message)
{
#define PODS(ready, condition)                                                                     \
    "status: {readyReplicas: " #ready ", conditions: [{type: PodsHealthy, " condition "}]}"
    static const struct {
        const char *vertex, *text;
        bool lasts;
    } rows[] = {
        {PODS(0, "status: 'False', reason: PodCrashLoopBackOff, message: 'password=x (last "
                 "termination: OOMKilled, exit code 137)'"),
         "whose pods crash (CrashLoopBackOff after OOMKilled)", true},
        {PODS(1, "status: 'False', reason: PodCrashLoopBackOff"),
         "whose pods crash (CrashLoopBackOff)", false},
        {PODS(0, "status: 'False', reason: PodRecentRestart"), "whose pods crash (RecentRestart)",
         false},
        {PODS(0, "status: 'False', reason: PodImagePullBackOff"),
         "whose pods cannot start (ImagePullBackOff)", true},
        {PODS(0, "status: 'True', reason: Running"), "which has no ready pod", false},
        {PODS(1, "status: 'True', reason: Running"), "", false},
    };
    EACH_ROW (row, rows) {
        AUTO_JSON json_t *vertex = yaml(row->vertex);
        json_put_at(vertex, json_integer(1), "metadata", "generation");
        json_put_at(vertex, json_integer(1), "status", "observedGeneration");
        struct vertex_trouble trouble = vertex_trouble(vertex);
        expect(streq(trouble.text, row->text) && trouble.lasts == row->lasts, "%s: %s", row->vertex,
               trouble.text);
    }
}

TEST(what_feeds_a_vertex_is_found_through_joins_and_cycles)
{
    AUTO_JSON json_t *spec = yaml(
        "{vertices: [{name: out}, {name: in, source: {}}, {name: a}, {name: b}, {name: c}], edges: "
        "[{from: in, to: a}, {from: a, to: b}, {from: b, to: a}, {from: in, to: c}, {from: b, to: "
        "out}, {from: c, to: out}]}");
    AUTO_JSON json_t *names = yaml("[a]");
    AUTO_JSON json_t *found = pipeline_upstream(spec, names);
    AUTO_JSON json_t *expected = yaml("{a: true, b: true, in: true}");
    assert_true(json_equal(found, expected));
    assert_int_equal(pipeline_backward_edges(spec), 3);
}

TEST(the_age_limit_is_the_one_that_numaflow_has_merged)
{
#define OWN(text) "spec: {jetstream: {bufferConfig: '" text "'}}"
#define MERGED(text) "status: {config: {jetstream: {streamConfig: '" text "'}}}"
    static const struct {
        const char *isb;
        msec_t age;
    } rows[] = {
        {"{}", 72 * HOUR},
        {OWN("stream: {maxAge: 1h}"), HOUR},
        {OWN("stream: {maxMsgs: 5}"), 72 * HOUR},
        {OWN("stream: {maxAge: 0}"), 0},
        {OWN("[not yaml"), 72 * HOUR},
        {"{" OWN("stream: {maxMsgs: 5}") ", " MERGED("stream: {maxage: 168h}") "}", 168 * HOUR},
    };
    EACH_ROW (row, rows) {
        AUTO_JSON json_t *isb = yaml(row->isb);
        expect(isb_max_age(isb) == row->age, "%s", row->isb);
    }
}

TEST(only_a_jetstream_source_lingers_and_only_a_reduce_waits_for_its_last_batch)
{
    static const struct {
        const char *spec;
        msec_t linger, rest;
    } rows[] = {
        {"vertices: [{source: {http: {}}}, {name: r, udf: {groupBy: {}}}]", 0, 0},
        {"vertices: [{source: {jetstream: {}}}, {name: m, udf: {}}]", 35 * SECOND, 0},
        {"vertices: [{source: {jetstream: {}}}, {name: r, udf: {groupBy: {}}}]", 35 * SECOND,
         65 * SECOND},
    };
    EACH_ROW (row, rows) {
        AUTO_JSON json_t *spec = yaml(row->spec);
        expect(pipeline_source_linger(spec) == row->linger &&
                   pipeline_source_rest(spec) == row->rest,
               "%s", row->spec);
    }
}

TEST(numaflows_words_become_one_line)
{
    AUTO_JSON json_t *pipeline =
        yaml("status: {phase: Failed, message: \"Waiting for\\r\\n3 pods...\\n\"}");
    assert_string_equal(pipeline_health(pipeline).detail, "Waiting for 3 pods...");
}

RUN_TESTS(
    cmocka_unit_test(counts_are_summed_by_vertex),
    cmocka_unit_test(a_rate_is_summed_over_the_partitions_that_know_theirs),
    cmocka_unit_test(the_trouble_of_a_vertex_quotes_reasons_and_no_message),
    cmocka_unit_test(what_feeds_a_vertex_is_found_through_joins_and_cycles),
    cmocka_unit_test(a_reply_that_leaves_any_doubt_is_no_count),
    cmocka_unit_test(the_age_limit_is_the_one_that_numaflow_has_merged),
    cmocka_unit_test(only_a_jetstream_source_lingers_and_only_a_reduce_waits_for_its_last_batch),
    cmocka_unit_test(numaflows_words_become_one_line))
