/* The classes of change: rollout/numaflow/change/. */
#include "heal/diff.h"
#include "rollout/numaflow/change/change.h"
#include "rollout/numaflow/change/hazards.h"
#include "rollout/numaflow/change/rules.h"
#include "tests/unit/edit.h"
#include "tests/unit/support.h"

#include <string.h>

#define AUTO_ASSESSMENT CLEANUP(assessment_free)
#define SINGLE_REPLICA "jetstream.replicas = 1; jetstream.persistence = ~"

#define ON_A_CLAIM "[sum].udf.groupBy.storage = {persistentVolumeClaim: {volumeSize: 1Gi}}"
#define IN_ITS_PODS "[sum].udf.groupBy.storage = {emptyDir: {}}"
#define NO_REDUCE "[sum].udf.groupBy = ~"
#define JETSTREAM "source = {jetstream: {url: 'nats://a,nats://b', stream: s}}"
#define KAFKA "{kafka: {brokers: [a, b], topic: t, consumerGroup: g}}"
#define IDLE "watermark.idleSource = {threshold: 10s, incrementBy: 3s, stepInterval: 2s}"

static const char example_mono_vertex[] = "{source: {generator: {}}, sink: {log: {}}}";
static const char example_isb[] = "jetstream: {version: '2.10', persistence: {volumeSize: 3Gi}}";

/* Both sides start as the example after `setup`, which may be NULL. The Pipeline's reduce is on a
 * volume claim unless that says otherwise. */
struct row {
    enum change_class class;
    const char *edits, *cause, *setup;
};

static void expect_class(const struct row *row, const char *example, hazards_fn *hazards,
                         const struct change_rules *rules)
{
    AUTO_FREE char *setup =
        xasprintf("%s;%s", example == example_pipeline ? ON_A_CLAIM : "", str_or(row->setup, ""));
    AUTO_FREE char *edits = xasprintf("%s;%s", setup, row->edits);
    AUTO_JSON json_t *before = edited(example, setup);
    AUTO_JSON json_t *after = edited(example, edits);
    AUTO_ASSESSMENT struct assessment found = assess_change(before, after, hazards, rules);
    expect_text(edits, change_class_name(found.class), change_class_name(row->class));
    if (row->cause)
        expect_text(edits, assessment_cause(&found), row->cause);
}

static void expect_pipeline_class(const struct row *row)
{
    AUTO_JSON json_t *risky = rules_risky_for_pipelines();
    expect_class(row, example_pipeline, pipeline_hazards,
                 &(struct change_rules){risky, .built_in = true});
}

TEST(some_changes_are_safe_while_running)
{
    static const struct row rows[] = {
        {CHANGE_NONE, "[cat].partitions = 2.0"},
        {CHANGE_DIRECT, "[cat].scale = {min: 1, max: 3}", "safe while running"},
        {CHANGE_DIRECT,
         "[cat].updateStrategy = {type: RollingUpdate, rollingUpdate: {maxUnavailable: 25%}}",
         "means the same"},
        {CHANGE_DIRECT, "limits.readBatchSize = 5; [cat].limits.readTimeout = 2s"},
        {CHANGE_DIRECT, "[cat].udf.container.resources.limits.cpu = 1"},
        {CHANGE_DIRECT, "[cat].containerTemplate.resources.limits.cpu = 1"},
        {CHANGE_DIRECT, "[in].source.generator.rpu = 50"},
        {CHANGE_DIRECT, "edges[0].onFull = ~", .setup = "edges[0].onFull = discardLatest"},
        {CHANGE_DIRECT, "limits.bufferMaxLength = 125000"},
        {CHANGE_DIRECT, "limits.bufferMaxLength = 200000",
         .setup = "limits.bufferMaxLength = 300000"},
        {CHANGE_DIRECT, "watermark = {disabled: true}", .setup = NO_REDUCE},
        {CHANGE_DIRECT, "[sum].udf.groupBy.allowedLateness = 5s"},
        {CHANGE_DIRECT, "[sum].scale.max = 0", .setup = "[sum].partitions = 2"},
        {CHANGE_DIRECT, "[sum].scale = {max: 1, disabled: true}", .setup = "[sum].partitions = 2"},
        {CHANGE_DIRECT, "[in].source.kafka.brokers = [b, c]", .setup = "[in].source = " KAFKA},
        {CHANGE_DIRECT, "[in].source.jetstream.url = nats://b",
         .setup = "[in]." JETSTREAM ";" NO_REDUCE},
        {CHANGE_DIRECT, "[in].source.jetstream.deliver_policy = new",
         .setup = "[in]." JETSTREAM ";" NO_REDUCE},
        {CHANGE_DIRECT, "[out].partitions = 1"},
        {CHANGE_DIRECT, "interStepBufferServiceName = default"},
        {CHANGE_DIRECT, "[sum].udf.groupBy.keyed = false", .setup = "[sum].udf.groupBy.keyed = ~"},
        {CHANGE_DIRECT, "[in] = ~; [in] = {name: in, source: {generator: {rpu: 5}}}"},
        {CHANGE_DIRECT, "edges[0] = ~; edges[9] = {from: in, to: cat}"},
    };
    EACH_ROW (row, rows)
        expect_pipeline_class(row);
}

