/* What Numaflow's objects say: rollout/numaflow/health, pipeline and api. */
#include "rollout/cluster/stores.h"
#include "rollout/numaflow/api.h"
#include "rollout/numaflow/health.h"
#include "rollout/numaflow/pipeline.h"
#include "rollout/numaflow/scale.h"
#include "tests/unit/edit.h"
#include "tests/unit/support.h"

#define UNOBSERVED "metadata.generation = 3"
#define DEPLOYED "status.conditions[1]"
#define CHILDREN "status.conditions[2]"
#define FAILING(condition) condition ".status = 'False'; " condition ".message = words"
#define RUNNING(children)                                                                          \
    "metadata: {generation: 2}\n"                                                                  \
    "status:\n"                                                                                    \
    "  observedGeneration: 2\n"                                                                    \
    "  phase: Running\n"                                                                           \
    "  conditions: [{type: Configured, status: 'True'}, {type: Deployed, status: 'True'},\n"       \
    "               {type: " children ", status: 'True'}]\n"

static const char running_pipeline[] = RUNNING("VerticesHealthy");
static const char running_isb[] = RUNNING("ChildrenResourcesHealthy");
static const char rolled_set[] = "metadata: {name: set, generation: 2}\n"
                                 "spec: {replicas: 3}\n"
                                 "status: {observedGeneration: 2, currentRevision: a,\n"
                                 "  updateRevision: a, updatedReplicas: 3, readyReplicas: 3}\n";

struct row {
    const char *edits;
    enum health_state state;
    const char *detail;
};

static void expect_health(const struct row *row, struct health health)
{
    expect(health.state == row->state, "%s: state %d", row->edits, health.state);
    expect_text(row->edits, health.detail, row->detail);
}

TEST(a_pipelines_health_is_the_first_row_that_matches)
{
    static const struct row rows[] = {
        {"", HEALTH_GOOD, ""},
        {UNOBSERVED "; status.phase = Failed", HEALTH_PROGRESSING,
         "Numaflow has not yet observed generation 3"},
        {FAILING(CHILDREN) "; " CHILDREN ".reason = Progressing; status.phase = Failed",
         HEALTH_PROGRESSING, "VerticesHealthy: words"},
        {FAILING(DEPLOYED) "; status.phase = Failed", HEALTH_FAILED, "Deployed: words"},
        {"status.phase = Failed; status.message = words", HEALTH_FAILED, "words"},
        {"status.phase = Failed; status.message = \"two\\nlines\\n\"", HEALTH_FAILED, "two lines"},
        {FAILING(CHILDREN) "; status.phase = Paused", HEALTH_FAILED, "VerticesHealthy: words"},
        {CHILDREN " = {type: DaemonServiceHealthy, status: 'False', reason: Why}", HEALTH_FAILED,
         "DaemonServiceHealthy: Why"},
        {CHILDREN " = {type: SideInputsManagersHealthy, status: 'False'}", HEALTH_FAILED,
         "SideInputsManagersHealthy: no reason given"},
        {"status.phase = Pausing", HEALTH_PAUSED, "Pausing"},
        {"status.phase = Paused", HEALTH_PAUSED, "Paused"},
        {"status.phase = Deleting", HEALTH_DELETING, "Deleting"},
        {"status.phase = ~", HEALTH_UNKNOWN, "Numaflow has reported no phase"},
    };
    EACH_ROW (row, rows) {
        AUTO_JSON json_t *pipeline = edited(running_pipeline, row->edits);
        expect_health(row, pipeline_health(pipeline));
    }
}

TEST(an_isbs_health_is_the_first_row_that_matches)
{
    static const struct row rows[] = {
        {"", HEALTH_GOOD, ""},
        {UNOBSERVED, HEALTH_PROGRESSING, "Numaflow has not yet observed generation 3"},
        {FAILING(CHILDREN) "; " CHILDREN ".reason = Progressing", HEALTH_PROGRESSING,
         "ChildrenResourcesHealthy: words"},
        {FAILING(CHILDREN), HEALTH_FAILED, "ChildrenResourcesHealthy: words"},
        {FAILING(DEPLOYED) "; status.phase = Failed", HEALTH_FAILED, "Deployed: words"},
        {CHILDREN ".status = Unknown", HEALTH_PENDING, "Pending"},
        {"status.phase = Pending", HEALTH_PENDING, "Pending"},
        {"status.phase = ~", HEALTH_UNKNOWN, "Numaflow has reported no phase"},
    };
    AUTO_JSON json_t *set = yaml(rolled_set);
    EACH_ROW (row, rows) {
        AUTO_JSON json_t *isb = edited(running_isb, row->edits);
        struct health why;
        expect_health(row, isb_health(isb, set, true));
        expect(isb_accepts_pipelines(isb, &why) == (row->state == HEALTH_GOOD), "%s", row->edits);
    }
}

TEST(an_isb_progresses_until_its_pods_have_rolled)
{
    static const char *const unfinished[] = {UNOBSERVED, "status.updateRevision = b",
                                             "status.updatedReplicas = 2",
                                             "status.readyReplicas = ~"};
    AUTO_JSON json_t *isb = yaml(running_isb);
    assert_int_equal(isb_health(isb, NULL, true).state, HEALTH_PROGRESSING);
    EACH_ROW (edits, unfinished) {
        AUTO_JSON json_t *set = edited(rolled_set, *edits);
        struct health health = isb_health(isb, set, true);
        expect(health.state == HEALTH_PROGRESSING && !stateful_set_has_rolled(set), "%s", *edits);
        assert_contains(health.detail, "StatefulSet set is rolling: of 3 pods");
    }
}

