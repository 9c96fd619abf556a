#include "core/loop.h"
#include "tests/unit/support.h"

enum {
    CHAIN_LENGTH = 10000
};

static void on_link(uv_timer_t *timer)
{
    int *links = timer->data;
    if (++*links < CHAIN_LENGTH)
        timer_after(timer, 0, on_link);
}

TEST(a_chain_of_timers_lets_the_loop_turn)
{
    uv_loop_t loop;
    int links = 0;
    uv_loop_init(&loop);
    uv_timer_t *timer = timer_new(&loop, &links);
    timer_after(timer, -1, on_link);

    uv_run(&loop, UV_RUN_NOWAIT);

    assert_in_range(links, 1, 2); /* Newer versions of libuv run timers twice in a turn. */
    handle_free(timer);
    assert_int_equal(loop_close(&loop), 0);
}

RUN_TESTS(cmocka_unit_test(a_chain_of_timers_lets_the_loop_turn))
