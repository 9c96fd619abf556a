#include "tests/sim/vertex.h"

#include "core/parse.h"
#include "core/text.h"
#include "tests/sim/kinds.h"
#include "tests/sim/numaflow.h"
#include "tests/sim/status.h"

#include <inttypes.h>
#include <string.h>

enum {
    DEFAULT_MAX_REPLICAS = 50,
    DEFAULT_RPU = 5,
    PARTITION_LIMIT = 64, /* the simulator's own, so that no spec can exhaust it */
    NANOSECONDS_PER_MSEC = 1000000,
};

enum flow_role sim_vertex_role(const json_t *spec)
{
    if (json_at(spec, "source"))
        return FLOW_SOURCE;
    return json_at(spec, "sink") ? FLOW_SINK : FLOW_UDF;
}

bool sim_vertex_reduces(const json_t *spec)
{
    return json_at(spec, "udf", "groupBy") != NULL;
}

static int64_t partition_count(const json_t *spec)
{
    bool unkeyed = sim_vertex_reduces(spec) && !json_true_at(spec, "udf", "groupBy", "keyed");
    if (unkeyed || sim_vertex_role(spec) == FLOW_SOURCE)
        return 1;
    int64_t partitions = json_int_at(spec, "partitions");
    return MAX(1, MIN(partitions, PARTITION_LIMIT));
}

int64_t sim_vertex_clamp(const json_t *spec, int64_t replicas)
{
    int64_t min = json_int_at(spec, "scale", "min");
    int64_t max = json_int_or(json_at(spec, "scale", "max"), DEFAULT_MAX_REPLICAS);
    return MIN(MAX(replicas, min), max);
}

bool sim_has_image(const json_t *value, const char *word)
{
    const char *image = json_str_at(value, "image");
    if (image && strstr(image, word))
        return true;
    JSON_EACH_MEMBER (key, member, value)
        if (sim_has_image(member, word))
            return true;
    JSON_EACH (item, value)
        if (sim_has_image(item, word))
            return true;
    return false;
}

/* The autoscaler is taken to wake a Vertex from no replicas wherever it may. */
static bool has_replicas(const json_t *spec)
{
    if (json_true_at(spec, "scale", "disabled"))
        return sim_vertex_reduces(spec) || json_int_or(json_at(spec, "replicas"), 1) > 0;
    return sim_vertex_clamp(spec, 1) > 0;
}

enum sim_pods sim_vertex_pods(const json_t *vertex)
{
    const json_t *spec = json_at(vertex, "spec");
    if (sim_wants_pause(vertex) || !has_replicas(spec))
        return SIM_PODS_IDLE;
    if (sim_has_image(spec, "crash"))
        return SIM_PODS_CRASH;
    return sim_has_image(spec, "pending") ? SIM_PODS_IDLE : SIM_PODS_WORK;
}

static const char *type_name(const json_t *spec)
{
    static const char *const names[] = {
        [FLOW_SOURCE] = "Source", [FLOW_UDF] = "MapUDF", [FLOW_SINK] = "Sink"};
    return sim_vertex_reduces(spec) ? "ReduceUDF" : names[sim_vertex_role(spec)];
}

/* An entry's own limits, over the Pipeline's. */
static json_t *limits_new(const json_t *pipeline, const json_t *entry)
{
    json_t *limits = json_object();
    json_object_update(limits, json_at(pipeline, "spec", "limits"));
    json_object_update(limits, json_at(entry, "limits"));
    return limits;
}

