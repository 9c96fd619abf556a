#include "rollout/cli/status/follow.h"

#include "core/clock.h"
#include "core/loop.h"
#include "core/text.h"
#include "k8s/watch.h"
#include "rollout/cli/command.h"
#include "rollout/cli/output.h"
#include "rollout/cli/status/display.h"
#include "rollout/cli/status/overview.h"
#include "rollout/cli/terminal.h"

#define REDRAW_DELAY ((msec_t)50) /* so that a burst of changes is drawn once */
#define EVENT_LAG (2 * SECOND)    /* by which an Event may follow the change that it tells of */

enum {
    REST_PER_WORK = 10, /* so that a large fleet that keeps changing does not take a whole core */
    STILL_WAITING = -1,
};

struct follower {
    struct view *view;
    struct following how;
    uv_timer_t *timer;
    msec_t changed_at, redraw_delay;
    bool changed, due, interrupted, has_printed;
};

/* A line for each rollout whose state or message is new. */
static void put_progress(struct buf *out, const json_t *before, const json_t *entries)
{
    AUTO_JSON json_t *known = json_index(before, "uid");
    JSON_EACH (entry, entries) {
        const json_t *old = json_at(known, str_or(json_str_at(entry, "uid"), ""));
        const char *state = json_str_at(entry, "state");
        const char *message = json_str_at(entry, "message");
        if (streq(state, json_str_at(old, "state")) && streq(message, json_str_at(old, "message")))
            continue;
        bool done = overview_outlook(entry) == OUTLOOK_DONE;
        put_wrapped(out, "", "    ", STYLE_PLAIN, "%s %s/%s: %s%s%s", json_str_at(entry, "kind"),
                    json_str_at(entry, "namespace"), json_str_at(entry, "name"), state,
                    done ? "" : ": ", done ? "" : message);
    }
}

static bool is_live(const struct follower *follower)
{
    return follower->how.watches && terminal_is_interactive() && !output_is_data();
}

static enum view_events events_wanted(const struct follower *follower)
{
    if (!display_has_events() || !(follower->how.watches || output_is_data()))
        return EVENTS_NONE;
    return clock_steady() > follower->changed_at + EVENT_LAG ? EVENTS_KEPT : EVENTS_FRESH;
}

static void show(struct follower *follower)
{
    struct view *view = follower->view;
    AUTO_JSON json_t *before = follower->has_printed ? json_incref(view->rollouts) : NULL;
    bool has_news = view_refresh(view, events_wanted(follower)) || !follower->has_printed;
    if (is_live(follower)) {
        display_repaint(view);
    } else if (follower->how.watches && has_news) {
        fputs(follower->has_printed && !output_is_data() ? "\n" : "", stdout);
        display_print(view);
    } else if (!shared_flags.output && has_news) {
        AUTO_BUF struct buf out = {0};
        put_progress(&out, before, view->rollouts);
        fputs(buf_text(&out), stdout);
    }
    fflush(stdout);
    follower->has_printed = true;
}

/* Says which have been deleted, have failed or are blocked. Returns whether there are any. */
static bool complain_of_lost(const struct view *view)
{
    AUTO_JSON json_t *absent = view_absent(view);
    size_t lost = json_array_size(absent);
    JSON_EACH (title, absent)
        complain("%s has been deleted", json_string_value(title));
    if (lost == 0 && view->selected == 0) {
        complain("what was waited for has been deleted");
        return true;
    }
    JSON_EACH (entry, view->rollouts) {
        if (overview_outlook(entry) != OUTLOOK_LOST)
            continue;
        complain("%s %s is %s", json_str_at(entry, "kind"), json_str_at(entry, "name"),
                 json_str_at(entry, "state"));
        lost++;
    }
    return lost > 0;
}

/* The exit code of --wait, or STILL_WAITING. */
static int outcome(const struct follower *follower, msec_t deadline)
{
    if (complain_of_lost(follower->view))
        return EXIT_NEGATIVE;
    bool is_pending = false;
    JSON_EACH (entry, follower->view->rollouts)
        is_pending |= overview_outlook(entry) == OUTLOOK_PENDING;
    if (!is_pending)
        return EXIT_SUCCESS;
    if (clock_steady() < deadline)
        return STILL_WAITING;
    complain("timed out after %s", duration_format(follower->how.timeout).text);
    return EXIT_NEGATIVE;
}

static void on_timer(uv_timer_t *timer)
{
    struct follower *follower = timer->data;
    follower->due = true;
    uv_stop(timer->loop);
}

static void on_signal(uv_signal_t *signal, int number)
{
    (void)number;
    struct follower *follower = signal->data;
    follower->due = follower->interrupted = true;
}

static void on_wake(void *context, const char *key, enum queue_priority priority)
{
    (void)key;
    (void)priority;
    struct follower *follower = context;
    if (!follower->changed)
        timer_after(follower->timer, follower->redraw_delay, on_timer);
    follower->changed = true;
    follower->changed_at = clock_steady();
}

static int follow_until_done(struct follower *follower)
{
    msec_t deadline = clock_steady() + follower->how.timeout;
    if (is_live(follower))
        fputs("\033[2J", stdout);
    while (!follower->interrupted && !ferror(stdout)) {
        /* Each second at least, for the times that are shown. */
        follower->changed = follower->due = false;
        timer_after(follower->timer, SECOND, on_timer);
        msec_t began = clock_steady();
        show(follower);
        msec_t rest = (clock_steady() - began) * REST_PER_WORK;
        follower->redraw_delay = MIN(MAX(rest, REDRAW_DELAY), SECOND);
        int code = follower->how.waits ? outcome(follower, deadline) : STILL_WAITING;
        if (code != STILL_WAITING)
            return code;
        while (!follower->due)
            uv_run(&follower->view->session->loop, UV_RUN_ONCE);
    }
    return follower->how.waits ? EXIT_NEGATIVE : EXIT_SUCCESS;
}

int follow(struct view *view, struct following how)
{
    uv_loop_t *loop = &view->session->loop;
    struct follower follower = {view, how, .changed_at = clock_steady()};
    follower.timer = timer_new(loop, &follower);
    view->cluster->hooks = (struct cluster_hooks){on_wake, .context = &follower};
    struct k8s_watch *watches[STORE_COUNT] = {0};
    for (enum store store = 0; store < view->store_count; store++)
        watches[store] = k8s_watch_start(
            view->session->client,
            (struct k8s_watch_options){store_infos[store].resource, view->namespace,
                                       view_labels(view, store),
                                       .cache = cluster_cache(view->cluster, store),
                                       .is_optional = store_infos[store].is_optional});
    struct stop_signals signals;
    stop_signals_start(&signals, loop, on_signal, &follower);
    log_set_level(LOG_ERROR); /* a view that has lost its server must say so */

    int code = follow_until_done(&follower);
    /* What decided the exit code, though the caches may have moved on since. */
    if (shared_flags.output && !how.watches)
        display_print(view);
    stop_signals_close(&signals);
    for (size_t i = 0; i < COUNT(watches); i++)
        k8s_watch_free(watches[i]);
    view->cluster->hooks = (struct cluster_hooks){0};
    handle_free(follower.timer);
    return code;
}
