/* The simulator's count of messages. */
#include "tests/sim/ledger.h"
#include "tests/unit/support.h"

#define START (1000 * SECOND)

static void put_worker(struct flow *flow, const char *name, enum flow_role role, const char *inputs,
                       const char *outputs)
{
    AUTO_JSON json_t *in = yaml(inputs);
    AUTO_JSON json_t *out = yaml(outputs);
    flow_put_worker(flow, &(struct flow_worker){name, "isb", role, in, out, {10, SECOND}, true});
}

/* Ten messages a second go into the buffer "out", which a sink empties at `rate`. */
static struct flow *add_pipeline(struct ledger *ledger, const char *namespace, int64_t rate)
{
    struct flow *flow = ledger_flow(ledger, namespace, "p", START);
    flow->rate = rate;
    ledger_create_buffer(ledger, namespace, "p", "isb", "out", START);
    put_worker(flow, "in", FLOW_SOURCE, "[]", "[out]");
    put_worker(flow, "out", FLOW_SINK, "[out]", "[]");
    return flow;
}

static void assert_totals(struct flow_totals totals, int64_t delivered, int64_t lost,
                          int64_t buffered)
{
    assert_int_equal(totals.delivered, delivered);
    assert_int_equal(totals.lost, lost);
    assert_int_equal(totals.buffered, buffered);
    assert_int_equal(totals.produced, delivered + lost + buffered);
}

static void free_ledger(struct ledger **ledger)
{
    ledger_free(*ledger);
}

#define AUTO_LEDGER CLEANUP(free_ledger)

TEST(messages_leave_in_order_and_runs_are_joined)
{
    CLEANUP(messages_free) struct messages from = {0};
    CLEANUP(messages_free) struct messages to = {0};
    messages_add(&from, 1, 3);
    messages_add(&from, 4, 2);
    messages_add(&from, 9, 2);

    assert_int_equal(messages_move(&from, &to, 6), 6);
    AUTO_JSON json_t *moved = messages_report(&to);
    assert_yaml(moved, "[[1, 5], [9, 9]]");
    assert_int_equal(messages_move(&from, &to, 6), 1);
    assert_int_equal(from.count, 0);
}

TEST(a_slow_sink_leaves_a_backlog_that_drains_once_the_source_stops)
{
    AUTO_LEDGER struct ledger *ledger = ledger_new();
    struct flow *flow = add_pipeline(ledger, "ns", 4);

    assert_totals(ledger_totals(ledger, START + 2 * SECOND), 8, 0, 12);
    flow_remove_worker(flow, "in");
    assert_totals(ledger_totals(ledger, START + 5 * SECOND), 20, 0, 0);
}

TEST(small_steps_drop_no_fractions)
{
    AUTO_LEDGER struct ledger *ledger = ledger_new();
    struct flow *flow = add_pipeline(ledger, "ns", 0);

    for (msec_t elapsed = 7; elapsed <= 7 * SECOND; elapsed += 7)
        flow_advance(flow, START + elapsed);
    assert_totals(flow_totals(flow), 0, 0, 70);
}

TEST(a_deleted_buffer_loses_what_it_held_and_stops_its_users)
{
    AUTO_LEDGER struct ledger *ledger = ledger_new();
    struct flow *flow = add_pipeline(ledger, "ns", 4);
    flow_advance(flow, START + SECOND);

    flow_delete_buffer(flow, "isb", "out");

    AUTO_JSON json_t *report = ledger_report(ledger, START + HOUR);
    assert_yaml(json_at(report, "pipelines", "ns/p"),
                "{produced: 10, delivered: 4, lost: 6, buffered: 0, lostNumbers: [[5, 10]]}");
    AUTO_JSON json_t *names = yaml("[out]");
    assert_int_equal(flow_backlog(flow, "isb", names), -1);
}

TEST(creating_a_buffer_again_keeps_its_messages)
{
    AUTO_LEDGER struct ledger *ledger = ledger_new();
    struct flow *flow = add_pipeline(ledger, "ns", 0);

    ledger_create_buffer(ledger, "ns", "p", "isb", "out", START + SECOND);
    assert_totals(flow_totals(flow), 0, 0, 10);
}

TEST(an_isb_loses_only_its_own_messages)
{
    AUTO_LEDGER struct ledger *ledger = ledger_new();
    const struct flow *deleted = add_pipeline(ledger, "deleted", 0);
    const struct flow *spared = add_pipeline(ledger, "spared", 0);

    ledger_delete_isb(ledger, "deleted", "isb", START + SECOND);
    ledger_delete_isb(ledger, "spared", "other", START + SECOND);

    assert_totals(ledger_totals(ledger, START + 2 * SECOND), 0, 10, 20);
    assert_totals(flow_totals(deleted), 0, 10, 0);
    assert_totals(flow_totals(spared), 0, 0, 20);
}

static void disturb(struct flow *flow, uint64_t *seed)
{
    static const char *const buffers[] = {"a", "b", "out"};
    const char *buffer = buffers[random_below(seed, COUNT(buffers))];
    uint32_t choice = random_below(seed, 8);
    if (choice == 0)
        flow_delete_buffer(flow, "isb", buffer);
    else if (choice == 1)
        flow->rate = random_below(seed, 30);
    else
        flow_create_buffer(flow, "isb", buffer);
}

TEST(every_message_is_accounted_for_through_forks_and_cycles)
{
    AUTO_LEDGER struct ledger *ledger = ledger_new();
    struct flow *flow = add_pipeline(ledger, "ns", 5);
    put_worker(flow, "in", FLOW_SOURCE, "[]", "[a, b]");
    put_worker(flow, "loop", FLOW_UDF, "[a, b]", "[a, out]");

    uint64_t seed = 1;
    struct flow_totals totals;
    for (int step = 0; step < 2000; step++) {
        disturb(flow, &seed);
        totals = ledger_totals(ledger, flow->now + random_below(&seed, 700));
        assert_int_equal(totals.produced, totals.delivered + totals.lost + totals.buffered);
    }
    assert_true(totals.delivered > 0 && totals.lost > 0);
}

RUN_TESTS(cmocka_unit_test(messages_leave_in_order_and_runs_are_joined),
          cmocka_unit_test(a_slow_sink_leaves_a_backlog_that_drains_once_the_source_stops),
          cmocka_unit_test(small_steps_drop_no_fractions),
          cmocka_unit_test(a_deleted_buffer_loses_what_it_held_and_stops_its_users),
          cmocka_unit_test(creating_a_buffer_again_keeps_its_messages),
          cmocka_unit_test(an_isb_loses_only_its_own_messages),
          cmocka_unit_test(every_message_is_accounted_for_through_forks_and_cycles))
