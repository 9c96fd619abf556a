#include "core/clock.h"
#include "core/loop.h"
#include "core/parse.h"
#include "core/text.h"
#include "k8s/watch.h"
#include "rollout/cli/command.h"
#include "rollout/cli/status/fleets.h"
#include "rollout/cli/status/overview.h"
#include "rollout/cli/terminal.h"

#include <string.h>

#define REDRAW_DELAY ((msec_t)50) /* so that a burst of changes is drawn once */
#define EVENT_LAG (2 * SECOND)    /* by which an Event may follow the change that it tells of */
#define DEFAULT_TIMEOUT (10 * MINUTE)

enum {
    SHOWN_STORES = STORE_STATEFUL_SETS, /* rollouts, their children and their policies */
    SHOWN_EVENTS = 8,
    STILL_WAITING = -1,
};

static bool all_namespaces, watching, waiting;
static msec_t timeout = NOT_GIVEN;

struct view {
    struct session *session;
    struct cluster *cluster;
    struct target target;
    const char *namespace; /* NULL for all */
    json_t *shown;         /* the entries that were last printed */
    json_t *fleets;        /* likewise, of policies */
    bool sees_policies;
    msec_t changed_at;
    bool changed, due, interrupted;
    uv_timer_t *timer;
};

static json_t *recent_events(const json_t *items)
{
    AUTO_JSON json_t *by_time = json_object();
    AUTO_JSON json_t *keys = json_array();
    JSON_EACH (item, items) {
        /* Times have whole seconds, and the names of our Events rise within one. */
        json_t *key = json_sprintf("%s %s", str_or(json_str_at(item, "lastTimestamp"), ""),
                                   str_or(json_str_at(item, "metadata", "name"), ""));
        json_put_at(by_time,
                    json_pack("{s:O*, s:O*, s:O*, s:O*, s:O*}", "time",
                              json_at(item, "lastTimestamp"), "type", json_at(item, "type"),
                              "reason", json_at(item, "reason"), "message",
                              json_at(item, "message"), "count", json_at(item, "count")),
                    json_string_value(key));
        json_array_append_new(keys, key);
    }
    json_sort_strings(keys);
    json_t *recent = json_array();
    JSON_EACH (key, keys)
        if (key_index + SHOWN_EVENTS >= json_array_size(keys))
            json_array_append(recent, json_at(by_time, json_string_value(key)));
    return recent;
}

/* Events are extra: a user who may not read them still gets the rest. */
static void add_events(struct view *view, json_t *entry)
{
    AUTO_BUF struct buf target = {0};
    AUTO_BUF struct buf body = {0};
    AUTO_FREE char *selector =
        xasprintf("involvedObject.uid=%s", str_or(json_str_at(entry, "uid"), ""));
    k8s_request_path(&(struct k8s_request){K8S_LIST, &k8s_events, json_str_at(entry, "namespace")},
                     &target);
    k8s_query_add(&target, "fieldSelector", selector);
    bool read = http_succeeded(session_get(view->session, target.data, &body, &(struct error){0}));
    AUTO_JSON json_t *list = read ? json_parse(span_of_buf(&body), NULL) : NULL;
    json_put_at(entry, recent_events(json_at(list, "items")), "events");
}

/* To list Events is dear, so a view at rest keeps those that it has. */
static void refresh_events(struct view *view, json_t *entry)
{
    const json_t *old = json_find(view->shown, "uid", json_str_at(entry, "uid"));
    if (json_at(old, "events") && clock_steady() > view->changed_at + EVENT_LAG)
        json_put_at(entry, json_incref(json_at(old, "events")), "events");
    else
        add_events(view, entry);
}

static json_t *spec_of(const struct view *view, const json_t *entry)
{
    const char *namespace = json_str_at(entry, "namespace");
    if (!json_at(entry, "isb"))
        return NULL;
    struct span spec = scan_at(k8s_cache_get(cluster_cache(view->cluster, STORE_PIPELINES),
                                             namespace, json_str_at(entry, "child")),
                               "spec");
    if (!spec.start)
        spec = scan_at(k8s_cache_get(cluster_cache(view->cluster, STORE_PIPELINE_ROLLOUTS),
                                     namespace, json_str_at(entry, "name")),
                       "spec", "pipeline", "spec");
    return spec.start ? json_parse(spec, NULL) : NULL;
}

static void draw(const struct view *view, const json_t *entries, struct buf *out)
{
    fleets_put(out, view->fleets);
    if (view->target.kind == POLICY) {
        fleets_put_members(out, entries);
        return;
    }
    if (json_array_size(entries) == 0) {
        put(out, STYLE_PLAIN, "No rollouts%s%s", view->namespace ? " in namespace " : "",
            str_or(view->namespace, ""));
        buf_putc(out, '\n');
    }
    if (!view->target.name)
        overview_put_tree(out, entries, view->fleets, clock_wall());
    for (size_t i = 0; view->target.name && i < json_array_size(entries); i++) {
        AUTO_JSON json_t *spec = spec_of(view, json_array_get(entries, i));
        overview_put_detail(out, json_array_get(entries, i), spec, clock_wall());
    }
}

