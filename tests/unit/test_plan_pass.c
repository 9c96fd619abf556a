/* Single decisions of the planner, and whom a change wakes. Whole histories are the model's. */
#include "k8s/object.h"
#include "rollout/observe/drain.h"
#include "rollout/plan/pass.h"
#include "tests/unit/support.h"

#define ROLLOUT(metadata, status)                                                                  \
    "{metadata: {name: p, uid: r, finalizers: "                                                    \
    "[numaplane.numaproj.io/numaplane-controller]" metadata "}, status: {" status                  \
    "}, spec: {pipeline: {spec: {edges: [{from: a, to: b}],"                                       \
    " vertices: [{name: a, source: {generator: {}}}, {name: b, sink: {log: {}}}]}}}}"
#define CHILD(name, state)                                                                         \
    "{metadata: {name: " name ", uid: " name ", ownerReferences: [{uid: r, controller: true}],"    \
    " labels: {numaplane.numaproj.io/upgrade-state: " state "}}}"
#define KEY "ns/p/pipelinerollouts"

static struct {
    struct cluster *cluster;
    struct pass *pass;
    struct buf woken;
    int version;
} host;

static void on_wake(void *context, const char *key, enum queue_priority priority)
{
    (void)context;
    buf_printf(&host.woken, "%s%s ", key, priority == QUEUE_URGENT ? "!" : "");
}

static void on_event(void *context, const json_t *rollout, bool warning, const char *reason,
                     const char *message)
{
    (void)context, (void)rollout, (void)warning, (void)reason, (void)message;
}

static const char *put_object(enum store store, json_t *object)
{
    json_put_at(object, json_string("ns"), "metadata", "namespace");
    json_put_at(object, json_sprintf("%d", ++host.version), "metadata", "resourceVersion");
    AUTO_BUF struct buf json = {0};
    json_write(&json, object);
    buf_truncate(&host.woken, 0);
    k8s_cache_event(cluster_cache(host.cluster, store), span_of_buf(&json), false);
    return buf_text(&host.woken);
}

static const char *put(enum store store, const char *text)
{
    AUTO_JSON json_t *object = yaml(text);
    return put_object(store, object);
}

static int set_up(void **state)
{
    (void)state;
    host.cluster = cluster_new("system", (struct cluster_hooks){on_wake});
    host.pass = pass_new(host.cluster, KEY, on_event, NULL);
    put(STORE_ISBS, "{metadata: {name: default}, status: {phase: Running}}");
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    pass_free(host.pass);
    cluster_free(host.cluster);
    buf_free(&host.woken);
    return 0;
}

static const struct k8s_request *next(enum k8s_verb verb, const char *name)
{
    const struct k8s_request *request = pass_next(host.pass, HOUR);
    assert_non_null(request);
    assert_string_equal(k8s_verb_name(request->verb), k8s_verb_name(verb));
    assert_string_equal(request->name, name);
    return request;
}

TEST(a_name_is_reserved_past_those_in_use_and_wraps)
{
    put(STORE_PIPELINE_ROLLOUTS, ROLLOUT("", "nameCount: 998"));
    put(STORE_PIPELINES, "metadata: {name: p-998, uid: foreign}");
    put(STORE_JOBS, "metadata: {name: p-999-cln-abc123}");
    const json_t *status = json_at(next(K8S_PATCH_STATUS, "p")->body, "status");
    assert_string_equal(json_str_at(status, "pendingChild"), "p-0");
    assert_int_equal(json_int_at(status, "nameCount"), 1);
}

TEST(the_newest_child_is_not_the_highest)
{
    put(STORE_PIPELINE_ROLLOUTS, ROLLOUT("", "nameCount: 2"));
    put(STORE_PIPELINES, CHILD("p-999", "promoted"));
    put(STORE_PIPELINES, CHILD("p-0", "promoted"));
    put(STORE_PIPELINES, CHILD("p-1", "recyclable"));
    assert_true(next(K8S_UPDATE, "p-0")->dry_run);
}

TEST(a_child_is_read_afresh_before_it_is_taken_for_deleted)
{
    put(STORE_PIPELINE_ROLLOUTS, ROLLOUT("", "nameCount: 1, child: {name: p-0, uid: u}"));
    next(K8S_GET, "p-0");
    pass_reply(host.pass, HTTP_NOT_FOUND, span_of(""), "not found");
    assert_string_equal(json_str_at(next(K8S_PATCH_STATUS, "p")->body, "status", "pendingChild"),
                        "p-1");
}

