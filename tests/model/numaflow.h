/* Hosts the Numaflow simulator in the model. */
#pragma once

#include "tests/model/api.h"
#include "tests/sim/sim.h"

#define NUMAFLOW_WRITER "numaflow"

struct numaflow {
    struct sim_options options; /* may be changed at any time */
    msec_t down_until;          /* its controller does nothing until then; pods go on */
    bool stopped;               /* likewise, until further notice */
    /* Trimtab's writes when a phase first changed, since this was set to -1. */
    int64_t writes_before_news;
    struct sim *sim;
    struct sim_pass *pass;
    msec_t turn_at; /* of its next turn, or 0 */
};

struct numaflow *numaflow_new(struct world *world);
void numaflow_free(struct world *world);
void numaflow_observe(struct world *world, const struct api_change *change);
void numaflow_set_stopped(struct world *world, bool stopped);

struct flow_totals numaflow_totals(struct world *world, const char *pipeline);
bool numaflow_is_ingesting(struct world *world, const char *pipeline);