TEST(new_code_in_any_container_is_risky)
{
    static const struct {
        const char *path, *setup;
    } containers[] = {
        {"[cat].udf.container"},
        {"[in].source.transformer.container"},
        {"[in].source.udsource.container", "[in].source = {udsource: {}}"},
        {"[out].sink.udsink.container", "[out].sink = {udsink: {}}"},
        {"[out].sink.fallback.udsink.container", "[out].sink.fallback.udsink = {}"},
        {"[out].sink.onSuccess.udsink.container", "[out].sink.onSuccess.udsink = {}"},
        {"[cat].sidecars[a]", "[cat].sidecars = [{name: a}]"},
        {"[cat].initContainers[a]", "[cat].initContainers = [{name: a}]"},
        {"[cat].containerTemplate"},
        {"sideInputs[a].container", "sideInputs = [{name: a}]"},
    };
    static const char *const edits[] = {
        "image = new",       "command = [a]",           "args = [a]",
        "env = [{name: A}]", "envFrom = [{prefix: a}]", "volumeMounts = [{name: a}]"};
    EACH_ROW (container, containers) {
        EACH_ROW (edit, edits) {
            AUTO_FREE char *both = xasprintf("%s.%s", container->path, *edit);
            expect_pipeline_class(&(struct row){CHANGE_RISKY, both, .setup = container->setup});
        }
    }
}

TEST(new_routes_and_surroundings_are_risky)
{
    static const struct row rows[] = {
        {CHANGE_RISKY, "[cat].udf.container.env[A].value = b", "vertices.udf.container.env changes",
         "[cat].udf.container.env = [{name: A, value: a}]"},
        {CHANGE_RISKY, "[cat].sidecars = [{name: a, image: a}]", "vertices.sidecars.image changes"},
        {CHANGE_RISKY, "[cat].volumes = [{name: a}]", "vertices.volumes changes"},
        {CHANGE_RISKY, "[in].source = {http: {}}"},
        {CHANGE_RISKY, "[out].sink = {blackhole: {}}"},
        {CHANGE_RISKY, "[out].sink.fallback.log = {}"},
        {CHANGE_RISKY, "edges[9] = {from: in, to: out}", "edges.from changes"},
        {CHANGE_RISKY, "edges[1] = ~"},
        {CHANGE_RISKY, "edges[0].conditions.tags.values = [a]", "edges.conditions changes"},
        {CHANGE_RISKY, "[more] = {name: more, sink: {log: {}}}", "vertices.name changes"},
        {CHANGE_RISKY, "[in].name = source"},
        {CHANGE_RISKY, "[cat].partitions = 3", "vertex cat gains partitions"},
        {CHANGE_RISKY, "templates.daemon.replicas = 2", "templates changes"},
        {CHANGE_RISKY, "ordered.enabled = true"},
        {CHANGE_RISKY, "[cat].ordered = {}", .setup = "ordered.enabled = true"},
        {CHANGE_RISKY, "[cat].sideInputs = [a]", "vertex cat gets other side inputs"},
        {CHANGE_RISKY, "watermark.maxDelay = 5s",
         "windows close at other times in reduce vertex sum"},
        {CHANGE_RISKY, "watermark.idleSource.threshold = 20s", .setup = IDLE},
        {CHANGE_RISKY, "[out].sink.kafka.topic = u",
         "sink out changes its topic, so messages in flight go elsewhere", "[out].sink = " KAFKA},
        {CHANGE_RISKY, "[out].sink.fallback.sqs.queueName = r",
         .setup = "[out].sink.fallback.sqs.queueName = q"},
        {CHANGE_RISKY, "[in].name = source",
         .setup = "[in]." JETSTREAM "; [in].source.jetstream.consumer = c"},
    };
    EACH_ROW (row, rows)
        expect_pipeline_class(row);
}

