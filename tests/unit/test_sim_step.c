/* The simulator's step on a virtual clock, with its own caches for an API server. */
#include "core/parse.h"
#include "k8s/object.h"
#include "tests/sim/sim.h"
#include "tests/unit/support.h"

#include <inttypes.h>
#include <string.h>

#define IN "{name: in, source: {generator: {rpu: 100}}}"
#define OUT "{name: out, sink: {log: {}}}"
#define SHORT "{vertices: [" IN ", " OUT "], edges: [{from: in, to: out}]}"
#define LONG                                                                                       \
    "{vertices: [" IN ", {name: cat, udf: {container: {image: cat}}}, " OUT "],"                   \
    " edges: [{from: in, to: cat}, {from: cat, to: out}]}"
#define PAUSE "{lifecycle: {desiredPhase: Paused}}"
#define RESUME "{lifecycle: {desiredPhase: Running}}"

/* One namespace, whose Pipeline is "p" and whose ISB is "default". */
static struct host {
    struct sim_options options;
    struct sim *sim;
    msec_t now;
    int64_t version;
    struct buf requests; /* a line each, such as "create Vertex p-in" */
} host;

static void observe(void *context, enum sim_kind kind, const struct k8s_change *change)
{
    (void)context;
    sim_observe(host.sim, kind, change, host.now);
}

static int set_up(void **state)
{
    (void)state;
    host = (struct host){.options = sim_defaults, .now = timestamp_parse("2026-01-01T00:00:00Z")};
    host.options.vertex_rate = 50; /* half the source's, so that the buffers fill */
    host.sim = sim_new(&host.options, observe, NULL);
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    sim_free(host.sim);
    buf_free(&host.requests);
    return 0;
}

static json_t *load(enum sim_kind kind, const char *name)
{
    struct span text = k8s_cache_get(sim_cache(host.sim, kind), "ns", name);
    return text.start ? json_parse(text, NULL) : NULL;
}

static void store(enum sim_kind kind, json_t *object, bool deleted)
{
    AUTO_JSON json_t *old = load(kind, k8s_name(object));
    bool respecified = !json_equal(json_at(old, "spec"), json_at(object, "spec"));
    json_put_at(object, json_integer(k8s_generation(old) + respecified), "metadata", "generation");
    json_put_at(object, json_sprintf("%" PRId64, ++host.version), "metadata", "resourceVersion");
    if (!old)
        json_put_at(object, json_string(k8s_version(object)), "metadata", "uid");
    AUTO_BUF struct buf text = {0};
    json_write(&text, object);
    k8s_cache_event(sim_cache(host.sim, kind), span_of_buf(&text), deleted);
}

static int serve(const struct k8s_request *request)
{
    enum sim_kind kind;
    assert_true(sim_kind_parse(request->resource->kind, &kind));
    buf_printf(&host.requests, "%s %s %s\n", k8s_verb_name(request->verb), request->resource->kind,
               request->name);
    AUTO_JSON json_t *object = load(kind, request->name);
    const char *version = k8s_version(request->body);
    if (!object && request->verb != K8S_CREATE)
        return HTTP_NOT_FOUND;
    if (object &&
        (request->verb == K8S_CREATE || (version && !streq(version, k8s_version(object)))))
        return HTTP_CONFLICT;

    AUTO_JSON json_t *body = json_deep_copy(request->body);
    bool whole = request->verb == K8S_CREATE || request->verb == K8S_UPDATE;
    if (!whole && request->verb != K8S_DELETE)
        json_merge_patch(object, body);
    store(kind, whole ? body : object, request->verb == K8S_DELETE);
    return HTTP_OK;
}

static void run_for(msec_t duration)
{
    msec_t end = host.now + duration;
    for (msec_t due = host.now; due != 0 && due <= end; due = sim_next_due(host.sim)) {
        host.now = due;
        for (struct sim_pass *pass; (pass = sim_step(host.sim, host.now));) {
            for (const struct k8s_request *request; (request = sim_pass_request(pass));)
                sim_pass_reply(pass, serve(request), (struct span){0}, "refused");
            sim_pass_end(pass, host.now);
        }
    }
    host.now = end;
}

