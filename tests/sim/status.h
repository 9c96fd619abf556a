/* The status that a pass builds. Every `message` is a JSON string, or NULL, and is taken over. */
#pragma once

#include "tests/sim/pass.h"

/* Throws away what the pass has done to the status. */
void sim_status_restore(struct sim_pass *pass);

/* Observes the generation, and leaves only the conditions `types`, all Unknown. */
void sim_status_begin(struct sim_pass *pass, const char *const *types);

const char *sim_phase(const struct sim_pass *pass);
void sim_set_phase(struct sim_pass *pass, const char *phase, json_t *message);
void sim_set_condition(struct sim_pass *pass, const char *type, bool status, const char *reason,
                       json_t *message);

/* Sets Configured. If there is a `problem`, reports it and returns false. */
bool sim_configure(struct sim_pass *pass, json_t *problem);

/* Reports that deploying failed, dropping all that was set since sim_configure(). */
void sim_write_undeployed(struct sim_pass *pass, const char *reason, json_t *message);

/* Appends a write of the status, unless it is the stored one. */
void sim_write_status(struct sim_pass *pass);
