/* Accounts for every message of every pipeline. A flow is kept by name and outlives its Pipeline,
 * as buffers do. */
#pragma once

#include "tests/sim/flow.h"

struct ledger;

struct ledger *ledger_new(void);
void ledger_free(struct ledger *ledger);

/* A pipeline's flow, advanced to `now`; an empty one if it had none. The ledger owns it. */
struct flow *ledger_flow(struct ledger *ledger, const char *namespace, const char *pipeline,
                         msec_t now);

/* Like flow_create_buffer(), and notes that the pipeline uses the ISB. */
void ledger_create_buffer(struct ledger *ledger, const char *namespace, const char *pipeline,
                          const char *isb, const char *buffer, msec_t now);

/* Deletes an ISB's buffers, and so loses all that they hold. */
void ledger_delete_isb(struct ledger *ledger, const char *namespace, const char *isb, msec_t now);

/* The sum over all pipelines. For one, use flow_totals(). */
struct flow_totals ledger_totals(struct ledger *ledger, msec_t now);

/* A new object with "produced", "delivered", "lost" and "buffered". Its "pipelines" has the same
 * for each "namespace/pipeline", and "lostNumbers": a list of [first, last]. */
json_t *ledger_report(struct ledger *ledger, msec_t now);
