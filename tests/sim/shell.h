/* Runs the simulator against an API server. */
#pragma once

#include "k8s/config.h"
#include "tests/sim/sim.h"

/* Each may be NULL. */
struct sim_outlets {
    const char *ledger_file; /* written on SIGUSR1 and before returning */
    const char *daemon_address;
};

/* Returns after SIGINT or SIGTERM. Borrows its arguments. */
int sim_shell_run(const struct k8s_config *config, const struct sim_options *options,
                  const struct sim_outlets *outlets, struct error *err);
