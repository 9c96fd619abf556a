#include "core/log.h"
#include "core/text.h"
#include "k8s/client.h"
#include "k8s/object.h"
#include "rollout/cli/command.h"
#include "rollout/cli/session.h"
#include "rollout/operator/operator.h"

static struct operator_options options = {
    .metrics_address = ":8080",
    .probe_address = ":8081",
    .watch_silence = 90 * SECOND,
    .lease_name = "numaplane-controller-lock",
    .lease_duration = 15 * SECOND,
};

static const struct flag flags[] = {
    FLAGS_OF_CLUSTER,
    FLAG_OF_SYSTEM_NAMESPACE,
    {"watch-namespace", FLAG_LIST, &options.namespaces, "NAME",
     "Serve only this namespace. May be repeated."},
    {"watch-silence", FLAG_DURATION, &options.watch_silence, "TIME",
     "How long a silent watch is trusted (90s)."},
    {"daemon-access", FLAG_STRING, &options.daemon_access, "WAY",
     "The way to Numaflow's daemons: direct (in a pod), proxy, or a URL."},
    {"leader-elect", FLAG_BOOL, &options.leader_elect, NULL, "Act only while holding the Lease."},
    {"lease-name", FLAG_STRING, &options.lease_name, "NAME",
     "Its name (numaplane-controller-lock)."},
    {"lease-duration", FLAG_DURATION, &options.lease_duration, "TIME",
     "How long a dead leader is waited for (15s)."},
    {"metrics-bind-address", FLAG_STRING, &options.metrics_address, "ADDRESS",
     "Where to serve /metrics (:8080); 0 for nowhere."},
    {"health-probe-bind-address", FLAG_STRING, &options.probe_address, "ADDRESS",
     "Where to serve /healthz and /readyz (:8081); 0 for nowhere."},
    {NULL},
};

static int check_options(struct error *err)
{
    if (!k8s_is_dns_name(options.system_namespace))
        return error_set(err, "--system-namespace must be the name of a namespace");
    for (size_t i = 0; i < options.namespaces.count; i++)
        if (!k8s_is_dns_name(options.namespaces.items[i]))
            return error_set(
                err, "--watch-namespace takes the name of one namespace; repeat it for more");
    if (options.watch_silence < 3 * SECOND || options.watch_silence > HOUR)
        return error_set(err, "--watch-silence must be from 3s to 1h");
    const char *access = options.daemon_access;
    if (access && !str_in(access, K8S_ACCESS_DIRECT, K8S_ACCESS_PROXY) &&
        !str_starts(access, "http://") && !str_starts(access, "https://"))
        return error_set(err, "--daemon-access must be direct, proxy, or the URL of a proxy "
                              "such as http://127.0.0.1:8001");
    if (!k8s_is_dns_name(options.lease_name))
        return error_set(err, "--lease-name must be lower-case letters, digits, '-' and '.'");
    if (options.lease_duration < SECOND || options.lease_duration > HOUR ||
        options.lease_duration % SECOND != 0)
        return error_set(err, "--lease-duration must be whole seconds, from 1s to 1h");
    return 0;
}

static int run(const struct string_list *operands, struct error *err)
{
    (void)operands;
    options.system_namespace = shared_flags.system_namespace;
    if (check_options(err) < 0)
        return -1;
    struct k8s_config config;
    struct error failure;
    int result = session_load_config(&config, &failure);
    if (result == 0) {
        result = operator_run(&config, &options, &failure);
        k8s_config_free(&config);
    }
    if (result < 0)
        log_error("%s", failure.message);
    return result < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}

const struct command command_run = {
    .name = "run",
    .summary = "Run the operator",
    .usage = "[FLAGS]",
    .description = "Runs the operator for a whole cluster, until SIGINT or SIGTERM.\n"
                   "\n"
                   "Example:\n"
                   "  trimtab run --context staging --metrics-bind-address 127.0.0.1:8080",
    .flags = flags,
    .run = run,
};