static const struct row structural_changes[] = {
    {CHANGE_DESTRUCTIVE, "[cat] = ~", "vertex cat is removed, with its buffers"},
    {CHANGE_DESTRUCTIVE, "[out].name = sink", "vertex out is removed, with its buffers"},
    {CHANGE_DESTRUCTIVE, "[cat].partitions = ~", "vertex cat loses partitions, with their buffers"},
    {CHANGE_DESTRUCTIVE, "[sum].udf.groupBy.window.fixed.length = 5s",
     "reduce vertex sum changes its window, which strands the open ones"},
    {CHANGE_DESTRUCTIVE, "[sum].udf.groupBy.keyed = ~"},
    {CHANGE_DESTRUCTIVE, "interStepBuffer.compression.type = gzip",
     "its compression changes, so buffered messages cannot be read"},
    {CHANGE_DESTRUCTIVE, "interStepBuffer = ~", .setup = "interStepBuffer.compression.type = lz4"},
    {CHANGE_DESTRUCTIVE, "watermark.disabled = true",
     "without watermarks, no window closes in reduce vertex sum"},
    {CHANGE_DESTRUCTIVE, "watermark = ~", .setup = "watermark.maxDelay = 5s"},
    {CHANGE_DESTRUCTIVE, IDLE},
    {CHANGE_DESTRUCTIVE, "watermark.idleSource.threshold = 5s", .setup = IDLE},
    {CHANGE_DESTRUCTIVE, "watermark.idleSource.incrementBy = 4s", .setup = IDLE},
    {CHANGE_DESTRUCTIVE, "watermark.idleSource.stepInterval = ~", .setup = IDLE},
    {CHANGE_DESTRUCTIVE, "watermark.idleSource.initSourceDelay = 1m", .setup = IDLE},
    {CHANGE_DESTRUCTIVE, "[sum].udf.groupBy.allowedLateness = 59s",
     "reduce vertex sum will drop more messages as late", "[sum].udf.groupBy.allowedLateness = 1m"},
    {CHANGE_DESTRUCTIVE, "[sum].scale.max = 1", .setup = "[sum].partitions = 2"},
    {CHANGE_DESTRUCTIVE, "limits.bufferMaxLength = 125002"},
    {CHANGE_DESTRUCTIVE, "[out].limits.bufferUsageLimit = 90",
     .setup = "limits.bufferMaxLength = 120000"},
    {CHANGE_DESTRUCTIVE, "edges[0].onFull = discardLatest",
     "edge in->cat starts to discard messages when it is full"},
    {CHANGE_DESTRUCTIVE, "[out].sink.retryStrategy.onFailure = drop"},
    {CHANGE_DESTRUCTIVE, "[in].source.kafka.consumerGroup = h",
     "source in changes its consumerGroup, so it leaves its backlog behind and may read from the "
     "start",
     "[in].source = " KAFKA},
    {CHANGE_DESTRUCTIVE, "[in].source.kafka.topic = u", .setup = "[in].source = " KAFKA},
    {CHANGE_DESTRUCTIVE, "[in].source.kafka.brokers = [c]", .setup = "[in].source = " KAFKA},
    {CHANGE_DESTRUCTIVE, "[in].source.jetstream.stream = t", .setup = "[in]." JETSTREAM},
    {CHANGE_DESTRUCTIVE, "[in].source.jetstream.consumer = c", .setup = "[in]." JETSTREAM},
    {CHANGE_DESTRUCTIVE, "[in].source.jetstream.url = nats://c", .setup = "[in]." JETSTREAM},
    {CHANGE_DESTRUCTIVE, "[in].name = source", .setup = "[in]." JETSTREAM},
    {CHANGE_DESTRUCTIVE, "[in].source.pulsar.subscriptionName = b",
     .setup = "[in].source = {pulsar: {subscriptionName: a}}"},
    {CHANGE_DESTRUCTIVE, "[in].source.sqs.queueName = b",
     .setup = "[in].source = {sqs: {queueName: a}}"},
    {CHANGE_REPLACE, "interStepBufferServiceName = other", "it moves to ISB other"},
    {CHANGE_REPLACE, "[cat] = {name: cat, sink: {log: {}}}", "vertex cat changes its type"},
    {CHANGE_REPLACE, "[sum].udf.groupBy = ~", "vertex sum changes its type"},
    {CHANGE_REPLACE, "[sum].partitions = 2", "reduce vertex sum changes its partitions"},
    {CHANGE_REPLACE, "[sum].udf.groupBy.storage = {no_store: {}}",
     "reduce vertex sum changes its storage"},
    {CHANGE_REPLACE, "[cat] = ~; [sum].partitions = 2; [in].scale.max = 1",
     "reduce vertex sum changes its partitions"},
};

