#include "core/loop.h"

#include "core/alloc.h"

uv_timer_t *timer_new(uv_loop_t *loop, void *owner)
{
    uv_timer_t *timer = xmalloc(sizeof *timer);
    uv_timer_init(loop, timer);
    timer->data = owner;
    return timer;
}

void timer_after(uv_timer_t *timer, msec_t delay, uv_timer_cb callback)
{
    uv_timer_start(timer, callback, (uint64_t)MAX(delay, 0), 0);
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