/* Lists under `key` the edges whose `end` is this vertex, with what it must know of both ends. */
static void put_edges(json_t *spec, const char *key, const json_t *pipeline, const char *end)
{
    const json_t *entries = json_at(pipeline, "spec", "vertices");
    JSON_EACH (edge, json_at(pipeline, "spec", "edges")) {
        if (!streq(json_str_at(edge, end), json_str_at(spec, "name")))
            continue;
        const json_t *from = json_find(entries, "name", json_str_at(edge, "from"));
        const json_t *to = json_find(entries, "name", json_str_at(edge, "to"));
        json_t *copy = json_copy(edge);
        json_put_at(copy, json_string(type_name(from)), "fromVertexType");
        json_put_at(copy, json_integer(partition_count(from)), "fromVertexPartitionCount");
        json_put_at(copy, limits_new(pipeline, from), "fromVertexLimits");
        json_put_at(copy, json_string(type_name(to)), "toVertexType");
        json_put_at(copy, limits_new(pipeline, to), "toVertexLimits");
        json_put_at(copy, json_integer(partition_count(to)), "toVertexPartitionCount");
        if (!json_at(spec, key))
            json_put_at(spec, json_array(), key);
        json_array_append_new(json_at(spec, key), copy);
    }
}

/* All but replicas and lifecycle, which a Vertex's hash leaves out. */
static json_t *spec_new(const json_t *pipeline, json_t *entry)
{
    json_t *spec = json_copy(entry);
    json_object_update_missing(spec, json_at(pipeline, "spec", "templates", "vertex"));
    json_put_at(spec, json_string(k8s_name(pipeline)), "pipelineName");
    json_put_at(spec, json_string(sim_isb_name(pipeline)), "interStepBufferServiceName");
    json_put_at(spec, json_incref(json_at(pipeline, "spec", "watermark")), "watermark");
    json_put_at(spec, json_incref(json_at(pipeline, "spec", "interStepBuffer")), "interStepBuffer");
    json_put_at(spec, limits_new(pipeline, entry), "limits");
    put_edges(spec, "fromEdges", pipeline, "to");
    put_edges(spec, "toEdges", pipeline, "from");
    return spec;
}

static bool is_ordered(const json_t *pipeline, const json_t *spec)
{
    const json_t *own = json_at(spec, "ordered");
    return sim_vertex_role(spec) != FLOW_SOURCE && !sim_vertex_reduces(spec) &&
           json_true_at(own ? own : json_at(pipeline, "spec", "ordered"), "enabled");
}

/* One pod for each partition. */
static json_t *fixed_scale_new(const json_t *spec)
{
    json_int_t count = partition_count(spec);
    return json_pack("{s:b, s:I, s:I}", "disabled", true, "min", count, "max", count);
}

static json_t *vertex_new(const json_t *pipeline, json_t *entry, bool idle)
{
    const char *short_name = json_str_at(entry, "name");
    AUTO_FREE char *name = xasprintf("%s-%s", k8s_name(pipeline), short_name);
    json_t *vertex = sim_child_new(&sim_vertices, pipeline, name, "pipeline-controller", "vertex");
    k8s_set_label(vertex, KEY_PIPELINE_NAME, k8s_name(pipeline));
    k8s_set_label(vertex, KEY_VERTEX_NAME, short_name);
    k8s_set_controller(vertex, &sim_pipelines, pipeline);

    json_t *spec = spec_new(pipeline, entry);
    /* Numaflow leaves this out during a pause, which so counts as an edit and stops the Vertex. */
    if (!idle && is_ordered(pipeline, spec))
        json_put_at(spec, fixed_scale_new(spec), "scale");
    k8s_set_annotation(vertex, KEY_HASH, sim_hash(spec).text);
    int64_t replicas = sim_vertex_reduces(spec) ? partition_count(spec) : sim_vertex_clamp(spec, 1);
    const char *phase = sim_wants_pause(pipeline) ? "Paused" : "Running";
    json_put_at(spec, json_integer(idle ? 0 : replicas), "replicas");
    json_put_at(spec, json_pack("{s:s}", "desiredPhase", phase), "lifecycle");
    json_put_at(vertex, spec, "spec");
    return vertex;
}

json_t *sim_vertices_wanted(const json_t *pipeline, bool idle)
{
    json_t *vertices = json_object();
    JSON_EACH (entry, json_at(pipeline, "spec", "vertices")) {
        if (!k8s_is_dns_label(json_str_at(entry, "name")))
            continue;
        json_t *vertex = vertex_new(pipeline, entry, idle);
        json_put_at(vertices, vertex, k8s_name(vertex));
    }
    return vertices;
}