/* Overwrites the screen line by line, which does not flicker as clearing it would. Long lines are
 * cut meanwhile, or the top would scroll away. */
static void repaint(const char *frame)
{
    fputs("\033[H\033[?7l", stdout);
    for (size_t rows = terminal_height(); *frame && rows > 2; rows--) {
        size_t length = strcspn(frame, "\n");
        printf("\033[K%.*s\n", (int)length, frame);
        frame += length + (frame[length] == '\n');
    }
    printf("\033[J%s\033[?7h", *frame ? "...\n" : "");
}

/* A line for each rollout whose state or message is new. */
static void put_progress(struct buf *out, const json_t *before, const json_t *entries)
{
    AUTO_JSON json_t *known = json_object();
    JSON_EACH (entry, before)
        json_put_at(known, json_incref(entry), str_or(json_str_at(entry, "uid"), ""));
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

static bool is_live(void)
{
    return watching && terminal_is_interactive() && !output_is("json");
}

static void print_report(const struct view *view, const json_t *entries)
{
    AUTO_JSON json_t *report =
        json_pack("{s:O, s:O}", "rollouts", entries, "policies", view->fleets);
    print_json(report);
}

static void show(struct view *view)
{
    AUTO_JSON json_t *entries = overview_new(view->cluster, &view->target);
    bool only_waiting = waiting && !watching;
    bool progress = only_waiting && !output_is("json");
    JSON_EACH (entry, entries)
        if (view->target.name && view->target.kind != POLICY && !progress)
            refresh_events(view, entry);

    bool live = is_live();
    AUTO_JSON json_t *fleets_before = view->fleets;
    view->fleets = fleets_new(view->cluster, &view->target);
    bool news = !json_equal(entries, view->shown) || !json_equal(fleets_before, view->fleets);
    AUTO_BUF struct buf out = {0};
    if (output_is("json") && !only_waiting && news)
        print_report(view, entries);
    else if (progress)
        put_progress(&out, view->shown, entries);
    else if (!output_is("json") && (live || news))
        draw(view, entries, &out);

    if (live)
        repaint(buf_text(&out));
    else if (out.length > 0)
        printf("%s%s", view->shown && !progress ? "\n" : "", out.data);
    fflush(stdout);
    json_decref(view->shown);
    view->shown = TAKE(entries);
}

/* The exit code of --wait, or STILL_WAITING. */
static int outcome(const struct view *view, msec_t deadline)
{
    if (json_array_size(view->shown) == 0) {
        complain("what was waited for has been deleted");
        return EXIT_NEGATIVE;
    }
    int code = EXIT_SUCCESS;
    JSON_EACH (entry, view->shown) {
        if (overview_outlook(entry) == OUTLOOK_LOST) {
            complain("%s %s is %s", json_str_at(entry, "kind"), json_str_at(entry, "name"),
                     json_str_at(entry, "state"));
            return EXIT_NEGATIVE;
        }
        code = overview_outlook(entry) == OUTLOOK_PENDING ? STILL_WAITING : code;
    }
    if (code != STILL_WAITING || clock_steady() < deadline)
        return code;
    complain("timed out after %s", duration_format(timeout).text);
    return EXIT_NEGATIVE;
}

static void on_timer(uv_timer_t *timer)
{
    struct view *view = timer->data;
    view->due = true;
    uv_stop(timer->loop);
}

static void on_signal(uv_signal_t *signal, int number)
{
    (void)number;
    struct view *view = signal->data;
    view->due = view->interrupted = true;
}

static void on_wake(void *context, const char *key, enum queue_priority priority)
{
    (void)key;
    (void)priority;
    struct view *view = context;
    if (view->timer && !view->changed)
        timer_after(view->timer, REDRAW_DELAY, on_timer);
    view->changed = true;
    view->changed_at = clock_steady();
}

static int follow_until_done(struct view *view)
{
    msec_t deadline = clock_steady() + timeout;
    if (is_live())
        fputs("\033[2J", stdout);
    while (!view->interrupted && !ferror(stdout)) {
        /* Each second at least, for the times that are shown. */
        view->changed = view->due = false;
        timer_after(view->timer, SECOND, on_timer);
        show(view);
        int code = waiting ? outcome(view, deadline) : STILL_WAITING;
        if (code != STILL_WAITING)
            return code;
        while (!view->due)
            uv_run(&view->session->loop, UV_RUN_ONCE);
    }
    return waiting ? EXIT_NEGATIVE : EXIT_SUCCESS;
}

static int follow(struct view *view)
{
    struct k8s_watch *watches[SHOWN_STORES] = {0};
    for (enum store store = 0; store < (view->sees_policies ? STORE_POLICIES + 1U : STORE_POLICIES); store++)
        watches[store] = k8s_watch_start(
            view->session->client,
            (struct k8s_watch_options){store_infos[store].resource, view->namespace,
                                       .cache = cluster_cache(view->cluster, store),
                                       .is_optional = store_infos[store].is_optional});
    struct stop_signals signals;
    stop_signals_start(&signals, &view->session->loop, on_signal, view);
    view->timer = timer_new(&view->session->loop, view);
    log_set_level(LOG_ERROR); /* a view that has lost its server must say so */

    int code = follow_until_done(view);
    /* What decided the exit code, though the caches may have moved on since. */
    if (output_is("json") && !watching)
        print_report(view, view->shown);
    handle_free(TAKE(view->timer));
    stop_signals_close(&signals);
    for (size_t i = 0; i < SHOWN_STORES; i++)
        k8s_watch_free(watches[i]);
    return code;
}

/* Policies are extra: a user who may not read them still gets the rest. */
static int read_cluster(struct view *view, struct error *err)
{
    for (enum store store = 0; store < STORE_POLICIES; store++)
        if (session_list(view->session, view->cluster, store, view->namespace, err) < 0)
            return -1;
    view->sees_policies =
        session_list(view->session, view->cluster, STORE_POLICIES, view->namespace, err) == 0;
    return view->sees_policies || view->target.kind != POLICY ? 0 : -1;
}

static int look(struct view *view, struct error *err)
{
    if (read_cluster(view, err) < 0)
        return -1;
    bool of_policy = view->target.kind == POLICY;
    AUTO_JSON json_t *entries = overview_new(view->cluster, &view->target);
    AUTO_JSON json_t *fleets = fleets_new(view->cluster, &view->target);
    if (view->target.name && json_array_size(of_policy ? fleets : entries) == 0)
        return error_set(err, "no %s %s in %s%s", of_policy ? "policy" : "rollout",
                         view->target.name, view->namespace ? "namespace " : "any namespace",
                         str_or(view->namespace, ""));
    if (waiting && json_array_size(entries) == 0)
        return error_set(err, "there are no rollouts to wait for");
    if (watching || waiting)
        return follow(view);
    show(view);
    return EXIT_SUCCESS;
}

static int run(const char *name, struct error *err)
{
    if (timeout != NOT_GIVEN && !waiting)
        return error_set(err, "--timeout needs --wait");
    if (timeout == NOT_GIVEN)
        timeout = DEFAULT_TIMEOUT;
    AUTO_SESSION struct session session = {0};
    struct view view = {&session};
    if (output_check(err, "json") < 0 || target_parse(name, &view.target, err) < 0 ||
        session_open(&session, err) < 0)
        return -1;
    view.namespace = all_namespaces ? NULL : session.namespace;
    view.cluster = cluster_new(shared_flags.system_namespace,
                               (struct cluster_hooks){on_wake, .context = &view});
    int code = look(&view, err);
    cluster_free(view.cluster);
    json_decref(view.shown);
    json_decref(view.fleets);
    return code;
}

static const struct flag flags[] = {
    FLAG_OF_NAMESPACE,
    {"all-namespaces", FLAG_BOOL, &all_namespaces, NULL, "Look in every namespace.", 'A'},
    {"watch", FLAG_BOOL, &watching, NULL, "Redraw on every change, until interrupted.", 'w'},
    {"wait", FLAG_BOOL, &waiting, NULL, "Show progress until all are rolled out and healthy."},
    {"timeout", FLAG_DURATION, &timeout, "TIME", "How long --wait waits (10m)."},
    FLAG_OF_JSON_OUTPUT,
    FLAGS_OF_CLUSTER,
    FLAG_OF_SYSTEM_NAMESPACE,
    {NULL},
};

const struct command command_status = {
    .name = "status",
    .summary = "Show rollouts, their health and what they wait for",
    .usage = "[[KIND/]NAME] [FLAGS]",
    .description = "Shows a tree of rollouts and their children, all about one rollout, or how\n"
                   "far a RolloutPolicy has come. With --wait it exits 0 once they are rolled\n"
                   "out and healthy (or paused as declared), and 1 if one or its trial has\n"
                   "failed, one is blocked, or time runs out.\n"
                   "\n"
                   "Examples:\n"
                   "  trimtab status -A\n"
                   "  trimtab status policy/payments --watch\n"
                   "  trimtab status orders --wait --timeout 5m",
    .flags = flags,
    .most_operands = 1,
    .run = run,
};