TEST(unavailable_pods_fail_an_isb_only_once_it_has_run)
{
    AUTO_JSON json_t *isb =
        edited(running_isb, FAILING(CHILDREN) "; " CHILDREN ".reason = Unavailable");
    assert_int_equal(isb_health(isb, NULL, false).state, HEALTH_PROGRESSING);
    assert_int_equal(isb_health(isb, NULL, true).state, HEALTH_FAILED);
}

TEST(an_absent_or_departing_isb_takes_no_pipelines)
{
    AUTO_JSON json_t *isb =
        edited(running_isb, "metadata.deletionTimestamp = 2025-01-01T00:00:00Z");
    struct health why;
    assert_false(isb_accepts_pipelines(isb, &why));
    assert_string_equal(why.detail, "it is being deleted");
    assert_false(isb_accepts_pipelines(NULL, &why));
    assert_string_equal(why.detail, "it does not exist");
}

TEST(only_the_current_generation_is_deployed_or_refused)
{
    static const struct {
        const char *edits;
        bool deployed, refused;
    } rows[] = {
        {"", true, false},
        {UNOBSERVED, false, false},
        {FAILING(DEPLOYED), false, false},
        {"status.conditions = [{type: Configured, status: 'False'}]", false, true},
        {"status.conditions = [{type: Configured, status: 'False'}]; " UNOBSERVED, false, false},
    };
    EACH_ROW (row, rows) {
        AUTO_JSON json_t *pipeline = edited(running_pipeline, row->edits);
        expect(numaflow_has_deployed(pipeline) == row->deployed &&
                   numaflow_has_refused(pipeline) == row->refused,
               "%s", row->edits);
    }
}

TEST(scale_and_lifecycle_decide_what_can_flow)
{
    static const struct {
        const char *edits;
        bool ingests;
        const char *stopped;
    } rows[] = {
        {"", true},
        {"lifecycle.desiredPhase = Paused", false},
        {"[in].scale.max = 0", false},
        {"[in].scale = {max: 0, disabled: true}", true},
        {"[in].scale.max = 0; [more] = {name: more, source: {}}", true},
        {"[cat].scale.max = 0", true, "cat"},
        {"vertices = text", false},
    };
    EACH_ROW (row, rows) {
        AUTO_JSON json_t *spec = edited(example_pipeline, row->edits);
        expect(scale_lets_ingest(spec) == row->ingests, "%s", row->edits);
        expect_text(row->edits, scale_stopped_vertex(spec), row->stopped);
    }
}

TEST(vertices_have_a_type_and_buffers)
{
    static const struct {
        const char *vertex;
        enum vertex_type type;
        int64_t buffers;
    } rows[] = {
        {"{source: {}}", VERTEX_SOURCE, 0},
        {"{sink: {}, partitions: 0}", VERTEX_SINK, 1},
        {"{udf: {groupBy: null}, partitions: 3}", VERTEX_MAP, 3},
        {"{udf: {groupBy: {}}, partitions: 3}", VERTEX_REDUCE, 1},
        {"{udf: {groupBy: {keyed: true}}, partitions: 3}", VERTEX_REDUCE, 3},
    };
    EACH_ROW (row, rows) {
        AUTO_JSON json_t *vertex = yaml(row->vertex);
        expect(vertex_type_of(vertex) == row->type && vertex_buffer_count(vertex) == row->buffers,
               "%s", row->vertex);
    }
}

TEST(the_grace_period_has_a_default_and_bounds)
{
    static const struct {
        const char *seconds;
        msec_t grace;
    } rows[] = {
        {"~", 30 * SECOND}, {"5", 5 * SECOND}, {"-5", 0}, {"9223372036854775807", HOUR * 24 * 365}};
    EACH_ROW (row, rows) {
        AUTO_JSON json_t *spec = json_object();
        json_put_at(spec, yaml(row->seconds), "lifecycle", "pauseGracePeriodSeconds");
        assert_int_equal(pipeline_pause_grace(spec), row->grace);
    }
}

TEST(names_are_derived_as_numaflow_derives_them)
{
    AUTO_FREE char *set = numaflow_stateful_set_name("bus-0");
    assert_string_equal(set, "isbsvc-bus-0-js");
    assert_string_equal(cleaned_pipeline("p-1-cln-0a1b2c").text, "p-1");
    assert_string_equal(cleaned_pipeline("p-cln-1-cln-0a1b2c").text, "p-cln-1");
    assert_string_equal(cleaned_pipeline("p-1-del-0a1b2c").text, "");
}

RUN_TESTS(cmocka_unit_test(a_pipelines_health_is_the_first_row_that_matches),
          cmocka_unit_test(an_isbs_health_is_the_first_row_that_matches),
          cmocka_unit_test(an_isb_progresses_until_its_pods_have_rolled),
          cmocka_unit_test(unavailable_pods_fail_an_isb_only_once_it_has_run),
          cmocka_unit_test(an_absent_or_departing_isb_takes_no_pipelines),
          cmocka_unit_test(only_the_current_generation_is_deployed_or_refused),
          cmocka_unit_test(scale_and_lifecycle_decide_what_can_flow),
          cmocka_unit_test(vertices_have_a_type_and_buffers),
          cmocka_unit_test(the_grace_period_has_a_default_and_bounds),
          cmocka_unit_test(names_are_derived_as_numaflow_derives_them))
