#include "rollout/retire/cleanup.h"

#include "rollout/observe/family.h"

static bool job_has_ended(const json_t *job)
{
    return json_int_at(job, "status", "succeeded") > 0 || k8s_condition_is_true(job, "Complete") ||
           k8s_condition_is_true(job, "Failed");
}

static bool concerns(const struct round *r, const json_t *job)
{
    return !r->kind->uses_isb || family_has_had(r, cleaned_pipeline(k8s_name(job)).text);
}

bool cleanup_is_over(struct round *r)
{
    const json_t *jobs = round_tagged(r, STORE_JOBS, NULL);
    JSON_EACH (job, jobs)
        if (concerns(r, job) && !job_has_ended(job) &&
            round_await(r, WAIT_CLEANUP, k8s_created_at(job),
                        "Waiting for Job %s to delete old buffers", k8s_name(job)))
            return false;
    /* A Job is created just before its Pipeline goes, and the two watches are not in step. */
    return round_confirm_all(r, &k8s_jobs, NUMAFLOW_JOBS, NULL);
}
