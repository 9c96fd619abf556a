#include "tests/sim/pipeline.h"

#include "core/parse.h"
#include "core/text.h"
#include "tests/sim/isb.h"

static void collect(void *vertices, const char *namespace, const char *name, struct span text)
{
    (void)namespace;
    json_put_at(vertices, json_parse(text, NULL), name);
}

static struct sim_pipeline pipeline_open(struct sim_pass *pass)
{
    const char *namespace = k8s_namespace(pass->object);
    const char *name = k8s_name(pass->object);
    struct sim_pipeline pipeline = {
        .pass = pass,
        .memory = sim_memory(pass->sim, namespace, name),
        .flow = ledger_flow(pass->sim->ledger, namespace, name, pass->now),
        .vertices = json_object(),
    };
    if (!pass->options->no_vertices) {
        pipeline.wanted = sim_vertices_wanted(pass->object, sim_pipeline_in_lifecycle(pass));
        k8s_cache_each(sim_cache(pass->sim, SIM_VERTEX), namespace, name, collect,
                       pipeline.vertices);
    }
    pipeline.buffers = sim_vertices_buffers(pipeline.wanted);
    return pipeline;
}

static void pipeline_close(struct sim_pipeline *pipeline)
{
    json_decref(pipeline->wanted);
    json_decref(pipeline->buffers);
    json_decref(pipeline->vertices);
}

static void count_vertices(struct sim_pass *pass)
{
    const json_t *entries =
        pass->options->no_vertices ? NULL : json_at(pass->object, "spec", "vertices");
    int roles[FLOW_SINK + 1] = {0};
    int reducers = 0;
    JSON_EACH (entry, entries) {
        roles[sim_vertex_role(entry)]++;
        reducers += sim_vertex_reduces(entry);
    }
    json_object_update_new(pass->status,
                           json_pack("{s:i, s:i, s:i, s:i, s:i, s:i}", "vertexCount",
                                     (int)json_array_size(entries), "sourceCount",
                                     roles[FLOW_SOURCE], "sinkCount", roles[FLOW_SINK], "udfCount",
                                     roles[FLOW_UDF], "mapUDFCount", roles[FLOW_UDF] - reducers,
                                     "reduceUDFCount", reducers));
}

static bool configure(struct sim_pass *pass)
{
    sim_status_begin(pass, JSON_PATH("Configured", "DaemonServiceHealthy", "Deployed",
                                     "SideInputsManagersHealthy", "VerticesHealthy"));
    sim_write_finalizer(pass, PIPELINE_FINALIZER, true);
    json_t *problem = sim_pipeline_problem(pass->object);
    if (!problem)
        count_vertices(pass);
    return sim_configure(pass, problem);
}

static const char *instance_of(const json_t *object)
{
    return str_or(k8s_annotation(object, KEY_INSTANCE), "");
}

static json_t *isb_problem(const struct sim_pass *pass)
{
    const char *name = sim_isb_name(pass->object);
    AUTO_JSON json_t *isb = sim_get(pass->sim, SIM_ISB, k8s_namespace(pass->object), name);
    if (!isb)
        return json_message("isbsvc %s not found", name);
    if (!streq(instance_of(isb), instance_of(pass->object)))
        return json_message("isbsvc %s belongs to another controller instance", name);
    return sim_isb_is_healthy(isb) ? NULL : json_message("isbsvc not healthy");
}

static void reconcile(struct sim_pass *pass)
{
    if (!configure(pass))
        return;
    json_t *problem = isb_problem(pass);
    if (problem) {
        sim_write_undeployed(pass, SIM_DEPLOY_FAILED, problem);
        return;
    }
    CLEANUP(pipeline_close) struct sim_pipeline pipeline = pipeline_open(pass);
    if (!(pass->options->faults.born_paused && sim_wants_pause(pass->object)))
        sim_pipeline_deploy(&pipeline);
    sim_set_condition(pass, "Deployed", true, "Successful", NULL);
    sim_pipeline_check_health(&pipeline);
    sim_pipeline_follow_lifecycle(&pipeline);
    sim_write_status(pass);
}

static void finalize(struct sim_pass *pass)
{
    CLEANUP(pipeline_close) struct sim_pipeline pipeline = pipeline_open(pass);
    sim_pipeline_finalize(&pipeline);
}

void sim_step_pipeline(struct sim_pass *pass)
{
    /* The gap after a pause's first step, in which Numaflow's status shows nothing of it. */
    const struct sim_memory *memory =
        sim_memory(pass->sim, k8s_namespace(pass->object), k8s_name(pass->object));
    if (memory->pauses > 0 && !sim_has_come(pass, memory->stamped_at + pass->options->pause_delay))
        return;

    if (!k8s_deleted_at(pass->object))
        reconcile(pass);
    else if (k8s_has_finalizer(pass->object, PIPELINE_FINALIZER))
        finalize(pass);
}
