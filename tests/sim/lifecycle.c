/* Pausing, resuming and deleting a Pipeline, with Numaflow's quirks. */
#include "core/text.h"
#include "tests/sim/job.h"
#include "tests/sim/pipeline.h"

enum {
    DEFAULT_GRACE_SECONDS = 30
};

static const char *pause_stamp(const struct sim_pass *pass)
{
    return str_or(k8s_annotation(pass->object, KEY_PAUSE_STAMP), NULL);
}

bool sim_pipeline_in_lifecycle(const struct sim_pass *pass)
{
    return sim_wants_pause(pass->object) || str_in(sim_phase(pass), "Pausing", "Paused") ||
           pause_stamp(pass);
}

static bool is_source(const json_t *vertex)
{
    return sim_vertex_role(json_at(vertex, "spec")) == FLOW_SOURCE;
}

/* Returns the patch, which the pass owns. */
static json_t *write_vertex_phase(struct sim_pass *pass, json_t *vertex, const char *phase)
{
    json_t *patch = json_pack("{s:{s:{s:s}}}", "spec", "lifecycle", "desiredPhase", phase);
    sim_write(pass, K8S_PATCH, SIM_VERTEX, vertex, patch);
    return patch;
}

static void pause_vertices(struct sim_pipeline *pipeline, bool only_sources)
{
    JSON_EACH_MEMBER (name, vertex, pipeline->vertices)
        if (!sim_wants_pause(vertex) && (!only_sources || is_source(vertex)))
            write_vertex_phase(pipeline->pass, vertex, "Paused");
}

/* NULL removes the stamp. The reply replaces Numaflow's working copy, so what it had found out in
 * this pass, observedGeneration included, has to wait for the next. */
static void write_stamp(struct sim_pass *pass, const char *stamp)
{
    sim_write(pass, K8S_PATCH, SIM_PIPELINE, pass->object,
              json_pack("{s:{s:{s:s?}}}", "metadata", "annotations", KEY_PAUSE_STAMP, stamp));
    sim_status_restore(pass);
    sim_look_again(pass, pass->now + pass->options->poll);
}

static bool sources_are_gone(const struct sim_pipeline *pipeline)
{
    JSON_EACH_MEMBER (name, vertex, pipeline->vertices) {
        const struct flow_worker *worker = flow_worker(pipeline->flow, name);
        if (worker && is_source(vertex) &&
            (worker->running || worker->settles_at > pipeline->pass->now))
            return false;
    }
    return true;
}

static bool is_drained(const struct sim_pipeline *pipeline)
{
    const struct sim_pass *pass = pipeline->pass;
    bool answers = !pass->options->mute_daemon && !pass->options->faults.daemon_down;
    return answers && sources_are_gone(pipeline) && sim_pipeline_daemon_is_ready(pipeline) &&
           flow_backlog(pipeline->flow, sim_isb_name(pass->object), pipeline->buffers) == 0;
}

/* Whether the grace period that began at `start` is over. If not, the drain is polled. */
static bool grace_is_over(struct sim_pass *pass, msec_t start, const json_t *seconds)
{
    int64_t grace = json_int_or(seconds, DEFAULT_GRACE_SECONDS);
    if (sim_has_come(pass, start + MAX(0, MIN(grace, INT32_MAX)) * SECOND))
        return true;
    sim_look_again(pass, pass->now + pass->options->poll);
    return false;
}

/* Old versions gave up on a daemon that did not answer before they looked at the deadline. */
static bool pause_is_stuck(const struct sim_pipeline *pipeline)
{
    const struct sim_faults *faults = &pipeline->pass->options->faults;
    return faults->daemon_down ||
           (faults->stuck_pause > 0 && pipeline->memory->pauses >= faults->stuck_pause) ||
           (faults->born_paused && str_empty(pipeline->memory->daemon_hash.text));
}

static void await_drain(struct sim_pipeline *pipeline)
{
    struct sim_pass *pass = pipeline->pass;
    sim_set_phase(pass, "Pausing", json_string("Waiting for the buffers to drain"));
    msec_t since = timestamp_parse(pause_stamp(pass));
    if (since == 0 || pause_is_stuck(pipeline)) {
        pass->failed = true;
        return;
    }
    const json_t *grace = json_at(pass->object, "spec", "lifecycle", "pauseGracePeriodSeconds");
    if (is_drained(pipeline))
        json_put_at(pass->status, json_true(), "drainedOnPause");
    else if (!grace_is_over(pass, since, grace))
        return;
    pause_vertices(pipeline, false);
    sim_set_phase(pass, "Paused", NULL);
}

