/* What the planner makes of a change: with ignored paths, with settings that cannot be read, and
 * with sources that follow a child's name. The server here stores whatever it is sent. */
#include "k8s/object.h"
#include "rollout/api/names.h"
#include "rollout/numaflow/consumer.h"
#include "rollout/plan/pass.h"
#include "tests/unit/edit.h"
#include "tests/unit/support.h"

#define PIPELINE                                                                                   \
    "{vertices: [{name: in, source: {generator: {rpu: 5}}}, {name: cat, udf: {container: {image: " \
    "a}}}, {name: out, sink: {log: {}}}], edges: [{from: in, to: cat}, {from: cat, to: out}]}"
#define MONO_VERTEX                                                                                \
    "{source: {jetstream: {url: a, stream: s}}, sink: {udsink: {container: {image: a}}}}"
#define HEALTHY_ISB                                                                                \
    "{metadata: {name: default}, spec: {}, status: {phase: Running, observedGeneration: 1,"        \
    " conditions: [{type: Configured, status: 'True'}, {type: Deployed, status: 'True'},"          \
    " {type: ChildrenResourcesHealthy, status: 'True'}]}}"
#define NEW_IMAGE "[cat].udf.container.image = b"
#define JETSTREAM "[in].source = {jetstream: {url: a, stream: s}}"
#define FORCED "{strategy: {upgradeStrategy: progressive, progressive: {forcePromote: true}}}"

static struct {
    const struct rollout_kind *kind;
    const char *base; /* the spec that edits start from */
    json_t *objects;  /* by plural, then by name */
    struct cluster *cluster;
    int version;
} server;

static json_t *stored(const struct k8s_resource *resource, const char *name)
{
    return json_at(server.objects, resource->plural, name);
}

static json_t *rollout(void)
{
    return stored(&server.kind->resource, "p");
}

static json_t *child(const char *name)
{
    return stored(server.kind->child, name);
}

static void notify(struct k8s_cache *cache, json_t *object, bool deleted)
{
    json_put_at(object, json_sprintf("%d", ++server.version), "metadata", "resourceVersion");
    AUTO_BUF struct buf text = {0};
    json_write(&text, object);
    if (cache)
        k8s_cache_event(cache, span_of_buf(&text), deleted);
}

/* Takes the reference to `object`. */
static void store(const struct k8s_resource *resource, json_t *object)
{
    const json_t *before = stored(resource, k8s_name(object));
    bool moved = !json_equal(json_at(before, "spec"), json_at(object, "spec"));
    json_put_at(object, json_string("ns"), "metadata", "namespace");
    json_put_at(object, json_integer(k8s_generation(before) + moved), "metadata", "generation");
    if (!k8s_uid(object))
        json_put_at(object, json_sprintf("uid-%d", server.version), "metadata", "uid");
    notify(cluster_cache_of(server.cluster, resource), object, false);
    json_put_at(server.objects, object, resource->plural, k8s_name(object));
}

static void drop(const struct k8s_resource *resource, const char *name)
{
    AUTO_JSON json_t *object = json_incref(stored(resource, name));
    notify(cluster_cache_of(server.cluster, resource), object, true);
    json_remove_at(server.objects, resource->plural, k8s_name(object));
}

/* A new reference to the reply, or NULL for a 404. */
static json_t *serve(const struct k8s_request *request)
{
    if (request->verb == K8S_LIST) {
        json_t *list = json_pack("{s:{s:o}, s:[]}", "metadata", "resourceVersion",
                                 json_sprintf("%d", server.version), "items");
        JSON_EACH_MEMBER (name, object, json_at(server.objects, request->resource->plural))
            json_array_append(json_at(list, "items"), object);
        return list;
    }
    bool whole = request->verb == K8S_CREATE || request->verb == K8S_UPDATE;
    json_t *object =
        json_deep_copy(whole ? request->body : stored(request->resource, request->name));
    if (object && (request->verb == K8S_PATCH || request->verb == K8S_PATCH_STATUS))
        json_merge_patch(object, request->body);
    if (!object || request->dry_run || request->verb == K8S_GET)
        return object;
    if (request->verb == K8S_DELETE)
        drop(request->resource, request->name);
    else
        store(request->resource, json_incref(object));
    return object;
}