/* Merges YAML into an object's spec, creating the object if need be. */
static void apply(enum sim_kind kind, const char *spec)
{
    const char *name = kind == SIM_ISB ? "default" : "p";
    AUTO_JSON json_t *object = load(kind, name);
    if (!object)
        object = k8s_object_new(sim_resource(kind), "ns", name);
    AUTO_JSON json_t *patch = json_pack("{s:o}", "spec", yaml(spec));
    json_merge_patch(object, patch);
    store(kind, object, false);
}

static void edit_pipeline(const char *spec, msec_t duration)
{
    buf_truncate(&host.requests, 0);
    apply(SIM_PIPELINE, spec);
    run_for(duration);
}

/* Leaves the pipeline with a backlog of some seconds. */
static void start(const char *spec)
{
    apply(SIM_ISB, "{jetstream: {version: latest}}");
    edit_pipeline(spec, 5 * SECOND);
}

static void assert_phase(const char *phase, bool drained)
{
    AUTO_JSON json_t *pipeline = load(SIM_PIPELINE, "p");
    assert_true(k8s_is_observed(pipeline));
    assert_string_equal(json_str_at(pipeline, "status", "phase"), phase);
    assert_int_equal(json_true_at(pipeline, "status", "drainedOnPause"), drained);
}

static bool daemon_is_healthy(void)
{
    AUTO_JSON json_t *pipeline = load(SIM_PIPELINE, "p");
    return k8s_condition_is_true(pipeline, "DaemonServiceHealthy");
}

static bool was_sent(const char *request)
{
    return strstr(buf_text(&host.requests), request) != NULL;
}

/* Whether both were sent, and in this order. */
static bool precedes(const char *first, const char *second)
{
    const char *requests = buf_text(&host.requests);
    return was_sent(first) && was_sent(second) &&
           strstr(requests, first) < strstr(requests, second);
}

static struct flow_totals totals(void)
{
    return ledger_totals(sim_ledger(host.sim), host.now);
}

TEST(a_pipeline_settles_and_then_costs_nothing)
{
    start(LONG);

    assert_phase("Running", false);
    assert_true(daemon_is_healthy());
    assert_true(precedes("create Job p-cre-", "create Vertex"));
    assert_true(totals().delivered > 0);
    assert_int_equal(sim_next_due(host.sim), 0);
}

TEST(a_pause_drains_and_a_resume_clears_the_flag)
{
    start(LONG);

    edit_pipeline(PAUSE, SECOND);
    assert_phase("Pausing", false);
    run_for(10 * SECOND);
    assert_phase("Paused", true);
    assert_int_equal(totals().delivered, totals().produced);

    edit_pipeline(RESUME, SECOND);
    assert_phase("Running", false);
    assert_true(totals().buffered > 0);
}

TEST(a_pause_that_cannot_drain_times_out)
{
    host.options.vertex_rate = 0;
    start(SHORT);

    edit_pipeline(PAUSE, 29 * SECOND);
    assert_phase("Pausing", false);
    run_for(SECOND);
    assert_phase("Paused", false);
    assert_true(totals().buffered > 0);
}

TEST(removing_a_busy_vertex_loses_messages)
{
    start(LONG);
    edit_pipeline(SHORT, SECOND);

    assert_true(precedes("create Job p-del-", "delete Vertex p-cat"));
    assert_true(totals().lost > 0);
}

TEST(removing_a_drained_vertex_loses_none)
{
    start(LONG);
    edit_pipeline(PAUSE, MINUTE);
    edit_pipeline(SHORT, SECOND);

    assert_true(was_sent("delete Vertex p-cat"));
    assert_phase("Paused", true);
    assert_int_equal(totals().lost, 0);
}

static int64_t lost_in_a_roll(const char *isb)
{
    apply(SIM_ISB, isb);
    start(SHORT);
    apply(SIM_ISB, "{jetstream: {version: next}}");
    run_for(SECOND);
    assert_true(was_sent("StatefulSet isbsvc-default-js"));
    return totals().lost;
}

