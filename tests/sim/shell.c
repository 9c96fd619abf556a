#include "tests/sim/shell.h"

#include "core/clock.h"
#include "core/log.h"
#include "core/loop.h"
#include "core/server.h"
#include "k8s/watch.h"

#include <errno.h>
#include <signal.h>
#include <string.h>

enum {
    PASSES_IN_FLIGHT = 16,
    PASSES_PER_TURN = 256, /* then the loop gets to read its sockets */
};

/* Carries one pass at a time, with one request in flight. */
struct runner {
    struct shell *shell;
    struct sim_pass *pass; /* NULL while it is idle */
};

struct shell {
    uv_loop_t loop;
    struct sim *sim;
    struct k8s_client *client;
    struct k8s_watch *watches[SIM_KIND_COUNT];
    struct runner runners[PASSES_IN_FLIGHT];
    uv_timer_t *timer;
    struct stop_signals stop_signals;
    uv_signal_t *ledger_signal;
    struct sim_outlets outlets;
    struct server *daemons;
    int64_t ledger_sequence;
    bool ready;
};

static void on_timer(uv_timer_t *timer);
static void on_reply(void *context, const struct k8s_reply *reply);

static void run_soon(struct shell *shell)
{
    if (shell->ready)
        timer_after(shell->timer, 0, on_timer);
}

static void end_pass(struct runner *runner)
{
    sim_pass_end(TAKE(runner->pass), clock_wall());
}

static void send_next(struct runner *runner)
{
    const struct k8s_request *request = sim_pass_request(runner->pass);
    if (request)
        k8s_send(runner->shell->client, request, on_reply, runner);
    else
        end_pass(runner);
}

static void on_reply(void *context, const struct k8s_reply *reply)
{
    struct runner *runner = context;
    const struct k8s_request *request = sim_pass_request(runner->pass);
    bool routine = reply->status == HTTP_CONFLICT || reply->status == HTTP_NOT_FOUND;
    if (!http_succeeded(reply->status))
        log_about(routine ? LOG_INFO : LOG_WARN, NULL, "could not %s %s %s/%s: %s",
                  k8s_verb_name(request->verb), request->resource->kind, request->namespace,
                  request->name, reply->problem);
    sim_pass_reply(runner->pass, reply->status, reply->body, reply->problem);
    send_next(runner);
    run_soon(runner->shell);
}

static struct runner *idle_runner(struct shell *shell)
{
    for (size_t i = 0; i < COUNT(shell->runners); i++)
        if (!shell->runners[i].pass)
            return &shell->runners[i];
    return NULL;
}

static void on_timer(uv_timer_t *timer)
{
    struct shell *shell = timer->data;
    for (int i = 0; i < PASSES_PER_TURN; i++) {
        struct runner *runner = idle_runner(shell);
        if (!runner)
            return; /* the next reply comes back here */
        msec_t now = clock_wall();
        *runner = (struct runner){shell, sim_step(shell->sim, now)};
        if (!runner->pass) {
            msec_t due = sim_next_due(shell->sim);
            if (due != 0)
                timer_after(timer, due - now, on_timer);
            return;
        }
        send_next(runner);
    }
    timer_after(timer, 1, on_timer); /* with no delay, libuv would not poll in between */
}

static void on_change(void *context, enum sim_kind kind, const struct k8s_change *change)
{
    struct shell *shell = context;
    sim_observe(shell->sim, kind, change, clock_wall());
    run_soon(shell);
}

static void on_synced(void *context)
{
    struct shell *shell = context;
    for (enum sim_kind kind = 0; kind < SIM_KIND_COUNT; kind++)
        if (!k8s_watch_is_synced(shell->watches[kind]))
            return;
    if (!shell->ready)
        log_info("the Numaflow simulator is ready");
    shell->ready = true;
    run_soon(shell);
}

