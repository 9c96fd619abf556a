/* What is read of Numaflow at run time: its daemon's counts, its streams' age, and its words. */
#include "rollout/numaflow/daemon.h"
#include "rollout/numaflow/health.h"
#include "rollout/numaflow/pipeline.h"
#include "rollout/numaflow/streams.h"
#include "tests/unit/support.h"

TEST(counts_are_summed_over_the_buffers)
{
    AUTO_JSON json_t *reply = yaml("buffers: [{pendingCount: '5', ackPendingCount: '2'},"
                                   " {pendingCount: '0', ackPendingCount: '1'}]");
    struct buffer_counts counts;
    assert_true(daemon_read_counts(reply, &counts));
    assert_int_equal(counts.total, 8);
    assert_int_equal(counts.fullest, 7);
}

TEST(a_reply_that_leaves_any_doubt_is_no_count)
{
    static const char *const replies[] = {
        "{}",
        "buffers: []",
        "buffers: {a: b}",
        "buffers: [{pendingCount: '0'}]",
        "buffers: [{pendingCount: '0', ackPendingCount: '0'}, 7]",
        "buffers: [{pendingCount: '-9223372036854775808', ackPendingCount: '0'}]",
        "buffers: [{pendingCount: '9223372036854775807', ackPendingCount: '1'}]",
    };
    EACH_ROW (text, replies) {
        AUTO_JSON json_t *reply = yaml(*text);
        expect(!daemon_read_counts(reply, &(struct buffer_counts){0}), "%s", *text);
    }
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
    cmocka_unit_test(counts_are_summed_over_the_buffers),
    cmocka_unit_test(a_reply_that_leaves_any_doubt_is_no_count),
    cmocka_unit_test(the_age_limit_is_the_one_that_numaflow_has_merged),
    cmocka_unit_test(only_a_jetstream_source_lingers_and_only_a_reduce_waits_for_its_last_batch),
    cmocka_unit_test(numaflows_words_become_one_line))