static const char *text_at(const json_t *object, const char *key)
{
    return str_or(json_str_at(object, key), "");
}

/* Appends "NAMESPACE-PIPELINE-" and the rest. */
static void add_name(json_t *names, const json_t *vertex, const char *first, char separator,
                     const char *second)
{
    json_array_append_new(names, json_sprintf("%s-%s-%s%c%s", k8s_namespace(vertex),
                                              text_at(json_at(vertex, "spec"), "pipelineName"),
                                              first, separator, second));
}

static void add_buffers(json_t *names, const json_t *vertex, const char *reader, int64_t count)
{
    for (int64_t i = 0; i < MIN(count, PARTITION_LIMIT); i++) {
        struct short_text index;
        snprintf(index.text, sizeof index.text, "%" PRId64, i);
        add_name(names, vertex, reader, '-', index.text);
    }
}

static void add_inputs(json_t *names, const json_t *vertex)
{
    const json_t *spec = json_at(vertex, "spec");
    if (sim_vertex_role(spec) != FLOW_SOURCE)
        add_buffers(names, vertex, text_at(spec, "name"), partition_count(spec));
}

json_t *sim_vertices_buffers(const json_t *vertices)
{
    json_t *names = json_array();
    JSON_EACH_MEMBER (name, vertex, vertices)
        add_inputs(names, vertex);
    return names;
}

json_t *sim_vertices_buckets(const json_t *vertices)
{
    json_t *names = json_array();
    JSON_EACH_MEMBER (name, vertex, vertices) {
        const json_t *spec = json_at(vertex, "spec");
        enum flow_role role = sim_vertex_role(spec);
        if (role != FLOW_UDF)
            add_name(names, vertex, text_at(spec, "name"), '_',
                     role == FLOW_SOURCE ? "SOURCE" : "SINK");
        JSON_EACH (edge, json_at(spec, "toEdges"))
            add_name(names, vertex, text_at(edge, "from"), '-', text_at(edge, "to"));
    }
    return names;
}

static struct flow_pace source_pace(const struct sim *sim, const json_t *spec)
{
    const json_t *generator = json_at(spec, "source", "generator");
    int64_t count =
        generator ? json_int_or(json_at(generator, "rpu"), DEFAULT_RPU) : sim->options->source_rate;
    struct flow_pace pace = {MAX(0, MIN(count, FLOW_RATE_LIMIT)), SECOND};
    int64_t nanoseconds;
    if (duration_parse(text_at(generator, "duration"), &nanoseconds))
        pace.period = MAX(1, MIN(nanoseconds / NANOSECONDS_PER_MSEC, 24 * HOUR));
    return pace;
}

struct flow_worker sim_vertex_worker(const struct sim *sim, const json_t *vertex, msec_t now)
{
    const json_t *spec = json_at(vertex, "spec");
    return (struct flow_worker){
        .name = k8s_name(vertex),
        .isb = sim_isb_name(vertex),
        .role = sim_vertex_role(spec),
        .pace = source_pace(sim, spec),
        .running = sim_vertex_pods(vertex) == SIM_PODS_WORK,
        .settles_at = sim->started ? now + sim->options->pod_delay : 0,
    };
}

static int64_t desired_replicas(const json_t *vertex)
{
    const json_t *spec = json_at(vertex, "spec");
    int64_t replicas = MAX(json_int_or(json_at(spec, "replicas"), 1), 1);
    if (sim_wants_pause(vertex) || !has_replicas(spec))
        return 0;
    return json_true_at(spec, "scale", "disabled") ? replicas : sim_vertex_clamp(spec, replicas);
}