TEST(a_lost_reply_is_followed_by_a_read_and_not_by_the_same_write)
{
    put(STORE_PIPELINE_ROLLOUTS,
        ROLLOUT("", "nameCount: 1, pendingChild: p-0, history: {createdTwice: true}"));
    next(K8S_CREATE, "p-0");
    pass_reply(host.pass, HTTP_NO_REPLY, span_of(""), "connection reset");
    next(K8S_GET, "p-0");
    pass_reply(host.pass, HTTP_NOT_FOUND, span_of(""), "not found");
    assert_contains(json_str_at(next(K8S_PATCH_STATUS, "p")->body, "status", "message"),
                    "Trying again to create Pipeline p-0: connection reset");
    assert_non_null(pass_result(host.pass).problem);
}

TEST(a_read_that_fails_after_one_that_was_served_is_made_once_more)
{
    put(STORE_PIPELINE_ROLLOUTS, ROLLOUT("", "nameCount: 1, child: {name: p-0, uid: u}"));
    next(K8S_GET, "p-0");
    pass_reply(host.pass, HTTP_NOT_FOUND, span_of(""), "not found");
    next(K8S_PATCH_STATUS, "p");
    pass_reply(host.pass, HTTP_CONFLICT, span_of(""), "conflict");
    next(K8S_GET, "p");
    pass_reply(host.pass, HTTP_SERVER_ERROR, span_of(""), "unavailable");
    next(K8S_GET, "p");
    pass_reply(host.pass, HTTP_SERVER_ERROR, span_of(""), "unavailable");
    assert_null(pass_next(host.pass, HOUR));
}

#define GUARDED(name) "{metadata: {name: " name ", ownerReferences: [{kind: DrainGuard}]}}"

TEST(a_write_that_has_waited_long_is_planned_afresh)
{
    put(STORE_PIPELINE_ROLLOUTS, ROLLOUT(", deletionTimestamp: '1970-01-01T00:00:01Z'",
                                         "observedGeneration: 1, phase: Pending, nameCount: 3"));
    put(STORE_PIPELINES, GUARDED("p-0"));
    put(STORE_PIPELINES, GUARDED("p-1"));
    put(STORE_PIPELINES, GUARDED("p-2"));
    next(K8S_PATCH, "p-0");
    pass_reply(host.pass, HTTP_OK, span_of("{}"), NULL);
    put(STORE_PIPELINES, "{metadata: {name: p-0}}");
    put(STORE_PIPELINES, "{metadata: {name: p-1}}");
    assert_string_equal(pass_next(host.pass, HOUR + MINUTE)->name, "p-2");
}

TEST(the_servers_words_reach_status_and_not_the_log)
{
    put(STORE_PIPELINE_ROLLOUTS,
        ROLLOUT("", "nameCount: 1, pendingChild: p-0, history: {createdTwice: true}"));
    next(K8S_CREATE, "p-0");
    pass_reply(host.pass, HTTP_UNPROCESSABLE, span_of(""), "bad value s3cret");
    const json_t *status = json_at(next(K8S_PATCH_STATUS, "p")->body, "status");
    assert_string_equal(json_str_at(status, "phase"), "Failed");
    assert_contains(json_str_at(status, "message"), "s3cret");
    assert_string_equal(pass_result(host.pass).problem,
                        "cannot create Pipeline p-0: the API server answered 422");
}

TEST(no_child_is_written_while_status_does_not_stick)
{
    put(STORE_PIPELINE_ROLLOUTS, ROLLOUT("", ""));
    next(K8S_PATCH_STATUS, "p");
    pass_reply(host.pass, HTTP_OK, span_of("{}"), NULL);
    assert_null(pass_next(host.pass, HOUR));
    assert_contains(pass_result(host.pass).problem, "apply the CRDs");
}

TEST(a_status_that_lacks_fields_is_made_whole)
{
    put(STORE_PIPELINE_ROLLOUTS, ROLLOUT("", "pendingChild: '', child: {uid: p-0}"));
    put(STORE_PIPELINES,
        "{metadata: {name: p-0, uid: p-0}, spec: {interStepBufferServiceName: default}}");
    assert_string_equal(
        json_str_at(next(K8S_UPDATE, "p-0")->body, "spec", "interStepBufferServiceName"),
        "default");
}

