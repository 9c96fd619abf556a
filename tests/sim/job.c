#include "tests/sim/job.h"

#include "core/parse.h"
#include "core/text.h"
#include "tests/sim/status.h"

#include <string.h>

#define CREATE_COMMAND "isbsvc-create"
#define DELETE_COMMAND "isbsvc-delete"
#define BUFFERS_FLAG "--buffers="

static json_t *list_argument(const char *flag, const json_t *names)
{
    AUTO_BUF struct buf list = {0};
    JSON_EACH (name, names) {
        buf_separate(&list, ",");
        buf_puts(&list, json_string_value(name));
    }
    return json_sprintf("%s%s", flag, buf_text(&list));
}

static json_t *pod_spec_new(enum sim_job_task task, const json_t *buffers, const json_t *buckets)
{
    json_t *args =
        json_pack("[s, o, o]", task == SIM_JOB_CREATE ? CREATE_COMMAND : DELETE_COMMAND,
                  list_argument(BUFFERS_FLAG, buffers), list_argument("--buckets=", buckets));
    return json_pack("{s:s, s:[{s:s, s:s, s:o}]}", "restartPolicy", "OnFailure", "containers",
                     "name", "main", "image", "numaflow-sim", "args", args);
}

struct sim_write *sim_write_job(struct sim_pass *pass, enum sim_job_task task,
                                const json_t *buffers, const json_t *buckets)
{
    static const char *const infixes[] = {
        [SIM_JOB_CREATE] = "cre", [SIM_JOB_DELETE] = "del", [SIM_JOB_CLEAN_UP] = "cln"};
    const json_t *pipeline = pass->object;
    AUTO_FREE char *name = xasprintf("%s-%s-%.6s", k8s_name(pipeline), infixes[task],
                                     sim_hash(json_at(pipeline, "spec")).text);
    json_t *job = sim_child_new(&k8s_jobs, pipeline, name, "pipeline-controller", "job");
    k8s_set_label(job, KEY_PIPELINE_NAME, k8s_name(pipeline));
    k8s_set_annotation(job, KEY_ISB, sim_isb_name(pipeline));
    sim_set_written_at(job, pass->now);
    if (task != SIM_JOB_CLEAN_UP)
        k8s_set_controller(job, &sim_pipelines, pipeline);
    json_put_at(job, pod_spec_new(task, buffers, buckets), "spec", "template", "spec");
    return sim_write(pass, K8S_CREATE, SIM_JOB, job, job);
}

/* The API server accepts Complete only beside SuccessCriteriaMet and both times. */
static void write_completion(struct sim_pass *pass)
{
    struct short_text now = timestamp_format(pass->now);
    json_object_update_new(pass->status,
                           json_pack("{s:i, s:s, s:s, s:[{s:s, s:s}, {s:s, s:s}]}", "succeeded", 1,
                                     "startTime", now.text, "completionTime", now.text,
                                     "conditions", "type", "SuccessCriteriaMet", "status", "True",
                                     "type", "Complete", "status", "True"));
    sim_write_status(pass);
}

void sim_step_job(struct sim_pass *pass)
{
    json_t *job = pass->object;
    msec_t written_at = sim_written_at(job);
    msec_t runs_at = written_at + pass->options->job_delay;
    if (written_at == 0 || k8s_deleted_at(job) || !sim_has_come(pass, runs_at))
        return;
    if (!json_at(job, "status", "succeeded")) {
        write_completion(pass);
        sim_look_again(pass, runs_at + pass->options->job_ttl);
    } else if (sim_has_come(pass, runs_at + pass->options->job_ttl)) {
        sim_write(pass, K8S_DELETE, SIM_JOB, job, k8s_delete_options(job));
    }
}

static void run(struct sim *sim, const json_t *job, msec_t now)
{
    const json_t *containers = json_at(job, "spec", "template", "spec", "containers");
    const json_t *args = json_at(json_array_get(containers, 0), "args");
    const char *list = json_string_value(json_array_get(args, 1));
    const char *namespace = k8s_namespace(job);
    const char *pipeline = k8s_label(job, KEY_PIPELINE_NAME);
    const char *isb = k8s_annotation(job, KEY_ISB);
    if (!pipeline || !isb || !str_starts(list, BUFFERS_FLAG))
        return;

    AUTO_FREE char *names = xstrdup(list + strlen(BUFFERS_FLAG));
    char *rest;
    for (char *name = strtok_r(names, ",", &rest); name; name = strtok_r(NULL, ",", &rest)) {
        if (json_has_string(args, CREATE_COMMAND))
            ledger_create_buffer(sim->ledger, namespace, pipeline, isb, name, now);
        else
            flow_delete_buffer(ledger_flow(sim->ledger, namespace, pipeline, now), isb, name);
    }
    /* Jobs do not wake Numaflow, but a daemon that has found its buffers does. */
    sim_wake(sim, SIM_PIPELINE, namespace, pipeline);
}

void sim_observe_job(struct sim *sim, const struct k8s_change *change, msec_t now)
{
    if (!sim->started || !scan_at(change->after, "status", "succeeded").start ||
        !k8s_change_touches(change, "status", "succeeded"))
        return;
    AUTO_JSON json_t *job = json_parse(change->after, NULL);
    run(sim, job, now);
}
