/* A MonoVertex: one workload with no buffers, which pauses at once and has no finalizer. */
#include "core/parse.h"
#include "tests/sim/status.h"
#include "tests/sim/vertex.h"

static void check_pods(struct sim_pass *pass)
{
    if (sim_vertex_pods(pass->object) == SIM_PODS_CRASH)
        sim_set_condition(pass, "PodsHealthy", false, "PodCrashLoopBackOff",
                          json_string("a pod is in CrashLoopBackOff"));
    else /* Pods that are Pending pass. */
        sim_set_condition(pass, "PodsHealthy", true,
                          json_int_at(pass->status, "replicas") > 0 ? "Running" : "NoPodsFound",
                          NULL);
}

void sim_step_mono_vertex(struct sim_pass *pass)
{
    const json_t *spec = json_at(pass->object, "spec");
    if (k8s_deleted_at(pass->object))
        return;
    sim_status_begin(pass, JSON_PATH("DaemonHealthy", "Deployed", "PodsHealthy"));
    if (!json_at(spec, "source") || !json_at(spec, "sink")) {
        json_t *message = json_string("a source and a sink must be defined");
        sim_set_condition(pass, "Deployed", false, "InvalidSpec", json_incref(message));
        sim_set_phase(pass, "Failed", message);
        sim_write_status(pass);
        return;
    }
    bool settled = sim_vertex_report_pods(pass, k8s_name(pass->object));
    sim_set_condition(pass, "Deployed", true, "Successful", NULL);
    sim_set_condition(pass, "DaemonHealthy", settled, settled ? "Successful" : "Progressing", NULL);
    check_pods(pass);
    sim_write_status(pass);
}

void sim_observe_mono_vertex(struct sim *sim, const struct k8s_change *change, msec_t now)
{
    if (!sim_change_removes(change) && !k8s_change_touches(change, "spec"))
        return;
    struct flow *flow = ledger_flow(sim->ledger, change->namespace, change->name, now);
    AUTO_JSON json_t *object = change->after.start ? json_parse(change->after, NULL) : NULL;
    flow_remove_worker(flow, change->name);
    if (!object)
        return;
    struct flow_worker worker = sim_vertex_worker(sim, object, now);
    worker.role = FLOW_WHOLE;
    flow_put_worker(flow, &worker);
}