TEST(structural_changes_keep_their_class_under_any_rules)
{
    EACH_ROW (row, structural_changes) {
        expect_pipeline_class(row);
        expect_class(row, example_pipeline, pipeline_hazards, &(struct change_rules){0});
    }
}

TEST(changes_to_an_isb)
{
    static const struct row rows[] = {
        {CHANGE_DIRECT, "jetstream.containerTemplate.resources.limits.cpu = 1"},
        {CHANGE_DIRECT, "jetstream.nodeSelector.zone = a; jetstream.tolerations = [{key: a}]"},
        {CHANGE_DIRECT, "jetstream.replicas = 3"},
        {CHANGE_DIRECT, "jetstream.priority = 1", .setup = "jetstream.replicas = 1"},
        {CHANGE_DIRECT, "jetstream.priority = 1", .setup = "jetstream.persistence = ~"},
        {CHANGE_DIRECT, "jetstream.settings = a", .setup = SINGLE_REPLICA},
        {CHANGE_RISKY, "jetstream.version = latest", "jetstream.version changes"},
        {CHANGE_REPLACE, "jetstream.version = latest", .setup = SINGLE_REPLICA},
        {CHANGE_REPLACE, "jetstream.priority = 1",
         "its only replica restarts, and has no persistence", SINGLE_REPLICA},
        {CHANGE_REPLACE, "jetstream.replicas = 5", "its replicas change"},
        {CHANGE_REPLACE, "jetstream.replicas = 3", "its replicas change", SINGLE_REPLICA},
        {CHANGE_REPLACE, "jetstream.persistence.volumeSize = 9Gi", "its persistence changes"},
        {CHANGE_REPLACE, "jetstream.encryption = true"},
        {CHANGE_REPLACE, "jetstream.tls = ~", .setup = "jetstream.tls = true"},
        {CHANGE_REPLACE, "jetstream.bufferConfig = 'stream: {maxAge: 1h}'",
         "its bufferConfig changes, which only new buffers heed"},
        {CHANGE_REPLACE, "jetstream.priority = 1",
         "it restarts, and its buffers have one copy that is not persisted",
         "jetstream.persistence = ~; jetstream.bufferConfig = 'stream: {replicas: 1}'"},
        {CHANGE_REPLACE, "jetstream.priority = 1",
         .setup = "jetstream.replicas = 1; jetstream.bufferConfig = 'Stream: {storage: 1}'"},
        {CHANGE_DIRECT, "jetstream.priority = 1",
         .setup = "jetstream.bufferConfig = 'stream: {storage: 1}'"},
        {CHANGE_REPLACE, "jetstream = ~; redis.native = {}", "its type changes"},
    };
    AUTO_JSON json_t *risky = rules_risky_for_isbs();
    EACH_ROW (row, rows)
        expect_class(row, example_isb, isb_hazards,
                     &(struct change_rules){risky, .built_in = true});
}