static void begin_pause(struct sim_pipeline *pipeline)
{
    pause_vertices(pipeline, true);
    write_stamp(pipeline->pass, timestamp_format(pipeline->pass->now).text);
}

static void resume(struct sim_pipeline *pipeline)
{
    struct sim_pass *pass = pipeline->pass;
    if (pause_stamp(pass))
        write_stamp(pass, NULL);
    bool slow = streq(k8s_annotation(pass->object, KEY_RESUME_STRATEGY), "slow");
    JSON_EACH_MEMBER (name, vertex, pipeline->vertices) {
        if (!sim_wants_pause(vertex))
            continue;
        json_t *patch = write_vertex_phase(pass, vertex, "Running");
        if (slow)
            json_put_at(patch, json_null(), "spec", "replicas");
    }
    if (pass->options->faults.stale_flag && json_true_at(pass->status, "drainedOnPause"))
        pipeline->memory->flag_returns_at = pass->now + pass->options->pause_delay;
    json_remove_at(pass->status, "drainedOnPause");
    sim_set_phase(pass, "Running", NULL);
}

/* A pass that works from a cached status, older than the resume, does this to the real one. */
static void write_flag_back(struct sim_pipeline *pipeline)
{
    struct sim_memory *memory = pipeline->memory;
    if (!memory->flag_returns_at || !sim_has_come(pipeline->pass, memory->flag_returns_at))
        return;
    json_put_at(pipeline->pass->status, json_true(), "drainedOnPause");
    memory->flag_returns_at = 0;
}

static void follow_lifecycle(struct sim_pipeline *pipeline)
{
    struct sim_pass *pass = pipeline->pass;
    bool pause = sim_wants_pause(pass->object);
    if (!sim_pipeline_in_lifecycle(pass)) {
        json_put_at(pass->status, json_string("Running"), "phase");
        return;
    }
    /* Here lies a trap. A pause that is withdrawn right after its first step still shows Running,
     * so nothing resumes: the sources stay down and the stamp stays on. */
    if (streq(sim_phase(pass), pause ? "Paused" : "Running"))
        return;
    if (!pause)
        resume(pipeline);
    else if (!pause_stamp(pass))
        begin_pause(pipeline);
    else
        await_drain(pipeline);
}

void sim_pipeline_follow_lifecycle(struct sim_pipeline *pipeline)
{
    follow_lifecycle(pipeline);
    write_flag_back(pipeline);
}

static const json_t *deletion_grace(const json_t *object)
{
    const json_t *lifecycle = json_at(object, "spec", "lifecycle");
    const json_t *grace = json_at(lifecycle, "deletionGracePeriodSeconds");
    if (!grace)
        grace = json_at(lifecycle, "deleteGracePeriodSeconds");
    return grace ? grace : json_at(object, "metadata", "deletionGracePeriodSeconds");
}

static void write_clean_up(struct sim_pipeline *pipeline)
{
    struct sim_pass *pass = pipeline->pass;
    struct span isb = k8s_cache_get(sim_cache(pass->sim, SIM_ISB), k8s_namespace(pass->object),
                                    sim_isb_name(pass->object));
    if (!isb.start || json_object_size(pipeline->wanted) == 0)
        return;
    AUTO_JSON json_t *buckets = sim_vertices_buckets(pipeline->wanted);
    /* A namespace that is being deleted takes no new Job. Numaflow then keeps its finalizer for as
     * long as the ISB exists, which in turn waits for the Pipeline. */
    sim_write_job(pass, SIM_JOB_CLEAN_UP, pipeline->buffers, buckets);
}

void sim_pipeline_finalize(struct sim_pipeline *pipeline)
{
    struct sim_pass *pass = pipeline->pass;
    if (is_drained(pipeline) ||
        grace_is_over(pass, k8s_deleted_at(pass->object), deletion_grace(pass->object))) {
        write_clean_up(pipeline);
        sim_write_finalizer(pass, PIPELINE_FINALIZER, false);
        return;
    }
    pause_vertices(pipeline, true);
    sim_set_phase(pass, "Deleting", json_string("Waiting for the buffers to drain"));
    sim_write_status(pass);
}