/* With more values than one object may have. */
static json_t *many(const char *item)
{
    AUTO_JSON json_t *value = yaml(item);
    json_t *list = json_array();
    for (int i = 0; i <= MEMO_VALUE_LIMIT; i++)
        json_array_append(list, value);
    return list;
}

TEST(a_child_that_cannot_be_read_is_not_taken_for_empty)
{
    put(STORE_PIPELINE_ROLLOUTS, ROLLOUT("", "nameCount: 1"));
    AUTO_JSON json_t *child = yaml(CHILD("p-0", "promoted"));
    json_put_at(child, many("1"), "spec", "vertices");
    put_object(STORE_PIPELINES, child);
    const json_t *status = json_at(next(K8S_PATCH_STATUS, "p")->body, "status");
    assert_string_equal(json_str_at(status, "phase"), "Failed");
    assert_contains(json_str_at(status, "message"), "Pipeline p-0 has a spec of more than");
}

TEST(a_change_wakes_those_it_concerns_and_no_others)
{
    assert_string_equal(put(STORE_PIPELINE_ROLLOUTS, ROLLOUT("", "")), KEY " ");
    put(STORE_ISB_ROLLOUTS, "metadata: {name: default}");
    assert_string_equal(
        put(STORE_ISB_ROLLOUTS, "{metadata: {name: default}, status: {message: x}}"),
        "ns/default/isbservicerollouts ");
    assert_string_equal(put(STORE_PIPELINES, "metadata: {name: q-0}"), "");

#define ON_ISB ", spec: {interStepBufferServiceName: default-0}}"
    assert_string_equal(put(STORE_PIPELINES, "{metadata: {name: p-0}" ON_ISB), KEY " ");
    assert_string_equal(put(STORE_PIPELINES, "{metadata: {name: p-0, generation: 2}" ON_ISB),
                        KEY "! ");
    assert_contains(
        put(STORE_ISB_ROLLOUTS,
            "{metadata: {name: default}, status: {upgrade: {id: a}, upgradeInProgress: x}}"),
        KEY);
    assert_contains(put(STORE_PIPELINES, "{metadata: {name: p-0}, status: {}" ON_ISB),
                    "ns/default/isbservicerollouts");
}

TEST(the_table_of_what_an_undrained_pipeline_allows)
{
    static const struct {
        enum consent consent;
        enum ruling risky, destructive;
    } rows[] = {
        {CONSENT_AUTO, RULING_GO_UNDRAINED, RULING_HOLD},
        {CONSENT_HOLD, RULING_HOLD, RULING_HOLD},
        {CONSENT_PROCEED, RULING_GO_UNDRAINED, RULING_GO_UNDRAINED},
        {CONSENT_AT_ONCE, RULING_GO_UNDRAINED, RULING_GO_UNDRAINED},
    };
    const struct drain failed = {DRAIN_FAILED};
    EACH_ROW (row, rows) {
        assert_int_equal(drain_ruling(&failed, CHANGE_RISKY, row->consent), row->risky);
        assert_int_equal(drain_ruling(&failed, CHANGE_DESTRUCTIVE, row->consent), row->destructive);
        assert_int_equal(drain_ruling(&failed, CHANGE_REPLACE, row->consent), row->destructive);
        assert_int_equal(drain_ruling(&(struct drain){DRAIN_WAITING}, CHANGE_RISKY, row->consent),
                         row->consent == CONSENT_AT_ONCE ? RULING_GO_UNDRAINED : RULING_WAIT);
    }
}

#define HOSTED(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

RUN_TESTS(HOSTED(a_name_is_reserved_past_those_in_use_and_wraps),
          HOSTED(the_newest_child_is_not_the_highest),
          HOSTED(a_child_is_read_afresh_before_it_is_taken_for_deleted),
          HOSTED(a_lost_reply_is_followed_by_a_read_and_not_by_the_same_write),
          HOSTED(a_read_that_fails_after_one_that_was_served_is_made_once_more),
          HOSTED(a_write_that_has_waited_long_is_planned_afresh),
          HOSTED(the_servers_words_reach_status_and_not_the_log),
          HOSTED(no_child_is_written_while_status_does_not_stick),
          HOSTED(a_status_that_lacks_fields_is_made_whole),
          HOSTED(a_child_that_cannot_be_read_is_not_taken_for_empty),
          HOSTED(a_change_wakes_those_it_concerns_and_no_others),
          cmocka_unit_test(the_table_of_what_an_undrained_pipeline_allows))