TEST(changes_to_a_mono_vertex)
{
    static const struct row rows[] = {
        {CHANGE_DIRECT, "scale.max = 3; limits.readBatchSize = 5"},
        {CHANGE_RISKY, "sink.kafka.topic = u", .setup = "sink = " KAFKA},
        {CHANGE_DESTRUCTIVE, "source.kafka.topic = u", .setup = "source = " KAFKA},
        {CHANGE_DESTRUCTIVE, "source.jetstream.stream = t", .setup = JETSTREAM},
        {CHANGE_DESTRUCTIVE, "sink.retryStrategy.onFailure = drop",
         "its sink starts to drop the messages that it cannot write"},
    };
    EACH_ROW (row, rows)
        expect_class(row, example_mono_vertex, mono_vertex_hazards,
                     &(struct change_rules){.built_in = true});
}

TEST(where_a_stopped_pipeline_would_read_is_no_hazard)
{
    static const struct row rows[] = {
        {CHANGE_DIRECT, "[in].source.kafka.topic = u", .setup = "[in].source = " KAFKA},
        {CHANGE_DIRECT, "[in].name = source", .setup = "[in]." JETSTREAM},
        {CHANGE_DESTRUCTIVE, "interStepBuffer.compression.type = gzip"},
    };
    EACH_ROW (row, rows)
        expect_class(row, example_pipeline, stopped_pipeline_hazards, &(struct change_rules){0});
}

TEST(open_windows_go_with_their_vertex_or_with_pods_that_hold_them)
{
    static const struct {
        bool lost;
        const char *setup, *edits;
    } rows[] = {
        {true, ON_A_CLAIM, "[sum] = ~"},
        {true, ON_A_CLAIM, "[sum].name = total"},
        {true, ON_A_CLAIM, NO_REDUCE},
        {false, ON_A_CLAIM, "[sum].udf.container.image = new; limits.readBatchSize = 5"},
        {true, "[sum].udf.groupBy.storage = {no_store: {}}", "[sum].udf.container.image = new"},
        {true, "", "[sum].udf.container.resources.limits.cpu = 1"},
        {true, "", "[sum].metadata.annotations.a = b"},
        {true, "", "[sum].scale.max = 3"},
        {true, "", "[sum].limits.readTimeout = 2s"},
        {true, "", "[cat].limits.readTimeout = 2s"},
        {true, "", "[out].limits.bufferMaxLength = 5"},
        {true, "", "[cat].partitions = 3"},
        {true, "", "[out].ordered.enabled = true"},
        {true, "", "edges[1].conditions.tags.values = [a]"},
        {true, "", "edges[9] = {from: in, to: sum}"},
        {true, "", "limits.readBatchSize = 5"},
        {true, "", "watermark.maxDelay = 5s"},
        {true, "", "templates.vertex.priority = 1"},
        {true, "", "interStepBufferServiceName = default"},
        {true, "", "watermark.maxDelay = 0s"},
        {true, "", "[sum].partitions = 1"},
        {false, "", "[cat].udf.container.image = new; [cat].scale.max = 3"},
        {false, "", "[in].limits.readBatchSize = 5; [in].source.generator.rpu = 6"},
        {false, "", "[cat].ordered.enabled = true"},
        {false, "", "edges[0].conditions.tags.values = [a]"},
        {false, "", "edges[1] = ~; edges[9] = {from: cat, to: sum}"},
        {false, "", "[sum].updateStrategy.rollingUpdate.maxUnavailable = 1"},
        {false, "", "templates.daemon.replicas = 2"},
        {false, "[sum].priority = 2", "templates.vertex.priority = 1"},
        {false, "", "limits.readBatchSize = 500; [sum].limits.readTimeout = 1000ms"},
        {false, "", "[sum].udf.groupBy.window.fixed.length = 1m; watermark.disabled = false"},
        {false, "[sum].scale.max = 0", "[sum].scale = ~"},
    };
    EACH_ROW (row, rows) {
        AUTO_FREE char *setup = xasprintf(IN_ITS_PODS ";%s", row->setup);
        AUTO_FREE char *edits = xasprintf("%s;%s", setup, row->edits);
        AUTO_JSON json_t *before = edited(example_pipeline, setup);
        AUTO_JSON json_t *after = edited(example_pipeline, edits);
        AUTO_ASSESSMENT struct assessment found =
            assess_change(before, after, pipeline_hazards, &(struct change_rules){0});
        expect_text(edits, found.loses_windows, row->lost ? "sum" : NULL);
        expect((found.class >= CHANGE_DESTRUCTIVE) == row->lost, "the class of %s", edits);
        expect(json_find(found.differences, "class", change_class_name(found.class)),
               "no difference accounts for the class of %s", edits);
    }
}

