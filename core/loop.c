#include "core/loop.h"

#include "core/alloc.h"

#include <stdbool.h>

struct timer {
    uv_timer_t handle; /* first, so that handle_free() frees the whole */
    uv_timer_cb callback;
};

static _Thread_local bool in_timer_callback;

uv_timer_t *timer_new(uv_loop_t *loop, void *owner)
{
    struct timer *timer = xcalloc(1, sizeof *timer);
    uv_timer_init(loop, &timer->handle);
    timer->handle.data = owner;
    return &timer->handle;
}

static void on_timer(uv_timer_t *timer)
{
    in_timer_callback = true;
    ((struct timer *)timer)->callback(timer);
    in_timer_callback = false;
}

void timer_after(uv_timer_t *timer, msec_t delay, uv_timer_cb callback)
{
    /* libuv 1.44 runs timers until none is due, so a chain without delays would starve all I/O. */
    msec_t least = in_timer_callback ? 1 : 0;
    /* It also counts from the start of this turn of the loop, which may be a while ago. */
    if (delay > 0)
        delay += (msec_t)(uv_hrtime() / 1000000 - uv_now(timer->loop));
    ((struct timer *)timer)->callback = callback;
    uv_timer_start(timer, on_timer, (uint64_t)MAX(delay, least), 0);
}

static void on_closed(uv_handle_t *handle)
{
    free(handle);
}

void handle_free(void *handle)
{
    if (handle)
        uv_close(handle, on_closed);
}

int loop_close(uv_loop_t *loop)
{
    uv_run(loop, UV_RUN_NOWAIT);
    return uv_loop_close(loop);
}

void stop_signals_start(struct stop_signals *signals, uv_loop_t *loop, uv_signal_cb callback,
                        void *owner)
{
    static const int numbers[] = {SIGINT, SIGTERM};
    for (size_t i = 0; i < COUNT(numbers); i++) {
        uv_signal_t *handle = signals->handles[i] = xmalloc(sizeof *handle);
        uv_signal_init(loop, handle);
        handle->data = owner;
        uv_signal_start(handle, callback, numbers[i]);
    }
    /* A peer that hangs up is an error on that socket, not the end of the process. */
    signal(SIGPIPE, SIG_IGN);
}

void stop_signals_close(struct stop_signals *signals)
{
    for (size_t i = 0; i < COUNT(signals->handles); i++)
        handle_free(TAKE(signals->handles[i]));
}