static void on_event(void *context, const json_t *about, bool warning, const char *reason,
                     const char *message)
{
    (void)context, (void)about, (void)warning, (void)reason, (void)message;
}

/* Runs passes until one writes nothing, or is killed after `limit` writes. Returns how many. */
static int run_for(int limit)
{
    AUTO_FREE char *key = rollout_key_format(server.kind, "ns", "p");
    int start = server.version;
    for (int last = -1; last != server.version && server.version - start < limit;) {
        last = server.version;
        struct pass *pass = pass_new(server.cluster, key, on_event, NULL);
        for (const struct k8s_request *request;
             server.version - start < limit && (request = pass_next(pass, HOUR));) {
            AUTO_JSON json_t *reply = serve(request);
            AUTO_BUF struct buf text = {0};
            json_write(&text, reply ? reply : json_null());
            pass_reply(pass, reply ? HTTP_OK : HTTP_NOT_FOUND, span_of_buf(&text),
                       reply ? NULL : "not found");
        }
        pass_free(pass);
    }
    return server.version - start;
}

static void run(void)
{
    enum {
        ENDLESS = 100
    };
    assert_true(run_for(ENDLESS) < ENDLESS);
}

/* Everything in memory is lost, and the ConfigMaps are yet to be loaded again. */
static void restart(void)
{
    cluster_free(server.cluster);
    server.cluster = cluster_new("system", (struct cluster_hooks){0});
    for (enum store id = 0; id < STORE_GLOBAL_CONFIG; id++)
        JSON_EACH_MEMBER (name, object, json_at(server.objects, store_infos[id].resource->plural))
            notify(cluster_cache(server.cluster, id), object, false);
}

static void configure(const char *text)
{
    AUTO_JSON json_t *map = json_pack("{s:{s:s, s:s}, s:{s:s}}", "metadata", "namespace", "system",
                                      "name", GLOBAL_CONFIG_NAME, "data", "config.yaml", text);
    notify(cluster_cache(server.cluster, STORE_GLOBAL_CONFIG), map, false);
}

static void set_rules(const char *text)
{
    AUTO_JSON json_t *map =
        json_pack("{s:{s:s, s:s, s:{s:s}}, s:{s:s}}", "metadata", "namespace", "system", "name",
                  "r", "labels", LABEL_CONFIG, "usde-config", "data", server.kind->rules_key, text);
    notify(cluster_cache(server.cluster, STORE_LABELLED_CONFIG), map, false);
}

static int tear_down(void **state)
{
    (void)state;
    cluster_free(TAKE(server.cluster));
    json_decref(TAKE(server.objects));
    return 0;
}

static void declare(const char *edits)
{
    json_t *object = json_deep_copy(rollout());
    json_put_at(object, edited(server.base, edits), "spec", server.kind->definition, "spec");
    store(&server.kind->resource, object);
}

/* A fresh cluster with the rollout `p`, whose own fields are `options`. Nothing has run yet. */
static void given(const struct rollout_kind *kind, const char *base, const char *edits,
                  const char *options)
{
    tear_down(NULL);
    server.kind = kind;
    server.base = base;
    server.objects = json_object();
    restart();
    if (kind->uses_isb)
        store(ISB_ROLLOUT->child, yaml(HEALTHY_ISB));
    store(&kind->resource,
          json_pack("{s:{s:s}, s:o}", "metadata", "name", "p", "spec", yaml(options)));
    declare(edits);
}

/* A child that was there before this Trimtab. */
static void given_child(const char *name, const char *edits)
{
    json_t *object =
        json_pack("{s:{s:s}, s:o}", "metadata", "name", name, "spec", edited(server.base, edits));
    k8s_set_label(object, LABEL_PARENT, "p");
    k8s_set_label(object, LABEL_STATE, STATE_PROMOTED);
    store(server.kind->child, object);
}

static void edit_by_hand(const char *name, const char *edits)
{
    json_t *object = json_deep_copy(child(name));
    AUTO_BUF struct buf spec = {0};
    json_write(&spec, json_at(object, "spec"));
    json_put_at(object, edited(spec.data, edits), "spec");
    store(server.kind->child, object);
}