TEST(restarting_a_jetstream_source_before_a_reduce_takes_a_pause)
{
#define READS "[in]." JETSTREAM
    static const struct row rows[] = {
        {CHANGE_RISKY, "[in].scale.max = 3",
         "source in restarts, and its last batch would come too late for a reduce", READS},
        {CHANGE_RISKY, "[cat].limits.readBatchSize = 5", .setup = READS},
        {CHANGE_DIRECT, "[cat].scale.max = 3", .setup = READS},
        {CHANGE_DIRECT, "[in].scale.max = 0", .setup = READS},
        {CHANGE_DIRECT, "[in].scale.max = 3", .setup = READS "; watermark.maxDelay = 1m"},
        {CHANGE_DIRECT, "[in].scale.max = 3", .setup = READS "; edges[0].to = out"},
        {CHANGE_DIRECT, "[in].scale.max = 3", .setup = READS ";" NO_REDUCE},
    };
    EACH_ROW (row, rows)
        expect_class(row, example_pipeline, pipeline_hazards, &(struct change_rules){0});
}

TEST(a_respelling_is_direct_under_any_rules)
{
    static const struct row of_pipelines[] = {
        {CHANGE_DIRECT, "[sum].udf.groupBy.window.fixed = {length: 1m, streaming: false}",
         "means the same"},
        {CHANGE_DIRECT, "[sum].udf.groupBy.storage.persistentVolumeClaim ="
                        " {volumeSize: 1024Mi, accessMode: ReadWriteOnce}"},
        {CHANGE_DIRECT, "[sum].udf.groupBy.allowedLateness = 0s; watermark.maxDelay = 0h"},
        {CHANGE_DIRECT, "watermark.maxDelay = 60m", .setup = "watermark.maxDelay = 1h"},
        {CHANGE_DIRECT, "edges[0].onFull = retryUntilSuccess; limits.readBatchSize = 500"},
        {CHANGE_DIRECT, "edges[0].conditions.tags.operator = or",
         .setup = "edges[0].conditions.tags.values = [a]"},
        {CHANGE_DIRECT, "[cat].udf.container.env = []; templates = {}; interStepBuffer = {}"},
        {CHANGE_DIRECT, "[cat].volumes[a].emptyDir.sizeLimit = 1073741824",
         .setup = "[cat].volumes = [{name: a, emptyDir: {sizeLimit: 1Gi}}]"},
        {CHANGE_REPLACE, "[cat].limits.readBatchSize = 500", .setup = "limits.readBatchSize = 5"},
        {CHANGE_REPLACE, "[cat].udf.container.env[A].value = 60m",
         .setup = "[cat].udf.container.env = [{name: A, value: 1h}]"},
    };
    static const struct row of_isbs[] = {
        {CHANGE_DIRECT, "jetstream.persistence.volumeSize = 3072Mi"},
        {CHANGE_DIRECT, "jetstream.persistence = {}",
         .setup = "jetstream.persistence = {volumeSize: 20Gi, accessMode: ReadWriteOnce}"},
        {CHANGE_DIRECT, "jetstream.replicas = 3; jetstream.tls = false"},
        {CHANGE_DIRECT, "jetstream.encryption = false; jetstream.startArgs = []",
         .setup = SINGLE_REPLICA},
        {CHANGE_REPLACE, "jetstream.persistence.storageClassName = ''"},
    };
    AUTO_JSON json_t *everything = json_array();
    for (const char *const *key = JSON_PATH("vertices", "edges", "limits", "watermark", "templates",
                                            "interStepBuffer", "jetstream");
         *key; key++)
        rules_add(everything, *key, true);
    const struct change_rules rules = {.replace = everything, .built_in = true};
    EACH_ROW (row, of_pipelines)
        expect_class(row, example_pipeline, pipeline_hazards, &rules);
    EACH_ROW (row, of_isbs)
        expect_class(row, example_isb, isb_hazards, &rules);
}

