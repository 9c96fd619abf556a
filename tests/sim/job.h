/* The Jobs that create and delete buffers. The simulator also stands in for the Job controller. */
#pragma once

#include "tests/sim/pass.h"

enum sim_job_task {
    SIM_JOB_CREATE,
    SIM_JOB_DELETE,
    SIM_JOB_CLEAN_UP, /* has no owner, since it must outlive its Pipeline */
};

/* Appends the creation of a Job for the pass's Pipeline. The lists of names are borrowed. */
struct sim_write *sim_write_job(struct sim_pass *pass, enum sim_job_task task,
                                const json_t *buffers, const json_t *buckets);