static const char *promoted(void)
{
    return json_str_at(rollout(), "status", "child", "name");
}

/* Of the change that is declared, while the rollout is suspended so that it stays pending. */
static const json_t *assessment_of(const char *edits)
{
    k8s_set_annotation(rollout(), ANNOTATION_SUSPEND, "true");
    declare(edits);
    run();
    return json_at(rollout(), "status", "pendingChange");
}

static const json_t *vertex(const char *child_name, const char *name)
{
    return json_find(json_at(child(child_name), "spec", "vertices"), "name", name);
}

static bool is_paused(const char *name)
{
    return streq(json_str_at(child(name), "spec", "lifecycle", "desiredPhase"), "Paused");
}

static void assert_consumer(const char *name, const char *expected)
{
    assert_non_null(child(name));
    const json_t *workload =
        server.kind->uses_isb ? vertex(name, "in") : json_at(child(name), "spec");
    AUTO_FREE char *consumer = consumer_in_use(workload, name);
    expect_text(name, consumer, expected);
}

TEST(an_ignored_path_hides_no_hazard)
{
    const char *lone = "jetstream: {version: '2.10', replicas: 1}";
    const char *memory = "jetstream.containerTemplate.resources.limits.memory = 1Gi";
    given(ISB_ROLLOUT, lone, "", "heal: {ignore: [jetstream.replicas]}");
    run();
    assert_string_equal(json_str_at(assessment_of(memory), "class"), "replace");

    /* The class follows the live value, also while the change waits. */
    edit_by_hand("p-0", "jetstream.replicas = 3");
    assert_string_equal(json_str_at(assessment_of(memory), "class"), "direct");
}

TEST(an_ignored_path_keeps_no_source_that_the_rollout_has_dropped)
{
    given(PIPELINE_ROLLOUT, PIPELINE, "",
          "{strategy: {upgradeStrategy: no-strategy},"
          " heal: {ignore: ['vertices[in].source.generator.rpu']}}");
    run();
    declare("[in].source = {http: {}}");
    run();
    assert_yaml(json_at(vertex("p-0", "in"), "source"), "http: {}");
    declare("");
    run();
    assert_yaml(json_at(vertex("p-0", "in"), "source"), "generator: {rpu: 5}");
}

TEST(a_pending_change_names_the_reduce_whose_windows_it_drops)
{
    static const struct {
        const char *storage, *edits, *reduce;
    } rows[] = {
        {"emptyDir", "[sum].scale.max = 5", "sum"},
        {"emptyDir", "[cat].udf.container.image = b", NULL},
        {"persistentVolumeClaim", "[sum].scale.max = 5", NULL},
        {"persistentVolumeClaim", "[sum].partitions = 2", "sum"},
    };
    EACH_ROW (row, rows) {
        AUTO_FREE char *setup = xasprintf("[sum].udf.groupBy.storage = {%s: {}}", row->storage);
        AUTO_FREE char *edits = xasprintf("%s; %s", setup, row->edits);
        given(PIPELINE_ROLLOUT, example_pipeline, setup, "{}");
        run();
        assert_non_null(assessment_of(edits));
        expect_text(edits, json_str_at(assessment_of(edits), "losesWindows"), row->reduce);
    }
}

TEST(unread_settings_hold_what_is_above_direct_until_they_are_mended)
{
    given(PIPELINE_ROLLOUT, PIPELINE, "", "{}");
    configure("defaultUpgradeStrategy: progresive");
    run();
    declare("[in].source.generator.rpu = 6");
    run();
    assert_int_equal(json_int_at(vertex("p-0", "in"), "source", "generator", "rpu"), 6);

    declare(NEW_IMAGE);
    run();
    assert_false(is_paused("p-0"));
    assert_string_equal(json_str_at(rollout(), "status", "waiting", "reason"), "InvalidConfig");
    assert_contains(json_str_at(rollout(), "status", "message"),
                    "ConfigMap system/numaplane-controller-config cannot be read: config.yaml: "
                    "line 1: defaultUpgradeStrategy");

    configure("defaultUpgradeStrategy: progressive");
    run();
    assert_non_null(child("p-1"));
}

