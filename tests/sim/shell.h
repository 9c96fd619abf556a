/* Runs the simulator against an API server. */
#pragma once

#include "k8s/config.h"
#include "tests/sim/sim.h"

/* Returns after SIGINT or SIGTERM. Unless `ledger_file` is NULL, the ledger is written there on
 * SIGUSR1 and before returning. Borrows its arguments. */
int sim_shell_run(const struct k8s_config *config, const struct sim_options *options,
                  const char *ledger_file, struct error *err);
