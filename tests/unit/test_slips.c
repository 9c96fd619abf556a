/* What would be misread, or would keep pods from running. Each row edits a sound rollout, and names
 * the start of the one slip that results, or none. */
#include "core/spelling.h"
#include "rollout/api/check.h"
#include "rollout/api/declared.h"
#include "tests/unit/edit.h"
#include "tests/unit/support.h"

#include <string.h>

#define AUTO_PROBLEMS CLEANUP(problems_free)
#define MEANT(name) ": is not a field here; did you mean \"" name "\"?"
#define UNDER(name) ": is not a field here; did you mean it under \"" name "\""
#define OUT(levels) ": is not a field here; did you mean it " levels
#define MISSING ": is missing or empty"

struct row {
    const char *edits, *slip;
};

/* A row whose edit and slip both start with the path of a vertex's field. */
#define AT(path, edit, slip)                                                                       \
    {                                                                                              \
        path edit, "vertices" path slip                                                            \
    }

static json_t *rollout_of(const struct rollout_kind *kind, json_t *spec)
{
    return json_pack("{s:s, s:{s:s}, s:{s:{s:o}}}", "kind", kind->resource.kind, "metadata", "name",
                     "p", "spec", kind->definition, "spec", spec);
}

static void expect_slip(const struct rollout_kind *kind, const json_t *rollout,
                        const struct row *row, const char *prefix)
{
    AUTO_PROBLEMS struct problems problems = problems_new();
    rollout_check(kind, rollout, &problems);
    AUTO_BUF struct buf text = {0};
    problems_summarize(problems.slips, &text);
    problems_summarize(problems.found, &text);
    AUTO_FREE char *expected = xasprintf("%s%s", prefix, str_or(row->slip, ""));
    expect(row->slip ? json_array_size(problems.slips) == 1 && str_starts(text.data, expected)
                     : text.length == 0,
           "%s: got \"%s\", expected \"%s\"", row->edits, buf_text(&text), str_or(row->slip, ""));
}

static void expect_rows(const struct row *rows, size_t count)
{
    for (const struct row *row = rows; row < rows + count; row++) {
        AUTO_JSON json_t *rollout =
            rollout_of(PIPELINE_ROLLOUT, edited(example_pipeline, row->edits));
        expect_slip(PIPELINE_ROLLOUT, rollout, row, "spec.pipeline.spec.");
    }
}

TEST(near_misses)
{
    static const struct {
        const char *typed, *known;
        bool is_near;
    } rows[] = {
        {"scael", "scale", true},
        {"envfrom", "envFrom", true},
        {"read_batch_size", "readBatchSize", true},
        {"heals", "heal", true},
        {"volume", "volumes", true},
        {"vertex", "vertices", true},
        {"policies", "policy", true},
        {"pauseGracePeriod", "pauseGracePeriodSeconds", true},
        {"client", "clientID", true},
        {"contianerTempalte", "containerTemplate", true},
        {"mix", "max", false},
        {"pause", "pauseGracePeriodSeconds", false},
        {"scope", "scale", false},
        {"--", "to", false},
    };
    EACH_ROW (row, rows)
        expect((spelling_distance(row->typed, row->known) < SPELLING_UNRELATED) == row->is_near,
               "%s for %s", row->typed, row->known);
}

TEST(misspelt_and_misplaced_fields_of_a_child)
{
    static const struct row rows[] = {
        {""},
        {"[cat].novelty = {scael: 1}"},
        {"[cat].udf.container.name = cat"},
        {"edges[0].condtions = {}", "edges[0].condtions" MEANT("conditions")},
        AT("[cat].udf.container.resourcse", " = {}", MEANT("resources")),
        AT("[cat].udf.container.envfrom", " = []", MEANT("envFrom")),
        AT("[cat].scael", " = {}", MEANT("scale")),
        AT("[cat].sidecars", " = [{name: s, image: a, livenessProbe: {httpGet: {prot: 1}}}]",
           "[s].livenessProbe.httpGet.prot" MEANT("port")),
        {"templates.daemon.nodeSelectors = {}",
         "templates.daemon.nodeSelectors" MEANT("nodeSelector")},
        {"lifecycle.pauseGracePeriod = 5",
         "lifecycle.pauseGracePeriod" MEANT("pauseGracePeriodSeconds")},
        {"desiredPhase = Paused", "desiredPhase" UNDER("lifecycle")},
        {"strategy = {}", "strategy" OUT("two levels out, beside \"pipeline\"")},
        AT("[cat].udf.scale", " = {}", OUT("one level out, beside \"udf\"")),
        AT("[cat].udf.env", " = []", UNDER("container")),
        AT("[cat].image", " = a", UNDER("udf.container")),
        {"edges[0].tags = {}", "edges[0].tags" UNDER("conditions")},
        {"[cat].udf.scale = 5"},
    };
    expect_rows(rows, COUNT(rows));
}