TEST(a_respelling_that_restarts_pods_counts_as_that_restart)
{
#define MEMORY "jetstream.containerTemplate.resources.limits.memory = "
#define MAX_AGE "jetstream.bufferConfig = 'stream: {maxAge: 1h, maxMsgs: 9}'"
    static const struct row rows[] = {
        {CHANGE_DIRECT, MEMORY "1024Mi", .setup = SINGLE_REPLICA ";" MEMORY "1Gi"},
        {CHANGE_DIRECT, MEMORY "0.5", .setup = SINGLE_REPLICA ";" MEMORY "500m"},
        {CHANGE_REPLACE, MEMORY "1073741824", .setup = SINGLE_REPLICA ";" MEMORY "1Gi"},
        {CHANGE_DIRECT, "jetstream.bufferConfig = '{stream: {maxmsgs: 9, maxAge: 1h}}'",
         .setup = MAX_AGE},
        {CHANGE_RISKY, "jetstream.bufferConfig = 'stream: {maxAge: 60m, maxMsgs: 9}'",
         .setup = MAX_AGE},
        {CHANGE_RISKY, "jetstream.bufferConfig = 'stream: {maxAge: 72h}'"},
    };
    EACH_ROW (row, rows)
        expect_class(row, example_isb, isb_hazards, &(struct change_rules){0});
}

TEST(each_difference_has_a_class_of_its_own)
{
    AUTO_JSON json_t *before = edited(example_pipeline, ON_A_CLAIM);
    AUTO_JSON json_t *after =
        edited(example_pipeline, ON_A_CLAIM "; [cat].partitions = 1; [cat].scale.max = 1;"
                                            "[in] = ~; [in] = {name: in, source: {http: {}}}");
    AUTO_JSON json_t *risky = rules_risky_for_pipelines();
    AUTO_ASSESSMENT struct assessment found =
        assess_change(before, after, pipeline_hazards, &(struct change_rules){risky});
    AUTO_JSON json_t *classes = json_array();
    JSON_EACH (difference, found.differences)
        json_array_append(classes, json_at(difference, "class"));
    assert_yaml(classes, "[risky, risky, destructive, direct, direct]");
    assert_int_equal(change_class_parse("destructive"), found.class);
    assert_int_equal(change_class_parse(NULL), CHANGE_NONE);
}

TEST(rules_match_as_in_usde_config)
{
    static const struct {
        const char *rule, *before, *after;
        bool alone, with_subfields;
    } rows[] = {
        {"a.b", "a: {b: 1}", "a: {b: 2}", true, true},
        {"a.b", "a: {b: 1}", "a: {b: 1, c: 2}", false, false},
        {"a.b", "{}", "a: {b: {}}", true, true},
        {"a.b", "{}", "a: {b: null, c: 1}", false, false},
        {"a.b", "a: {b: {c: 1}}", "a: {b: {c: 2}}", false, true},
        {"a.b", "a: [{name: x, b: 1}]", "a: [{name: x, b: 2}]", true, true},
        {"a.b", "a: [{b: 1}]", "a: []", true, true},
        {"a.b", "a: [{name: x, b: 1}, {name: z}]", "a: [{name: z}, {name: x, b: 1}]", false, false},
        {"args", "args: [a]", "args: [b]", true, true},
        {"envfrom", "{}", "envFrom: [{}]", true, true},
        {"env", "{}", "envFrom: [{}]", false, false},
    };
    EACH_ROW (row, rows) {
        AUTO_JSON json_t *before = yaml(row->before);
        AUTO_JSON json_t *after = yaml(row->after);
        AUTO_JSON json_t *differences = diff_json(before, after);
        for (int subfields = 0; subfields <= 1; subfields++) {
            AUTO_JSON json_t *rules = json_array();
            rules_add(rules, row->rule, subfields);
            bool matches = subfields ? row->with_subfields : row->alone;
            expect_text(row->after, rules_match(rules, json_array_get(differences, 0)),
                        matches ? row->rule : NULL);
        }
    }
}