bool sim_vertex_report_pods(struct sim_pass *pass, const char *flow)
{
    const json_t *vertex = pass->object;
    const struct flow_worker *worker = flow_worker(
        ledger_flow(pass->sim->ledger, k8s_namespace(vertex), flow, pass->now), k8s_name(vertex));
    bool settled = worker && sim_has_come(pass, worker->settles_at);
    int64_t desired = desired_replicas(vertex);
    sim_set_phase(pass, sim_wants_pause(vertex) ? "Paused" : "Running", NULL);
    json_put_at(pass->status, json_integer(k8s_generation(vertex)), "observedGeneration");
    json_put_at(pass->status, json_integer(desired), "replicas");
    json_put_at(pass->status, json_integer(desired), "desiredReplicas");
    json_put_at(pass->status, settled && worker->running ? json_integer(desired) : NULL,
                "readyReplicas");
    return settled;
}

static void report_pod_health(struct sim_pass *pass)
{
    sim_status_begin(pass, JSON_PATH("PodsHealthy"));
    if (desired_replicas(pass->object) == 0)
        sim_set_condition(pass, "PodsHealthy", true, "NoPodsFound", NULL);
    else if (sim_vertex_pods(pass->object) == SIM_PODS_CRASH)
        sim_set_condition(
            pass, "PodsHealthy", false, "PodCrashLoopBackOff",
            json_string(
                "container \"udf\" CrashLoopBackOff (last termination: Error, exit code 1)"));
    else
        sim_set_condition(pass, "PodsHealthy", true, "Running", NULL);
}

/* Its status is written once, when its pods have settled. */
void sim_step_vertex(struct sim_pass *pass)
{
    const char *pipeline = k8s_label(pass->object, KEY_PIPELINE_NAME);
    if (!pipeline || !sim_vertex_report_pods(pass, pipeline))
        return;
    report_pod_health(pass);
    sim_write_status(pass);
}

/* A JetStream source ignores SIGTERM. `last` is the worker that this one replaces, or NULL. */
static void let_linger(const struct sim *sim, struct flow_worker *worker,
                       const struct flow_worker *last, msec_t now)
{
    if (!last || worker->running || !(last->running || (last->lingers && last->settles_at > now)))
        return;
    worker->lingers = true;
    worker->settles_at = last->lingers ? last->settles_at : now + sim->options->source_linger;
}

static void start_worker(struct sim *sim, const json_t *vertex, const char *pipeline, msec_t now)
{
    const json_t *spec = json_at(vertex, "spec");
    AUTO_JSON json_t *inputs = json_array();
    AUTO_JSON json_t *outputs = json_array();
    add_inputs(inputs, vertex);
    JSON_EACH (edge, json_at(spec, "toEdges"))
        add_buffers(outputs, vertex, text_at(edge, "to"),
                    json_int_at(edge, "toVertexPartitionCount"));

    struct flow_worker worker = sim_vertex_worker(sim, vertex, now);
    worker.inputs = inputs;
    worker.outputs = outputs;
    struct flow *flow = ledger_flow(sim->ledger, k8s_namespace(vertex), pipeline, now);
    if (json_at(spec, "source", "jetstream"))
        let_linger(sim, &worker, flow_worker(flow, worker.name), now);
    flow_put_worker(flow, &worker);
    if (sim->started)
        return;
    /* The Job that made its buffers ran before the simulator was there to see it. */
    JSON_EACH (input, inputs)
        ledger_create_buffer(sim->ledger, k8s_namespace(vertex), pipeline, worker.isb,
                             json_string_value(input), now);
}

static const char *pipeline_of(const struct k8s_tags *tags)
{
    return tags && tags->count > 0 ? tags->tag[0] : NULL;
}

void sim_observe_vertex(struct sim *sim, const struct k8s_change *change, msec_t now)
{
    const char *before = pipeline_of(change->tags_before);
    const char *after = pipeline_of(change->tags_after);
    if (streq(before, after) && !sim_change_removes(change) && !k8s_change_touches(change, "spec"))
        return;
    if (before && !streq(before, after))
        flow_remove_worker(ledger_flow(sim->ledger, change->namespace, before, now), change->name);
    AUTO_JSON json_t *vertex = after ? json_parse(change->after, NULL) : NULL;
    if (vertex)
        start_worker(sim, vertex, after, now);
}
