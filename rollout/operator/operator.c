#include "rollout/operator/operator.h"

#include "core/clock.h"
#include "core/metrics.h"
#include "core/server.h"
#include "core/text.h"
#include "k8s/object.h"
#include "k8s/watch.h"
#include "rollout/operator/executor.h"
#include "rollout/plan/api.h"

/* Well within the 30 s that Kubernetes gives a pod by default. */
#define STOP_LIMIT (5 * SECOND)
#define STOP_POLL ((msec_t)10)

enum {
    HTTP_UNAVAILABLE = 503
};

/* `operator` is a keyword to the formatter. */
struct process {
    const struct operator_options *options;
    uv_loop_t loop;
    struct stop_signals signals;
    struct server *metrics_server, *probe_server;
    struct k8s_client *client;
    struct k8s_recorder *recorder;
    struct telemetry *telemetry;
    struct cluster *cluster;
    struct executor *executor;
    struct k8s_watch *watches[STORE_COUNT];
    bool synced;
    uv_timer_t *stop_timer;
    msec_t stop_by; /* 0 until a signal comes */
};

static void on_wake(void *context, const char *key, enum queue_priority priority)
{
    const struct process *process = context;
    executor_wake(process->executor, key, priority);
}

static void on_configured(void *context, const json_t *config_map, const char *problem)
{
    const struct process *process = context;
    log_set_level(process->cluster->config.settings.log_level);
    if (!problem)
        return;
    AUTO_FREE char *title =
        xasprintf("ConfigMap %s/%s", k8s_namespace(config_map), k8s_name(config_map));
    AUTO_JSON json_t *message = json_message("%s. The last good values stay in force", problem);
    AUTO_JSON json_t *about = k8s_reference(&k8s_config_maps, config_map);
    log_about(LOG_WARN, title, "InvalidConfig: %s", json_string_value(message));
    k8s_record(process->recorder, about, true, "InvalidConfig", json_string_value(message));
}

/* A pass on half a view would take what is not yet listed for deleted. */
static void on_synced(void *context)
{
    struct process *process = context;
    for (size_t i = 0; i < STORE_COUNT; i++)
        if (!k8s_watch_is_synced(process->watches[i]))
            return;
    if (process->synced || process->stop_by)
        return;
    process->synced = true;
    log_info("ready: the caches are in step with the cluster");
    executor_start(process->executor);
}

static void start_watches(struct process *process)
{
    for (size_t i = 0; i < STORE_COUNT; i++) {
        const struct store_info *info = &store_infos[i];
        process->watches[i] = k8s_watch_start(
            process->client,
            (struct k8s_watch_options){
                .resource = info->resource,
                .namespace = info->in_system_namespace ? process->options->system_namespace : NULL,
                .labels = info->labels,
                .fields = info->fields,
                .if_missing = info->if_missing,
                .cache = cluster_cache(process->cluster, (enum store)i),
                .synced = on_synced,
                .context = process,
            });
    }
}

static void not_found(struct server_reply *reply, const char *paths)
{
    reply->status = HTTP_NOT_FOUND;
    buf_printf(&reply->body, "not found; this port serves %s\n", paths);
}

static void serve_metrics(void *context, const char *path, struct server_reply *reply)
{
    const struct process *process = context;
    if (!streq(path, "/metrics")) {
        not_found(reply, "/metrics");
        return;
    }
    struct gauges gauges = {process->cluster,
                            .requests = k8s_client_request_count(process->client)};
    for (size_t i = 0; i < KIND_COUNT; i++)
        gauges.backlog[i] = executor_backlog(process->executor, &rollout_kinds[i]);
    reply->content_type = METRICS_CONTENT_TYPE;
    telemetry_write(process->telemetry, &gauges, &reply->body);
}

static void serve_probes(void *context, const char *path, struct server_reply *reply)
{
    const struct process *process = context;
    if (!str_in(path, "/healthz", "/readyz")) {
        not_found(reply, "/healthz and /readyz");
        return;
    }
    for (size_t i = 0; i < STORE_COUNT && streq(path, "/readyz"); i++) {
        if (!k8s_watch_is_synced(process->watches[i])) {
            reply->status = HTTP_UNAVAILABLE;
            buf_printf(&reply->body, "waiting for a list of %s\n", store_infos[i].resource->plural);
        }
    }
    if (reply->body.length == 0)
        buf_puts(&reply->body, "ok\n");
}

static int listen_on(struct process *process, const char *flag, const char *address,
                     server_handler_fn *handler, struct server **ret, struct error *err)
{
    if (streq(address, "0"))
        return 0;
    *ret = server_new(&process->loop, address, handler, process, err);
    return *ret ? 0 : error_wrap(err, "%s (0 turns it off)", flag);
}

static void stop_when_idle(uv_timer_t *timer)
{
    struct process *process = timer->data;
    bool idle = executor_is_idle(process->executor) && k8s_recorder_is_idle(process->recorder);
    if (idle || clock_steady() >= process->stop_by)
        uv_stop(&process->loop);
    else
        timer_after(timer, STOP_POLL, stop_when_idle);
}

/* A second signal stops it at once. */
static void on_signal(uv_signal_t *signal, int number)
{
    (void)number;
    struct process *process = signal->data;
    if (!process->stop_by)
        log_info("stopping");
    process->stop_by = clock_steady() + (process->stop_by ? 0 : STOP_LIMIT);
    executor_stop(process->executor);
    stop_when_idle(process->stop_timer);
}

static int start(struct process *process, const struct k8s_config *config, struct error *err)
{
    const struct operator_options *options = process->options;
    process->client =
        k8s_client_new(&process->loop, config, FIELD_MANAGER "/" TRIMTAB_VERSION, err);
    if (!process->client ||
        listen_on(process, "--metrics-bind-address", options->metrics_address, serve_metrics,
                  &process->metrics_server, err) < 0 ||
        listen_on(process, "--health-probe-bind-address", options->probe_address, serve_probes,
                  &process->probe_server, err) < 0)
        return -1;

    log_info("Trimtab " TRIMTAB_VERSION " is starting, on %s", config->server);
    process->recorder = k8s_recorder_new(process->client, FIELD_MANAGER);
    process->telemetry = telemetry_new();
    process->cluster = cluster_new(options->system_namespace,
                                   (struct cluster_hooks){on_wake, on_configured, process});
    process->executor =
        executor_new(process->client, process->recorder, process->cluster, process->telemetry);
    process->stop_timer = timer_new(&process->loop, process);
    stop_signals_start(&process->signals, &process->loop, on_signal, process);
    start_watches(process);
    return 0;
}

static void release(struct process *process)
{
    for (size_t i = 0; i < STORE_COUNT; i++)
        k8s_watch_free(process->watches[i]);
    stop_signals_close(&process->signals);
    handle_free(process->stop_timer);
    executor_free(process->executor);
    cluster_free(process->cluster);
    telemetry_free(process->telemetry);
    k8s_recorder_free(process->recorder);
    server_free(process->probe_server);
    server_free(process->metrics_server);
    k8s_client_free(process->client);
}

int operator_run(const struct k8s_config *config, const struct operator_options *options,
                 struct error *err)
{
    struct process process = {options};
    int result = uv_loop_init(&process.loop);
    if (result < 0)
        return error_set(err, "cannot start an event loop: %s", uv_strerror(result));
    result = start(&process, config, err);
    if (result == 0)
        uv_run(&process.loop, UV_RUN_DEFAULT);
    release(&process);
    if (loop_close(&process.loop) < 0 && result == 0)
        return error_set(err, "a handle was left open at exit");
    return result;
}