TEST(a_lone_replica_with_no_volume_loses_messages_in_a_roll)
{
    assert_true(lost_in_a_roll("{jetstream: {replicas: 1}}") > 0);
}

TEST(a_volume_keeps_them)
{
    assert_int_equal(lost_in_a_roll("{jetstream: {replicas: 1, persistence: {}}}"), 0);
}

TEST(three_replicas_keep_them)
{
    assert_int_equal(lost_in_a_roll("{jetstream: {replicas: 3}}"), 0);
}

TEST(with_no_vertices_a_pipeline_still_gets_healthy)
{
    host.options.no_vertices = true;
    start(SHORT);

    assert_true(daemon_is_healthy());
    assert_false(was_sent("Vertex") || was_sent("Job"));
}

TEST(after_a_vertex_conflict_the_job_exists)
{
    host.options.faults.vertex_conflict = true;
    start(SHORT);
    edit_pipeline(LONG, 5 * SECOND);

    assert_true(precedes("create Job p-cre-", "update Vertex p-in\npatch the status of Pipeline"));
    assert_true(daemon_is_healthy());
}

TEST(with_the_job_skipped_the_daemon_never_gets_ready)
{
    host.options.faults.skip_job = true;
    start(SHORT);
    assert_true(daemon_is_healthy());

    edit_pipeline(LONG, HOUR);
    assert_false(was_sent("create Job p-cre-"));
    assert_phase("Running", false);
    assert_false(daemon_is_healthy());
}

TEST(born_paused_reaches_paused)
{
    apply(SIM_PIPELINE, PAUSE);
    start(SHORT);

    assert_phase("Paused", true);
    assert_int_equal(totals().produced, 0);
}

TEST(born_paused_with_the_old_fault_builds_nothing_until_it_is_resumed)
{
    host.options.faults.born_paused = true;
    apply(SIM_PIPELINE, PAUSE);
    start(SHORT);
    run_for(2 * MINUTE);
    assert_phase("Pausing", false);
    assert_false(was_sent("Vertex"));

    edit_pipeline(RESUME, SECOND);
    assert_phase("Running", false);
    assert_true(daemon_is_healthy());
}

TEST(a_daemon_that_is_down_holds_a_pause_past_its_deadline)
{
    host.options.faults.daemon_down = true;
    start(SHORT);
    edit_pipeline(PAUSE, 2 * MINUTE);
    assert_phase("Pausing", false);

    host.options.faults.daemon_down = false;
    run_for(2 * SECOND);
    assert_phase("Paused", true);
}

TEST(only_a_later_pause_gets_stuck)
{
    host.options.faults.stuck_pause = 2;
    start(SHORT);
    edit_pipeline(PAUSE, MINUTE);
    assert_phase("Paused", true);

    edit_pipeline(RESUME, SECOND);
    edit_pipeline(PAUSE, 2 * MINUTE);
    assert_phase("Pausing", false);
}

#define HOSTED(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

RUN_TESTS(HOSTED(a_pipeline_settles_and_then_costs_nothing),
          HOSTED(a_pause_drains_and_a_resume_clears_the_flag),
          HOSTED(a_pause_that_cannot_drain_times_out),
          HOSTED(removing_a_busy_vertex_loses_messages),
          HOSTED(removing_a_drained_vertex_loses_none),
          HOSTED(a_lone_replica_with_no_volume_loses_messages_in_a_roll),
          HOSTED(a_volume_keeps_them), HOSTED(three_replicas_keep_them),
          HOSTED(with_no_vertices_a_pipeline_still_gets_healthy),
          HOSTED(after_a_vertex_conflict_the_job_exists),
          HOSTED(with_the_job_skipped_the_daemon_never_gets_ready),
          HOSTED(born_paused_reaches_paused),
          HOSTED(born_paused_with_the_old_fault_builds_nothing_until_it_is_resumed),
          HOSTED(a_daemon_that_is_down_holds_a_pause_past_its_deadline),
          HOSTED(only_a_later_pause_gets_stuck))