TEST(a_value_that_is_glued_to_its_key_is_not_shown)
{
    static const struct row rows[] = {
        AT("[cat].udf.container.env", " = [{name: A, 'value:hush': ~}]",
           "[A].value: needs a colon"),
        AT("[cat].udf.container.env", " = [{name: A, value hush}]", "[A].value: needs a colon"),
        AT("[cat].udf.container.env", " = [{name: A, value: a,hush}]",
           "[A]: has a word that is no"),
    };
    expect_rows(rows, COUNT(rows));
}

TEST(invisible_characters)
{
    static const struct row rows[] = {
        AT("[cat].udf.container.image", " = \"a\\u00a0\"", ": has a no-break space (U+00A0)"),
        AT("[cat].scale", " = {\"\\u200bmin\": 1}", "[\"\u200bmin\"]: has a zero-width space"),
        {"[cat].udf.container.env = [{name: A, value: \"a\\u00a0b\"}]"},
    };
    expect_rows(rows, COUNT(rows));
}

TEST(misspelt_and_misplaced_fields_of_a_rollout)
{
    static const struct row rows[] = {
        {"spec.heals = {}", "spec.heals" MEANT("heal")},
        {"spec.strategy.ppnd.onUndraned = Hold",
         "spec.strategy.ppnd.onUndraned" MEANT("onUndrained")},
        {"spec.strategy.ppnd.onUndrained = hold", "spec.strategy.ppnd.onUndrained: must be Auto, "},
        {"spec.strategy.onUndrained = Hold", "spec.strategy.onUndrained" UNDER("ppnd")},
        {"spec.strategy.ppnd.forcePromote = true",
         "spec.strategy.ppnd.forcePromote" UNDER("progressive")},
        {"spec.pipeline.strategy = {}", "spec.pipeline.strategy" OUT("one level")},
        {"spec.pipeline.lifecycle = {}", "spec.pipeline.lifecycle" UNDER("spec")},
        {"spec.lifecycle = {}", "spec.lifecycle" UNDER("pipeline.spec")},
        {"metadata.label = {}", "metadata.label" MEANT("labels")},
        {"spec.pipeline.kind = Pipeline"},
    };
    AUTO_JSON json_t *sound = rollout_of(PIPELINE_ROLLOUT, yaml(example_pipeline));
    AUTO_JSON json_t *text = json_as_text(sound);
    EACH_ROW (row, rows) {
        AUTO_JSON json_t *rollout = edited(json_string_value(text), row->edits);
        expect_slip(PIPELINE_ROLLOUT, rollout, row, "");
    }
}

#define CODEC "interStepBuffer.compression"
#define SOURCE "[in].source"
#define KAFKA(more) " = {kafka: {brokers: [b], topic: t, consumerGroup: g, " more "}}"
#define KEY "{name: s, key: k}"