TEST(configured_rules_replace_the_risky_list_and_add_to_the_replace_list)
{
    static const struct row rows[] = {
        {CHANGE_DIRECT, "[cat].udf.container.image = new"},
        {CHANGE_DIRECT, "[cat].partitions = 3"},
        {CHANGE_RISKY, "[cat].scale.max = 3", "vertices.scale changes"},
        {CHANGE_REPLACE, "watermark.disabled = true", "watermark.disabled changes"},
    };
    AUTO_JSON json_t *risky = json_array();
    AUTO_JSON json_t *replace = json_array();
    rules_add(risky, "vertices.scale", true);
    rules_add(replace, "watermark.disabled", false);
    EACH_ROW (row, rows)
        expect_class(row, example_pipeline, pipeline_hazards,
                     &(struct change_rules){risky, replace});
}

static json_t *rules_from(const json_t *entries)
{
    json_t *rules = json_array();
    JSON_EACH (entry, entries)
        rules_add(rules, json_str_at(entry, "path") + strlen("spec."),
                  json_true_at(entry, "includeSubfields"));
    return rules;
}

TEST(numaplanes_own_rules_work)
{
    static const struct row rows[] = {
        {CHANGE_DIRECT, "[in].source.generator.rpu = 50"},
        {CHANGE_RISKY, "[cat].udf.container.envFrom = [{prefix: a}]"},
        {CHANGE_RISKY, "edges[2].to = cat"},
        {CHANGE_REPLACE, "interStepBufferServiceName = other"},
    };
    need_shared_data();
    AUTO_JSON json_t *config = yaml_file(SHARED_DATA "numaplane/config/usde-config.yaml");
    AUTO_JSON json_t *lists = yaml(json_str_at(config, "data", "pipeline"));
    AUTO_JSON json_t *risky = rules_from(json_at(lists, "dataLoss"));
    AUTO_JSON json_t *replace = rules_from(json_at(lists, "recreate"));
    EACH_ROW (row, rows)
        expect_class(row, example_pipeline, pipeline_hazards,
                     &(struct change_rules){risky, replace});
}

RUN_TESTS(cmocka_unit_test(some_changes_are_safe_while_running),
          cmocka_unit_test(new_code_in_any_container_is_risky),
          cmocka_unit_test(new_routes_and_surroundings_are_risky),
          cmocka_unit_test(structural_changes_keep_their_class_under_any_rules),
          cmocka_unit_test(changes_to_an_isb), cmocka_unit_test(changes_to_a_mono_vertex),
          cmocka_unit_test(where_a_stopped_pipeline_would_read_is_no_hazard),
          cmocka_unit_test(open_windows_go_with_their_vertex_or_with_pods_that_hold_them),
          cmocka_unit_test(restarting_a_jetstream_source_before_a_reduce_takes_a_pause),
          cmocka_unit_test(a_respelling_is_direct_under_any_rules),
          cmocka_unit_test(a_respelling_that_restarts_pods_counts_as_that_restart),
          cmocka_unit_test(each_difference_has_a_class_of_its_own),
          cmocka_unit_test(rules_match_as_in_usde_config),
          cmocka_unit_test(configured_rules_replace_the_risky_list_and_add_to_the_replace_list),
          cmocka_unit_test(numaplanes_own_rules_work))
