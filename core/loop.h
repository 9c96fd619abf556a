/* This file keeps libuv handles on the heap.
 *
 * A handle's memory must outlive its close callback. Keeping it apart from its owner lets every
 * owner have a plain, immediate free function. */
#pragma once

#include "core/units.h"

#include <uv.h>

/* A stopped timer whose `data` is `owner`. Release it with handle_free(). */
uv_timer_t *timer_new(uv_loop_t *loop, void *owner);

/* Fires a timer from timer_new() once, after `delay` or at once if that is negative. Replaces any
 * earlier setting. If one timer's callback sets another, the loop polls in between. */
void timer_after(uv_timer_t *timer, msec_t delay, uv_timer_cb callback);

/* Closes a heap-allocated handle, or NULL. It calls back no more, and is freed by the loop. */
void handle_free(void *handle);

/* Lets closed handles go and closes the loop. Fails if a handle was left open. */
int loop_close(uv_loop_t *loop);

/* Calls `callback` on SIGINT and SIGTERM, with `owner` as the handle's data. */
struct stop_signals {
    uv_signal_t *handles[2];
};
void stop_signals_start(struct stop_signals *signals, uv_loop_t *loop, uv_signal_cb callback,
                        void *owner);
void stop_signals_close(struct stop_signals *signals);