TEST(what_a_source_or_a_sink_dies_of)
{
    static const struct row rows[] = {
        AT(SOURCE, " = {}", ": must have one of udsource, "),
        AT("[out].sink", " = {}", ": must have one of udsink, "),
        AT("[out].sink", ".fallback = {}", ".fallback: must have one of"),
        AT("[out].sink", " = {udsink: {}}", ".udsink.container.image: is missing"),
        AT("[out].sink", ".onSuccess.udsink = {}", ".onSuccess.udsink.container.image: is missing"),
        AT("[out].sink", ".retryStrategy.onFailure = ignore", ".retryStrategy.onFailure: must be"),
        {"[out].sink.retryStrategy.onFailure = Drop"},
        AT("[out].sink", " = {kafka: {topic: t}}", ".kafka.brokers" MISSING),
        AT(SOURCE, ".generator.valueBlob = 'a b!'", ".generator.valueBlob: must be in base64"),
        AT(SOURCE, ".generator.duration = 0s", ".generator.duration: must be above 0"),
        AT(SOURCE, " = {http: {auth: {}}}", ".http.auth.token" MISSING),
        AT(SOURCE, " = {http: {ports: {http: 8443}}}", ".http.ports.http: is the port of https"),
        AT(SOURCE, " = {http: {ports: {https: 70000}}}", ".http.ports.https: must be from 1 to"),
        {SOURCE " = {jetstream: {url: u, stream: s, deliver_policy: By_Start_Time 5}}"},
        AT(SOURCE, " = {jetstream: {url: u, stream: s, deliver_policy: first}}",
           ".jetstream.deliver_policy: must be all, "),
        AT(SOURCE, " = {nats: {url: u, subject: s, auth: {}}}", ".nats.auth: must have one of"),
        AT(SOURCE, " = {pulsar: {auth: {basicAuth: {username: " KEY "}}}}",
           ".pulsar.auth.basicAuth.password" MISSING),
        {SOURCE KAFKA("sasl: {mechanism: plain, plain: {userSecret: " KEY ", passwordSecret: " KEY
                      "}}")},
        AT(SOURCE, KAFKA("sasl: {}"), ".kafka.sasl.mechanism" MISSING),
        AT(SOURCE, KAFKA("sasl: {mechanism: SCRAM}"), ".kafka.sasl.mechanism: must be PLAIN, "),
        AT(SOURCE, KAFKA("sasl: {mechanism: OAUTH}"), ".kafka.sasl.oauth" MISSING),
        AT(SOURCE, KAFKA("tls: {certSecret: " KEY "}"), ".kafka.tls.keySecret" MISSING),
        AT(SOURCE, KAFKA("consumerGroup: ''"), ".kafka.consumerGroup" MISSING),
        AT(SOURCE, KAFKA("topic: 'a, b,a'"), ".kafka.topic: lists a topic twice"),
        AT(SOURCE,
           " = {sqs: {awsRegion: r, queueName: q, queueOwnerAWSAccountID: '123456789012', "
           "maxNumberOfMessages: 11}}",
           ".sqs.maxNumberOfMessages: must be from 1 to 10"),
    };
    expect_rows(rows, COUNT(rows));
}

#define SIDE_INPUT(schedule)                                                                       \
    "sideInputs = [{name: s, container: {image: a}, trigger: {schedule: '" schedule "'}}]"

TEST(what_a_pod_dies_of)
{
    static const struct row rows[] = {
        {CODEC ".type = zstd"},
        {CODEC ".type = GZIP", CODEC ".type: must be gzip, zstd or lz4"},
        {CODEC ".type = none", CODEC ".type: must be gzip, zstd or lz4"},
        {CODEC " = {}", CODEC ": needs a type"},
        {"edges[0].onFull = discard",
         "edges[0].onFull: must be retryUntilSuccess or discardLatest"},
        {"edges[0].conditions.tags = {operator: AND, values: [a]}",
         "edges[0].conditions.tags.operator: must be and, or or not"},
        AT("[sum].udf.container", " = ~", ": is missing; a reduce needs one"),
        AT("[sum].udf.groupBy.window.fixed.length", " = 0s", ": must be at least 1ms"),
        AT("[cat].sidecars", " = [{name: monitor, image: a}]", "[monitor].name: is taken"),
        AT("[cat].sidecars", " = [{name: s}]", "[s].image" MISSING),
        AT("[cat].volumes", " = [{name: a.b}]", "[a.b].name: must be up to 63"),
        AT("[cat].udf.container.volumeMounts", " = [{name: v, mountPath: /var/run/numaflow}]",
           "[v].mountPath: is where Numaflow mounts"),
        AT("[cat].udf.container.env",
           " = [{name: A, valueFrom: {secretKeyRef: {name: a.b, key: k}}}]",
           "[A].valueFrom.secretKeyRef.name: Numaflow names a volume after it"),
        {"[cat].udf.container.env = [{name: A, valueFrom: {secretKeyRef: "
         "{name: '{{.pipeline-name}}', key: k}}}]"},
        AT("[cat].udf.container.livenessProbe.successThreshold", " = 2", ": must be 1"),
        AT("[cat].udf.container.imagePullPolicy", " = always", ": must be Always, "),
        AT("[cat].updateStrategy.rollingUpdate.maxUnavailable", " = 0", ": must be above 0"),
        {"limits.readBatchSize = 0", "limits.readBatchSize: must be at least 1"},
        AT("[cat].limits.rateLimit", " = {max: 5}", ": needs max and store"),
        {"[cat].limits.rateLimit = {max: 5, store: {inMemoryStore: {}}}"},
        AT("[cat].udf.container.volumeMounts", " = [{name: v, mountPath: /v}]",
           "[v].name: is not among"),
        AT("[cat].udf.container.env", " = [{value: a}]", "[0].name" MISSING),
        AT("[cat].containerTemplate.resources.limits.memroy", " = 1Gi", ": is no resource"),
        AT("[cat].scale.minReplicas", " = 1", MEANT("min")),
        {"limits.rateLimit.max = 5; [cat].limits.rateLimit.min = 1"},
        {"limits.rateLimit = {max: 5, store: {redisStore: {mode: single}}}",
         "limits.rateLimit.store.redisStore.url" MISSING},
        {SIDE_INPUT("*/2 * * * * *")},
        {SIDE_INPUT("@every 5s"), "sideInputs[s].trigger.schedule: must be a cron expression"},
    };
    expect_rows(rows, COUNT(rows));
}