TEST(unread_settings_end_no_trial)
{
    given(MONO_VERTEX_ROLLOUT, MONO_VERTEX, "", "{}");
    configure("defaultUpgradeStrategy: progressive");
    run();
    edit_by_hand("p-0", "sink.udsink.container.image = b");
    json_t *seen = json_deep_copy(child("p-0"));
    json_put_at(seen, json_integer(k8s_generation(seen)), "status", "observedGeneration");
    store(server.kind->child, seen);
    run();
    assert_non_null(child("p-1"));

    restart();
    configure("[");
    run();
    assert_non_null(child("p-1"));
    assert_string_equal(json_str_at(child("p-0"), "spec", "sink", "udsink", "container", "image"),
                        "b");
}

TEST(an_upgrade_under_way_keeps_its_class_while_the_rules_are_unread)
{
    given(PIPELINE_ROLLOUT, PIPELINE, "", "{}");
    set_rules("dataLoss: [{path: spec.vertices.source.generator.rpu}]");
    run();
    json_t *running = json_deep_copy(child("p-0"));
    json_put_at(running, yaml("{phase: Running, observedGeneration: 1}"), "status");
    store(server.kind->child, running);
    declare("[in].source.generator.rpu = 6");
    run();
    assert_true(is_paused("p-0"));

    restart();
    set_rules("[");
    run();
    assert_string_equal(json_str_at(rollout(), "status", "upgrade", "step"), "Pausing");
    assert_string_equal(json_str_at(rollout(), "status", "pendingChange", "class"), "risky");

    /* Another change is a new start. */
    declare(NEW_IMAGE);
    run();
    assert_string_equal(json_str_at(rollout(), "status", "upgrade", "step"), "Resuming");
    assert_string_equal(json_str_at(rollout(), "status", "waiting", "reason"), "InvalidConfig");
}

TEST(a_child_that_is_found_keeps_its_consumer_and_hands_it_on)
{
    static const struct {
        const char *declared, *live, *consumer;
    } rows[] = {
        {"", "", "numaflow-p-7-mvtx-s"},
        {"source.jetstream.consumer = c", "source.jetstream.consumer = c", "c"},
        {"source.jetstream.consumer = 'c-{{.monovertex-name}}'",
         "source.jetstream.consumer = c-p-7", "c-p-7"},
        {"source.jetstream.consumer = 'c-{{.monovertex-name}}'",
         "source.jetstream.consumer = c-p-2", "c-p-2"},
        {"", "source.jetstream.consumer = numaflow-p-2-mvtx-s", "numaflow-p-2-mvtx-s"},
    };
    EACH_ROW (row, rows) {
        given(MONO_VERTEX_ROLLOUT, MONO_VERTEX, row->declared, FORCED);
        given_child("p-7", row->live);
        run();
        expect(k8s_generation(child("p-7")) == 1, "%s was written to", row->consumer);
        for (int image = 0; image < 2; image++) {
            AUTO_FREE char *edits =
                xasprintf("%s; sink.udsink.container.image = v%d", row->declared, image);
            AUTO_FREE char *before = xstrdup(promoted());
            declare(edits);
            run();
            assert_string_not_equal(promoted(), before);
            assert_consumer(promoted(), row->consumer);
        }
    }
}

TEST(a_consumer_outlasts_deletions_and_a_kill_at_any_write)
{
    for (int writes = 0, done = 0; done >= writes - 1; writes++) {
        given(PIPELINE_ROLLOUT, PIPELINE, JETSTREAM, "{}");
        given_child("p-7", JETSTREAM);
        run();
        drop(server.kind->child, "p-7");
        done = run_for(writes);
        restart();
        if (child("p-0"))
            drop(server.kind->child, "p-0");
        run();
        assert_consumer(promoted(), "numaflow-p-7-in-s");
    }
}

TEST(a_rollout_that_is_made_again_goes_on_with_its_first_consumer)
{
    given(PIPELINE_ROLLOUT, PIPELINE, JETSTREAM, "{}");
    store(store_infos[STORE_JOBS].resource, yaml("metadata: {name: p-0-cln-abc123}"));
    run();
    assert_consumer("p-1", "numaflow-p-0-in-s");
}

