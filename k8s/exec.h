/* This file runs a kubeconfig's exec plugin without blocking the loop. Internal to k8s/. */
#pragma once

#include "k8s/config.h"

#include <uv.h>

/* Gets the `status` of the plugin's ExecCredential, or NULL and a problem. Both are borrowed. */
typedef void exec_done_fn(void *context, const json_t *status, const char *problem);

struct exec_run;

/* Fails if the config's plugin insists on a terminal that it cannot have. */
int exec_check(const struct k8s_config *config, struct error *err);

/* Borrows `config`. Calls `done` once, never before it returns, unless the run is cancelled. */
struct exec_run *exec_start(uv_loop_t *loop, const struct k8s_config *config, exec_done_fn *done,
                            void *context);

/* Kills the plugin. Accepts NULL. */
void exec_cancel(struct exec_run *run);