/* Through a rename, so that a reader never sees half a file. */
static int write_ledger(struct shell *shell, struct error *err)
{
    if (!shell->outlets.ledger_file)
        return 0;
    AUTO_JSON json_t *report = ledger_report(sim_ledger(shell->sim), clock_wall());
    json_put_at(report, json_integer(++shell->ledger_sequence), "sequence");
    AUTO_FREE char *draft = xasprintf("%s.new", shell->outlets.ledger_file);
    if (json_dump_file(report, draft, JSON_COMPACT) < 0 ||
        rename(draft, shell->outlets.ledger_file) < 0)
        return error_set(err, "cannot write %s: %s", shell->outlets.ledger_file, strerror(errno));
    return 0;
}

static void on_ledger_signal(uv_signal_t *handle, int number)
{
    (void)number;
    struct error err;
    if (write_ledger(handle->data, &err) < 0)
        log_error("%s", err.message);
}

static void on_stop_signal(uv_signal_t *handle, int number)
{
    (void)number;
    uv_stop(handle->loop);
}

static void start(struct shell *shell)
{
    shell->timer = timer_new(&shell->loop, shell);
    stop_signals_start(&shell->stop_signals, &shell->loop, on_stop_signal, shell);
    shell->ledger_signal = xmalloc(sizeof *shell->ledger_signal);
    uv_signal_init(&shell->loop, shell->ledger_signal);
    shell->ledger_signal->data = shell;
    uv_signal_start(shell->ledger_signal, on_ledger_signal, SIGUSR1);

    for (enum sim_kind kind = 0; kind < SIM_KIND_COUNT; kind++) {
        struct k8s_watch_options options = {.resource = sim_resource(kind),
                                            .if_missing = "install Numaflow's CRDs",
                                            .cache = sim_cache(shell->sim, kind),
                                            .synced = on_synced,
                                            .context = shell};
        shell->watches[kind] = k8s_watch_start(shell->client, options);
    }
}

static void stop(struct shell *shell)
{
    for (enum sim_kind kind = 0; kind < SIM_KIND_COUNT; kind++)
        k8s_watch_free(shell->watches[kind]);
    k8s_client_free(shell->client);
    for (size_t i = 0; i < COUNT(shell->runners); i++)
        if (shell->runners[i].pass)
            end_pass(&shell->runners[i]);
    handle_free(shell->timer);
    handle_free(shell->ledger_signal);
    stop_signals_close(&shell->stop_signals);
}

/* The journal of the end-to-end tests reads these lines of the log. */
#define WITNESS "counted with no source: "

static void serve_daemons(void *context, const char *path, struct server_reply *reply)
{
    const struct shell *shell = context;
    msec_t now = clock_wall();
    reply->status = sim_serve_daemon(shell->sim, path, now, &reply->body);
    AUTO_JSON json_t *truth = sim_witness_drain(shell->sim, path, now);
    AUTO_JSON json_t *text = truth ? json_as_text(truth) : NULL;
    if (text)
        log_info(WITNESS "%s", json_string_value(text));
}

static int serve(struct shell *shell, const struct k8s_config *config, struct error *err)
{
    const char *address = shell->outlets.daemon_address;
    if (address && !(shell->daemons = server_new(&shell->loop, address, serve_daemons, shell, err)))
        return -1;
    shell->client = k8s_client_new(&shell->loop, config, "numaflow-sim", err);
    if (!shell->client)
        return -1;
    start(shell);
    uv_run(&shell->loop, UV_RUN_DEFAULT);
    int result = write_ledger(shell, err);
    stop(shell);
    return result;
}

int sim_shell_run(const struct k8s_config *config, const struct sim_options *options,
                  const struct sim_outlets *outlets, struct error *err)
{
    struct shell shell = {.outlets = *outlets};
    int code = uv_loop_init(&shell.loop);
    if (code < 0)
        return error_set(err, "cannot start the event loop: %s", uv_strerror(code));
    shell.sim = sim_new(options, on_change, &shell);
    int result = serve(&shell, config, err);
    server_free(shell.daemons);
    sim_free(shell.sim);
    if (loop_close(&shell.loop) < 0 && result == 0)
        return error_set(err, "a handle was left open");
    return result;
}
