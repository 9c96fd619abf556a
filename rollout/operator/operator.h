/* This file runs the operator as a process: its watches, its listeners, and its way from start to
 * stop. */
#pragma once

#include "core/flags.h"
#include "core/units.h"
#include "k8s/config.h"

struct operator_options {
    const char *system_namespace;
    const char *metrics_address, *probe_address; /* "0" for no listener */
    struct string_list namespaces;               /* none for all */
    const char *daemon_access; /* as in k8s/client.h; NULL to go by where it runs */
    msec_t watch_silence;
    bool leader_elect;
    const char *lease_name;
    msec_t lease_duration;
};

/* Runs until SIGINT or SIGTERM. Fails only if it cannot start. */
int operator_run(const struct k8s_config *config, const struct operator_options *options,
                 struct error *err);