TEST(mono_vertices)
{
    static const struct row rows[] = {
        {"scale.min = 51"},
        {"scale = {min: 3, max: 2}"},
        {"sidecars = [{name: s, image: a}]", "sidecars: Numaflow puts each into"},
        {"bypass.fallback.tags.values = []", "bypass.fallback: leads nowhere"},
        {"bypass.sink.tags = {}", "bypass.sink.tags.values: is missing"},
        {"sink = {serve: {}}", "sink.serve: works only in a ServingPipeline"},
    };
    EACH_ROW (row, rows) {
        AUTO_JSON json_t *rollout = rollout_of(
            MONO_VERTEX_ROLLOUT, edited("{source: {http: {}}, sink: {log: {}}}", row->edits));
        expect_slip(MONO_VERTEX_ROLLOUT, rollout, row, "spec.monoVertex.spec.");
    }
}

TEST(a_slip_is_found_behind_any_number_of_unknown_fields)
{
    for (int count = 150; count <= 250; count += 100) {
        json_t *spec = yaml(example_pipeline);
        AUTO_JSON json_t *rollout = rollout_of(PIPELINE_ROLLOUT, spec);
        for (int i = 0; i < count; i++) {
            AUTO_FREE char *key = xasprintf("novelty%d", i);
            json_put_at(spec, json_true(), key);
        }
        json_put_at(spec, json_object(), "watermrak");
        AUTO_PROBLEMS struct problems problems = problems_new();
        rollout_check(PIPELINE_ROLLOUT, rollout, &problems);
        assert_int_equal(json_array_size(problems.slips), 1);
        assert_int_equal(json_array_size(problems.doubts), PROBLEM_LIMIT);
    }
}

static json_t *cached_after_applying(const char *declared)
{
    AUTO_JSON json_t *document = yaml(declared);
    AUTO_JSON json_t *rollout = json_pack("{s:s}", "kind", "PipelineRollout");
    json_put_at(rollout, json_as_text(document), "metadata", "annotations", LAST_APPLIED);
    AUTO_BUF struct buf text = {0};
    json_write(&text, rollout);
    declared_keep(&text);
    return json_loads(text.data, 0, NULL);
}

TEST(of_what_was_applied_only_names_are_kept_and_only_if_one_is_unknown)
{
    AUTO_JSON json_t *sound = cached_after_applying(
        "spec: {pipeline: {spec: {scael: 1}}, heal: {mode: Warn}, riders: [{definition: {a: 1}}]}");
    assert_null(json_at(sound, ROLLOUT_DECLARED));
    AUTO_JSON json_t *slipped = cached_after_applying(
        "spec: {pipeline: {spec: {a: 1}}, heals: {mode: hush}, riders: [{definition: {a: 1}}]}");
    assert_yaml(json_at(slipped, ROLLOUT_DECLARED),
                "spec: {pipeline: {}, heals: {mode: ''}, riders: [{}]}");
}

RUN_TESTS(cmocka_unit_test(near_misses), cmocka_unit_test(misspelt_and_misplaced_fields_of_a_child),
          cmocka_unit_test(a_value_that_is_glued_to_its_key_is_not_shown),
          cmocka_unit_test(invisible_characters),
          cmocka_unit_test(misspelt_and_misplaced_fields_of_a_rollout),
          cmocka_unit_test(what_a_source_or_a_sink_dies_of), cmocka_unit_test(what_a_pod_dies_of),
          cmocka_unit_test(mono_vertices),
          cmocka_unit_test(a_slip_is_found_behind_any_number_of_unknown_fields),
          cmocka_unit_test(of_what_was_applied_only_names_are_kept_and_only_if_one_is_unknown))
