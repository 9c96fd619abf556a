#include "core/queue.h"
#include "tests/unit/support.h"

#include <string.h>

#define AUTO_QUEUE CLEANUP(free_queue)

static void free_queue(struct queue **queue)
{
    queue_free(*queue);
}

/* `keys` are separated by spaces. */
static void add(struct queue *queue, const char *keys, enum queue_priority priority)
{
    AUTO_FREE char *copy = xstrdup(keys);
    for (char *rest = copy, *key; (key = strsep(&rest, " "));)
        queue_add(queue, key, priority);
}

static void assert_drains(struct queue *queue, msec_t now, const char *expected)
{
    AUTO_BUF struct buf order = {0};
    for (const char *key; (key = queue_take(queue, now));) {
        buf_separate(&order, " ");
        buf_puts(&order, key);
        queue_done(queue, key, 0);
    }
    assert_string_equal(buf_text(&order), expected);
}

TEST(a_key_is_queued_once_and_keeps_its_place)
{
    AUTO_QUEUE struct queue *queue = queue_new();
    add(queue, "n/a.p n/b.i n/a.p n/c.p", QUEUE_BULK);
    assert_int_equal(queue_ready_count(queue, ".p"), 2);
    assert_drains(queue, 1, "n/a.p n/b.i n/c.p");
}

TEST(a_key_added_while_running_runs_again_afterwards)
{
    AUTO_QUEUE struct queue *queue = queue_new();
    add(queue, "a", QUEUE_BULK);
    const char *key = queue_take(queue, 1);
    add(queue, "a", QUEUE_URGENT);
    add(queue, "a", QUEUE_BULK);
    assert_null(queue_take(queue, 1));
    add(queue, "b", QUEUE_BULK);
    queue_done(queue, key, HOUR);
    assert_drains(queue, 1, "a b");
    assert_int_equal(queue_next_due(queue), 0);
}

TEST(namespaces_take_turns)
{
    AUTO_QUEUE struct queue *queue = queue_new();
    add(queue, "busy/1 busy/2 busy/3 busy/4 quiet/1 other/1 other/2", QUEUE_BULK);
    assert_drains(queue, 1, "busy/1 quiet/1 other/1 busy/2 other/2 busy/3 busy/4");
}

TEST(urgency_is_gained_and_never_lost)
{
    AUTO_QUEUE struct queue *queue = queue_new();
    add(queue, "a b c", QUEUE_BULK);
    add(queue, "c d", QUEUE_URGENT);
    add(queue, "d", QUEUE_BULK);
    assert_drains(queue, 1, "c d a b");
}

TEST(urgent_keys_cannot_starve_the_others)
{
    AUTO_QUEUE struct queue *queue = queue_new();
    add(queue, "a b", QUEUE_BULK);
    add(queue, "1 2 3 4 5 6 7 8 9 10", QUEUE_URGENT);
    assert_drains(queue, 1, "1 2 3 4 5 6 7 8 a 9 10 b");
}

TEST(what_is_under_way_goes_between_and_starves_nothing)
{
    AUTO_QUEUE struct queue *queue = queue_new();
    add(queue, "timed", QUEUE_BULK);
    queue_done(queue, queue_take(queue, 1), 2);
    add(queue, "a b", QUEUE_BULK);
    add(queue, "1 2 3 4 5 6 7 8", QUEUE_UNDER_WAY);
    assert_false(queue_has_urgent(queue));
    add(queue, "edit", QUEUE_URGENT);
    assert_true(queue_has_urgent(queue));
    assert_drains(queue, 2, "edit 1 2 3 4 5 6 7 8 a timed b");
}

TEST(retries_double_up_to_a_cap_until_a_success)
{
    AUTO_QUEUE struct queue *queue = queue_new();
    add(queue, "a", QUEUE_BULK);
    msec_t now = 1;
    for (msec_t delay = 10; delay < HOUR; delay *= 2) {
        queue_retry(queue, queue_take(queue, now), now, 0);
        now += MIN(delay, 5 * MINUTE);
        assert_int_equal(queue_next_due(queue), now);
        assert_null(queue_take(queue, now - 1));
    }
    queue_done(queue, queue_take(queue, now), now);
    queue_retry(queue, queue_take(queue, now), now, 0);
    assert_int_equal(queue_next_due(queue), now + 10);
}

TEST(a_deadline_or_news_cuts_a_back_off_short)
{
    AUTO_QUEUE struct queue *queue = queue_new();
    add(queue, "a", QUEUE_BULK);
    queue_retry(queue, queue_take(queue, 100), 100, 105);
    assert_int_equal(queue_next_due(queue), 105);
    add(queue, "a", QUEUE_BULK);
    assert_int_equal(queue_next_due(queue), 0);
    queue_retry(queue, queue_take(queue, 101), 101, HOUR);
    assert_int_equal(queue_next_due(queue), 112);
}

TEST(a_burst_of_news_does_not_lengthen_a_back_off)
{
    AUTO_QUEUE struct queue *queue = queue_new();
    for (msec_t now = 1; now <= 30; now++) {
        add(queue, "a", QUEUE_BULK);
        queue_retry(queue, queue_take(queue, now), now, 0);
    }
    assert_int_equal(queue_next_due(queue), 30 + 39);
}

TEST(delayed_keys_come_up_exactly_when_due)
{
    AUTO_QUEUE struct queue *queue = queue_new();
    msec_t due[100] = {0};
    uint64_t seed = 1;
    for (msec_t now = 1; now < 5000; now++) {
        AUTO_FREE char *woken = xasprintf("%u", random_below(&seed, COUNT(due)));
        queue_add(queue, woken, QUEUE_BULK);
        for (const char *key; (key = queue_take(queue, now));) {
            msec_t *own = &due[strtol(key, NULL, 10)];
            assert_true(*own == now || streq(key, woken));
            *own = now + 1 + random_below(&seed, 200);
            queue_done(queue, key, *own);
        }
        msec_t earliest = INT64_MAX;
        EACH_ROW (when, due)
            earliest = *when > 0 ? MIN(earliest, *when) : earliest;
        assert_true(earliest > now);
        assert_int_equal(queue_next_due(queue), earliest);
    }
}

RUN_TESTS(cmocka_unit_test(a_key_is_queued_once_and_keeps_its_place),
          cmocka_unit_test(a_key_added_while_running_runs_again_afterwards),
          cmocka_unit_test(namespaces_take_turns),
          cmocka_unit_test(urgency_is_gained_and_never_lost),
          cmocka_unit_test(urgent_keys_cannot_starve_the_others),
          cmocka_unit_test(what_is_under_way_goes_between_and_starves_nothing),
          cmocka_unit_test(retries_double_up_to_a_cap_until_a_success),
          cmocka_unit_test(a_deadline_or_news_cuts_a_back_off_short),
          cmocka_unit_test(a_burst_of_news_does_not_lengthen_a_back_off),
          cmocka_unit_test(delayed_keys_come_up_exactly_when_due))
