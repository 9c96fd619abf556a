/* The health of a Pipeline's daemon and Vertices. No Deployment or pod stands behind it: where
 * their status would wake Numaflow, the pass asks to be run again. */
#include "core/text.h"
#include "tests/sim/pipeline.h"

bool sim_pipeline_daemon_is_ready(const struct sim_pipeline *pipeline)
{
    const struct sim_memory *memory = pipeline->memory;
    return !pipeline->redeploying && !str_empty(memory->daemon_hash.text) &&
           flow_backlog(pipeline->flow, sim_isb_name(pipeline->pass->object), pipeline->buffers) >=
               0 &&
           sim_has_come(pipeline->pass, memory->daemon_ready_at);
}

static void check_daemon(const struct sim_pipeline *pipeline)
{
    struct sim_pass *pass = pipeline->pass;
    const char *type = "DaemonServiceHealthy";
    const char *name = k8s_name(pass->object);
    if (sim_pipeline_daemon_is_ready(pipeline))
        sim_set_condition(pass, type, true, "Successful", NULL);
    else if (str_empty(pipeline->memory->daemon_hash.text))
        sim_set_condition(pass, type, false, "GetDaemonServiceFailed",
                          json_message("deployment \"%s-daemon\" does not exist yet", name));
    else
        sim_set_condition(pass, type, false, "Progressing",
                          json_message("deployment \"%s-daemon\" has no ready replica", name));
}

/* The reason why a Vertex is not healthy, or NULL. One that waits for its buffers passes, as
 * Pending pods do. */
static const char *vertex_trouble(const struct sim_pipeline *pipeline, const json_t *vertex)
{
    const struct flow_worker *worker = flow_worker(pipeline->flow, k8s_name(vertex));
    if (pipeline->redeploying || !worker || !sim_has_come(pipeline->pass, worker->settles_at))
        return "Progressing";
    return sim_vertex_pods(vertex) == SIM_PODS_CRASH ? "Unavailable" : NULL;
}

static void check_vertices(const struct sim_pipeline *pipeline)
{
    /* In the order of the spec, so that the same one is named on every pass. */
    JSON_EACH_MEMBER (name, wanted, pipeline->wanted) {
        const json_t *vertex = json_at(pipeline->vertices, name);
        const char *reason = vertex ? vertex_trouble(pipeline, vertex) : NULL;
        if (!reason)
            continue;
        const char *state =
            streq(reason, "Unavailable") ? "is in CrashLoopBackOff" : "is not ready";
        sim_set_condition(
            pipeline->pass, "VerticesHealthy", false, reason,
            json_message("vertex \"%s\" %s", json_str_at(wanted, "spec", "name"), state));
        return;
    }
    sim_set_condition(pipeline->pass, "VerticesHealthy", true, "Successful", NULL);
}

static json_t *degraded_message(const json_t *status)
{
    JSON_EACH (condition, json_at(status, "conditions"))
        if (!streq(json_str_at(condition, "status"), "True"))
            return json_message("Degraded: %s", json_str_at(condition, "message"));
    return NULL;
}

void sim_pipeline_check_health(struct sim_pipeline *pipeline)
{
    struct sim_pass *pass = pipeline->pass;
    bool side_inputs = json_array_size(json_at(pass->object, "spec", "sideInputs")) > 0;
    check_daemon(pipeline);
    sim_set_condition(pass, "SideInputsManagersHealthy", true,
                      side_inputs ? "Successful" : "NoSideInputs", NULL);
    check_vertices(pipeline);
    json_put_at(pass->status, degraded_message(pass->status), "message");
}
