#include "core/log.h"
#include "k8s/object.h"
#include "rollout/cli/command.h"
#include "rollout/operator/operator.h"

static const char *kubeconfig, *context;
static struct operator_options options = {
    .system_namespace = "numaplane-system",
    .metrics_address = ":8080",
    .probe_address = ":8081",
};

static const struct flag flags[] = {
    {"kubeconfig", FLAG_STRING, &kubeconfig, "FILE",
     "Default: $KUBECONFIG, the pod's service account, or ~/.kube/config."},
    {"context", FLAG_STRING, &context, "NAME", "The kubeconfig's context to use."},
    {"system-namespace", FLAG_STRING, &options.system_namespace, "NAME",
     "Where the global ConfigMaps are (numaplane-system)."},
    {"metrics-bind-address", FLAG_STRING, &options.metrics_address, "ADDRESS",
     "Where to serve /metrics (:8080); 0 for nowhere."},
    {"health-probe-bind-address", FLAG_STRING, &options.probe_address, "ADDRESS",
     "Where to serve /healthz and /readyz (:8081); 0 for nowhere."},
    {NULL},
};

static int run(const struct string_list *operands, struct error *err)
{
    (void)operands;
    if (!k8s_is_dns_name(options.system_namespace)) {
        error_set(err, "--system-namespace must be the name of a namespace");
        return EXIT_TROUBLE;
    }
    struct k8s_config config;
    struct error failure;
    int result = k8s_config_load(kubeconfig, context, &config, &failure);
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
