/* Brings a Pipeline's buffers, Vertices and daemon in line with its spec. */
#include "core/text.h"
#include "tests/sim/job.h"
#include "tests/sim/pipeline.h"

/* A new list of the names that `others` lacks. */
static json_t *names_except(const json_t *names, const json_t *others)
{
    json_t *rest = json_array();
    JSON_EACH (name, names)
        if (!json_has_string(others, json_string_value(name)))
            json_array_append(rest, name);
    return rest;
}

/* Writes a Job for what the set `vertices` needs and `others` does not. Returns whether there is
 * any such thing. */
static bool write_job(struct sim_pipeline *pipeline, enum sim_job_task task, const json_t *vertices,
                      const json_t *others)
{
    AUTO_JSON json_t *all_buffers = sim_vertices_buffers(vertices);
    AUTO_JSON json_t *all_buckets = sim_vertices_buckets(vertices);
    AUTO_JSON json_t *other_buffers = sim_vertices_buffers(others);
    AUTO_JSON json_t *other_buckets = sim_vertices_buckets(others);
    AUTO_JSON json_t *buffers = names_except(all_buffers, other_buffers);
    AUTO_JSON json_t *buckets = names_except(all_buckets, other_buckets);
    if (json_array_size(buffers) + json_array_size(buckets) == 0)
        return false;

    struct sim_pass *pass = pipeline->pass;
    bool is_edit = json_object_size(pipeline->vertices) > 0;
    if (!(pass->options->faults.skip_job && task == SIM_JOB_CREATE && is_edit))
        sim_write_job(pass, task, buffers, buckets)->deploy_reason = SIM_DEPLOY_FAILED;
    return true;
}

static bool is_current(const json_t *vertex, const json_t *wanted)
{
    return streq(k8s_annotation(vertex, KEY_HASH), k8s_annotation(wanted, KEY_HASH));
}

static bool all_are_current(const struct sim_pipeline *pipeline)
{
    JSON_EACH_MEMBER (name, wanted, pipeline->wanted)
        if (!is_current(json_at(pipeline->vertices, name), wanted))
            return false;
    return json_object_size(pipeline->wanted) == json_object_size(pipeline->vertices);
}

static void write_vertex(struct sim_pipeline *pipeline, enum k8s_verb verb, json_t *vertex)
{
    json_t *body = verb == K8S_DELETE ? k8s_delete_options(vertex) : json_incref(vertex);
    sim_write(pipeline->pass, verb, SIM_VERTEX, vertex, body)->deploy_reason = SIM_DEPLOY_FAILED;
}

static void create_missing(struct sim_pipeline *pipeline)
{
    JSON_EACH_MEMBER (name, wanted, pipeline->wanted) {
        if (json_at(pipeline->vertices, name))
            continue;
        write_vertex(pipeline, K8S_CREATE, wanted);
        json_put_at(pipeline->vertices, json_incref(wanted), name);
    }
}

/* The whole spec is replaced, lifecycle included: this is why a Vertex that is edited during a
 * pause stops at once, drained or not. */
static void respecify(json_t *vertex, const json_t *wanted)
{
    json_t *spec = json_copy(json_at(wanted, "spec"));
    int64_t replicas = json_int_at(vertex, "spec", "replicas");
    if (sim_vertex_clamp(spec, replicas) == replicas)
        json_put_at(spec, json_integer(replicas), "replicas");
    json_put_at(vertex, spec, "spec");
    k8s_set_annotation(vertex, KEY_HASH, k8s_annotation(wanted, KEY_HASH));
}

/* With `conflict`, the first update names a stale version, so that the server itself refuses it. */
static void update_changed(struct sim_pipeline *pipeline, bool conflict)
{
    JSON_EACH_MEMBER (name, wanted, pipeline->wanted) {
        json_t *vertex = json_at(pipeline->vertices, name);
        if (is_current(vertex, wanted))
            continue;
        respecify(vertex, wanted);
        if (conflict)
            json_put_at(vertex, json_string("1"), "metadata", "resourceVersion");
        conflict = false;
        write_vertex(pipeline, K8S_UPDATE, vertex);
    }
}

static void delete_stale(struct sim_pipeline *pipeline)
{
    AUTO_JSON json_t *vertices = json_copy(pipeline->vertices);
    JSON_EACH_MEMBER (name, vertex, vertices) {
        if (json_at(pipeline->wanted, name))
            continue;
        write_vertex(pipeline, K8S_DELETE, vertex);
        json_remove_at(pipeline->vertices, name);
    }
}

/* True once for each generation. */
static bool conflict_is_due(struct sim_pipeline *pipeline)
{
    const struct sim_faults *faults = &pipeline->pass->options->faults;
    int64_t generation = k8s_generation(pipeline->pass->object);
    if (!(faults->vertex_conflict || faults->skip_job) ||
        pipeline->memory->conflicted_generation == generation)
        return false;
    pipeline->memory->conflicted_generation = generation;
    return true;
}

static void start_daemon(struct sim_pipeline *pipeline)
{
    const struct sim_pass *pass = pipeline->pass;
    struct short_text hash = sim_daemon_hash(pass->object);
    if (streq(hash.text, pipeline->memory->daemon_hash.text))
        return;
    pipeline->memory->daemon_hash = hash;
    pipeline->memory->daemon_ready_at = pass->now + pass->options->daemon_delay;
}

void sim_pipeline_deploy(struct sim_pipeline *pipeline)
{
    /* The daemon follows the Vertices. Their writes wake the pass that finds them all landed. */
    if (all_are_current(pipeline)) {
        start_daemon(pipeline);
        return;
    }
    pipeline->redeploying = true;
    bool grows = write_job(pipeline, SIM_JOB_CREATE, pipeline->wanted, pipeline->vertices);
    bool shrinks = write_job(pipeline, SIM_JOB_DELETE, pipeline->vertices, pipeline->wanted);
    create_missing(pipeline);
    update_changed(pipeline, (grows || shrinks) && conflict_is_due(pipeline));
    delete_stale(pipeline);
}
