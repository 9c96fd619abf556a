/* The routes of a Pipeline's daemon that count its buffers, and say how fast a vertex reads. */
#include "core/text.h"
#include "tests/sim/kinds.h"
#include "tests/sim/numaflow.h"
#include "tests/sim/pipeline.h"
#include "tests/sim/vertex.h"

#include <stdio.h>

enum {
    HTTP_UNAVAILABLE = 503
};

/* A new list, or NULL if a buffer is missing. */
static json_t *count_buffers(const struct flow *flow, const json_t *pipeline)
{
    AUTO_JSON json_t *vertices = sim_vertices_wanted(pipeline, true);
    AUTO_JSON json_t *names = sim_vertices_buffers(vertices);
    AUTO_JSON json_t *buffers = json_array();
    JSON_EACH (name, names) {
        AUTO_JSON json_t *one = json_pack("[O]", name);
        long long count = flow_backlog(flow, sim_isb_name(pipeline), one);
        if (count < 0)
            return NULL;
        json_array_append_new(buffers,
                              json_pack("{s:O, s:o, s:s}", "bufferName", name, "pendingCount",
                                        json_sprintf("%lld", count), "ackPendingCount", "0"));
    }
    return TAKE(buffers);
}

static bool is_up(struct sim *sim, const json_t *pipeline, msec_t now)
{
    const struct sim_options *options = sim->options;
    const struct sim_memory *memory = sim_memory(sim, k8s_namespace(pipeline), k8s_name(pipeline));
    return !options->mute_daemon && !options->faults.daemon_down &&
           streq(memory->daemon_hash.text, sim_daemon_hash(pipeline).text) &&
           now >= memory->daemon_ready_at;
}

static const struct flow_worker *worker_of(const struct flow *flow, const json_t *pipeline,
                                           const char *vertex)
{
    AUTO_FREE char *name = xasprintf("%s-%s", k8s_name(pipeline), str_or(vertex, ""));
    return flow_worker(flow, name);
}

/* A vertex that works is taken to read as fast as it can. */
static json_t *report_rate(const struct flow *flow, const json_t *pipeline, const char *vertex)
{
    const struct flow_worker *worker = worker_of(flow, pipeline, vertex);
    double rate = 0;
    if (worker && worker->running && !sim_has_image(json_at(pipeline, "spec"), "deaf"))
        rate = worker->role == FLOW_SOURCE
                   ? (double)(worker->pace.count * SECOND) / (double)worker->pace.period
                   : (double)flow->rate;
    return json_pack("{s:[{s:{s:f, s:f}}]}", "vertexMetrics", "processingRates", "1m", rate, "15m",
                     rate);
}

/* `route` follows the Pipeline's name. NULL if it fails. */
static json_t *reply_to(const struct flow *flow, const json_t *pipeline, const char *route)
{
    char vertex[K8S_NAME_SIZE];
    if (sscanf(route, "/vertices/%253[^/]/metrics", vertex) == 1)
        return report_rate(flow, pipeline, vertex);
    json_t *buffers = streq(route, "/buffers") ? count_buffers(flow, pipeline) : NULL;
    return buffers ? json_pack("{s:o}", "buffers", buffers) : NULL;
}

/* The Pipeline whose daemon `path` leads to, which the caller owns; or NULL. */
static json_t *addressee(const struct sim *sim, const char *path, char route[K8S_NAME_SIZE])
{
    char namespace[K8S_NAME_SIZE];
    char service[K8S_NAME_SIZE];
    char name[K8S_NAME_SIZE];
    if (sscanf(path,
               "/api/v1/namespaces/%253[^/]/services/https:%253[^:]:4327"
               "/proxy/api/v1/pipelines/%253[^/]%253s",
               namespace, service, name, route) != 4)
        return NULL;
    AUTO_FREE char *own_service = xasprintf("%s-daemon-svc", name);
    return streq(service, own_service) ? sim_get(sim, SIM_PIPELINE, namespace, name) : NULL;
}

static const struct flow *flow_of(struct sim *sim, const json_t *pipeline, msec_t now)
{
    return ledger_flow(sim->ledger, k8s_namespace(pipeline), k8s_name(pipeline), now);
}

int sim_serve_daemon(struct sim *sim, const char *path, msec_t now, struct buf *body)
{
    char route[K8S_NAME_SIZE];
    AUTO_JSON json_t *pipeline = addressee(sim, path, route);
    if (!pipeline)
        return HTTP_NOT_FOUND;
    if (!is_up(sim, pipeline, now))
        return HTTP_UNAVAILABLE;

    AUTO_JSON json_t *reply = reply_to(flow_of(sim, pipeline, now), pipeline, route);
    if (!reply)
        return HTTP_SERVER_ERROR;
    json_write(body, reply);
    return HTTP_OK;
}

json_t *sim_witness_drain(struct sim *sim, const char *path, msec_t now)
{
    char route[K8S_NAME_SIZE];
    AUTO_JSON json_t *pipeline = addressee(sim, path, route);
    AUTO_JSON json_t *holding = json_array();
    const json_t *vertices = json_at(pipeline, "spec", "vertices");
    JSON_EACH (vertex, vertices) {
        const struct flow *flow = flow_of(sim, pipeline, now);
        const struct flow_worker *worker = worker_of(flow, pipeline, json_str_at(vertex, "name"));
        if (!worker || (worker->role == FLOW_SOURCE &&
                        (worker->running || (worker->lingers && now < worker->settles_at))))
            return NULL;
        if (flow_backlog(flow, worker->isb, worker->inputs) > 0)
            json_array_append(holding, json_object_get(vertex, "name"));
    }
    return json_pack("{s:s, s:I, s:O}", "uid", k8s_uid(pipeline), "generation",
                     (json_int_t)k8s_generation(pipeline), "holding", holding);
}