TEST(a_plain_pipeline_that_went_before_its_adoption_hands_its_consumer_on)
{
    given(PIPELINE_ROLLOUT, PIPELINE, JETSTREAM, "{}");
    k8s_set_annotation(rollout(), ANNOTATION_ADOPT, "old");
    declare(JETSTREAM);
    run();
    assert_consumer("p-0", "numaflow-old-in-s");
}

TEST(a_consumer_may_be_set_and_removed)
{
#define NAMED(consumer) "source.jetstream.consumer = " consumer
    given(MONO_VERTEX_ROLLOUT, MONO_VERTEX, "", FORCED);
    run();
    declare(NAMED("numaflow-p-0-mvtx-s"));
    run();
    assert_string_equal(promoted(), "p-0");

    declare(NAMED("c") "; sink.udsink.container.image = b");
    run();
    assert_consumer("p-1", "c");
    declare("");
    run();
    assert_consumer("p-2", "numaflow-p-0-mvtx-s");

    edit_by_hand("p-2", NAMED("~"));
    json_t *seen = json_deep_copy(child("p-2"));
    json_put_at(seen, json_integer(k8s_generation(seen)), "status", "observedGeneration");
    store(server.kind->child, seen);
    run();
    assert_consumer(promoted(), "numaflow-p-0-mvtx-s");
}

TEST(a_change_of_consumer_is_classed_by_the_one_in_use)
{
    static const struct {
        const char *edits, *class;
    } rows[] = {
        {JETSTREAM "; [in].source.jetstream.consumer = c", "destructive"},
        {JETSTREAM "; [in].source.jetstream.stream = t", "destructive"},
        {JETSTREAM "; [in].name = first; edges[0].from = first", "destructive"},
        {JETSTREAM "; [in].source.jetstream.consumer = numaflow-p-0-in-s; [in].name = first;"
                   "edges[0].from = first",
         "risky"},
    };
    EACH_ROW (row, rows) {
        given(PIPELINE_ROLLOUT, PIPELINE, JETSTREAM, "{}");
        run();
        expect_text(row->edits, json_str_at(assessment_of(row->edits), "class"), row->class);
    }
}

TEST(a_trial_has_a_producer_name_of_its_own_and_keeps_it)
{
#define PULSAR "sink.fallback.pulsar = {serverAddr: a, topic: t, producerName: w}"
    given(MONO_VERTEX_ROLLOUT, MONO_VERTEX, PULSAR, FORCED);
    run();
    const char *const *path = JSON_PATH("spec", "sink", "fallback", "pulsar", "producerName");
    assert_yaml(json_at_path(child("p-0"), path), "w");
    declare(PULSAR "; sink.udsink.container.image = b");
    run();
    assert_string_equal(promoted(), "p-1");
    assert_yaml(json_at_path(child("p-1"), path), "w-p-1");
    assert_null(json_at(rollout(), "status", "pendingChange"));
}

#define SERVED(test) cmocka_unit_test_teardown(test, tear_down)

RUN_TESTS(SERVED(an_ignored_path_hides_no_hazard),
          SERVED(an_ignored_path_keeps_no_source_that_the_rollout_has_dropped),
          SERVED(a_pending_change_names_the_reduce_whose_windows_it_drops),
          SERVED(unread_settings_hold_what_is_above_direct_until_they_are_mended),
          SERVED(unread_settings_end_no_trial),
          SERVED(an_upgrade_under_way_keeps_its_class_while_the_rules_are_unread),
          SERVED(a_child_that_is_found_keeps_its_consumer_and_hands_it_on),
          SERVED(a_consumer_outlasts_deletions_and_a_kill_at_any_write),
          SERVED(a_rollout_that_is_made_again_goes_on_with_its_first_consumer),
          SERVED(a_plain_pipeline_that_went_before_its_adoption_hands_its_consumer_on),
          SERVED(a_consumer_may_be_set_and_removed),
          SERVED(a_change_of_consumer_is_classed_by_the_one_in_use),
          SERVED(a_trial_has_a_producer_name_of_its_own_and_keeps_it))
