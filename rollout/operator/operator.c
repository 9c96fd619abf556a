#include "rollout/operator/operator.h"

#include "core/clock.h"
#include "core/metrics.h"
#include "core/server.h"
#include "core/text.h"
#include "k8s/object.h"
#include "rollout/api/names.h"
#include "rollout/operator/executor.h"
#include "rollout/operator/fleet_gauges.h"
#include "rollout/operator/gauges.h"
#include "rollout/operator/watches.h"

/* Well within the 30 s that Kubernetes gives a pod by default. */
#define STOP_LIMIT (5 * SECOND)
#define RELEASE_LIMIT (2 * SECOND)
#define STOP_POLL ((msec_t)10)

enum {
    HTTP_UNAVAILABLE = 503
};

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
    struct watches *watches;
    struct k8s_lease *lease;
    bool leads;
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
    AUTO_JSON json_t *message = json_message("%s", problem);
    AUTO_JSON json_t *about = k8s_reference(&k8s_config_maps, config_map);
    log_about(LOG_WARN, title, "InvalidConfig: %s", json_string_value(message));
    k8s_record(process->recorder, about, true, "InvalidConfig", json_string_value(message));
}

static void on_follow(void *context, struct interest *interest, bool wanted)
{
    const struct process *process = context;
    watches_follow(process->watches, interest, wanted);
}

static void on_leadership(void *context, bool leads)
{
    struct process *process = context;
    process->leads = leads && !process->stop_by;
    k8s_recorder_hold(process->recorder, !process->leads);
    if (process->leads)
        executor_start(process->executor, process->lease);
    else
        executor_abort(process->executor);
}

/* A pass on half a view would take what is not yet listed for deleted. So only now is it worth
 * holding the Lease. */
static void on_synced(void *context)
{
    struct process *process = context;
    const struct operator_options *options = process->options;
    log_info("ready: the caches are in step with the cluster");
    if (!options->leader_elect)
        on_leadership(process, true);
    else if (!process->stop_by)
        process->lease = k8s_lease_start(
            process->client,
            (struct k8s_lease_options){options->system_namespace, options->lease_name,
                                       options->lease_duration, on_leadership, process});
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
    size_t backlog = process->leads ? executor_backlog(process->executor, PIPELINE_ROLLOUT) : 0;
    reply->content_type = METRICS_CONTENT_TYPE;
    telemetry_write(
        process->telemetry,
        (struct readings){process->leads, backlog, k8s_client_request_count(process->client)},
        &reply->body);
    if (!process->leads) /* or every rollout would count once for each replica */
        return;
    gauges_write(process->cluster, clock_wall(), &reply->body);
    fleet_gauges_write(process->cluster, &reply->body);
}

static void serve_probes(void *context, const char *path, struct server_reply *reply)
{
    const struct process *process = context;
    if (!str_in(path, "/healthz", "/readyz")) {
        not_found(reply, "/healthz and /readyz");
        return;
    }
    if (streq(path, "/readyz"))
        watches_describe_missing(process->watches, &reply->body);
    if (reply->body.length > 0)
        reply->status = HTTP_UNAVAILABLE;
    else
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

static void continue_stopping(uv_timer_t *timer)
{
    struct process *process = timer->data;
    msec_t overdue = clock_steady() - process->stop_by;
    bool idle = executor_is_idle(process->executor) && k8s_recorder_is_idle(process->recorder);
    if (overdue >= RELEASE_LIMIT ||
        ((idle || overdue >= 0) && (!process->lease || k8s_lease_release(process->lease))))
        uv_stop(&process->loop);
    else
        timer_after(timer, STOP_POLL, continue_stopping);
}

static void on_signal(uv_signal_t *signal, int number)
{
    (void)number;
    struct process *process = signal->data;
    if (process->stop_by) {
        uv_stop(&process->loop);
        return;
    }
    log_info("stopping");
    process->stop_by = clock_steady() + STOP_LIMIT;
    executor_stop(process->executor);
    continue_stopping(process->stop_timer);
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
    k8s_client_set_service_access(
        process->client,
        str_or(options->daemon_access, config->in_cluster ? K8S_ACCESS_DIRECT : K8S_ACCESS_PROXY));
    process->recorder = k8s_recorder_new(process->client, FIELD_MANAGER);
    k8s_recorder_hold(process->recorder, true);
    process->telemetry = telemetry_new();
    process->cluster =
        cluster_new(options->system_namespace,
                    (struct cluster_hooks){on_wake, on_configured, on_follow, process});
    process->executor =
        executor_new(process->client, process->recorder, process->cluster, process->telemetry);
    process->stop_timer = timer_new(&process->loop, process);
    stop_signals_start(&process->signals, &process->loop, on_signal, process);
    process->watches = watches_start(process->client, process->cluster, &options->namespaces,
                                     options->watch_silence, on_synced, process);
    return 0;
}

static void release(struct process *process)
{
    watches_free(process->watches);
    k8s_lease_free(process->lease);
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
