/* Each row edits a valid spec, and names the start of the one problem that results, or none. */
#include "rollout/numaflow/validate/validate.h"
#include "tests/unit/edit.h"
#include "tests/unit/support.h"

#include <glob.h>
#include <string.h>

#define AUTO_PROBLEMS CLEANUP(problems_free)

enum {
    NAME_LENGTH = 10
};

struct row {
    const char *edits, *problem;
};

typedef void validate_fn(const json_t *spec, size_t name_length, struct problems *problems);

static void expect_problem(const char *what, validate_fn *validate, const json_t *spec,
                           size_t name_length, const char *expected)
{
    AUTO_PROBLEMS struct problems problems = problems_new();
    validate(spec, name_length, &problems);
    AUTO_BUF struct buf found = {0};
    JSON_EACH (problem, problems.found) {
        buf_separate(&found, "\n");
        problem_format(problem, &found);
    }
    expect(expected ? json_array_size(problems.found) == 1 && str_starts(found.data, expected)
                    : found.length == 0,
           "%s: got \"%s\", expected \"%s\"", what, buf_text(&found), str_or(expected, ""));
}

static void expect_rows(const char *setup, const struct row *rows, size_t count)
{
    for (const struct row *row = rows; row < rows + count; row++) {
        AUTO_FREE char *edits = xasprintf("%s;%s", setup, row->edits);
        AUTO_JSON json_t *spec = edited(example_pipeline, edits);
        expect_problem(row->edits, validate_pipeline, spec, NAME_LENGTH, row->problem);
    }
}

#define MAP(name) "[" name "] = {name: " name ", udf: {container: {image: a}}}; "
#define SOURCE(name) "[" name "] = {name: " name ", source: {http: {}}}; "
#define SINK(name) "[" name "] = {name: " name ", sink: {log: {}}}; "
#define EDGE(from, to) "edges[99] = {from: " from ", to: " to "}; "

TEST(graph)
{
    static const struct row rows[] = {
        {""},
        {"unknown = {a: 1}; [cat].unknown = 1"},
        {"vertices = []", "vertices: is missing or empty"},
        {"edges = ~", "edges: is missing or empty"},
        {"[cat].name = ~", "vertices[1].name: is missing"},
        {"[cat].name = Cat", "vertices[Cat].name: must be at most 63 lower-case"},
        {"[cat].name = 1cat", "vertices[1cat].name: must be at most 63 lower-case"},
        {"[cat].name = \"cat\\0\"", "vertices[1].name: must be at most 63 lower-case"},
        {"[cat].name = in", "vertices[1].name: another vertex is named \"in\""},
        {"[cat].udf = ~", "vertices[cat]: must have exactly one of source, udf and sink"},
        {"[cat].sink.log = {}", "vertices[cat]: must have exactly one of source, udf and sink"},
        {MAP("in"), "vertices: has no source"},
        {MAP("out"), "vertices: has no sink"},
        {EDGE("cat", "in"), "edges[3].to: \"in\" is a source"},
        {EDGE("out", "cat"), "edges[3].from: \"out\" is a sink"},
        {"edges[0].to = cta", "edges[0].to: no vertex is named \"cta\""},
        {"edges[0].from = ~", "edges[0].from: is missing"},
        {SINK("x"), "vertices[x]: no edge leads to it"},
        {SOURCE("x"), "vertices[x]: no edge leaves it"},
        {MAP("x") EDGE("in", "x"), "vertices[x]: no edge leaves it"},
        {SOURCE("x") SINK("z") EDGE("x", "z"), "vertices[x]: is not connected to \"in\""},
        {EDGE("in", "cat"), "edges[3]: repeats the edge"},
        {SOURCE("i") SINK("ncat") EDGE("i", "ncat"), "edges[3]: Numaflow cannot tell it from"},
        {"edges[0].conditions.tags.values = [a]"},
        {"edges[0].conditions = {}", "edges[0].conditions.tags.values: is missing or empty"},
        {EDGE("cat", "cat"), "vertices[sum]: a reduce cannot be in or after a cycle"},
        {EDGE("sum", "cat"), "vertices[sum]: a reduce cannot be in or after a cycle"},
        {MAP("x") EDGE("sum", "x") EDGE("x", "x") EDGE("x", "out")},
        {MAP("x") EDGE("in", "x") EDGE("x", "sum")},
        {"[in].source = {serving: {}}", "vertices[sum]: a pipeline with a serving source"},
        {"[out].sink = {serve: {}}", "vertices[out].sink.serve: works only in a ServingPipeline"},
    };
    expect_rows("", rows, COUNT(rows));
}

TEST(vertices)
{
    static const struct row rows[] = {
        {"[cat].scale = {min: 0, max: 0}"},
        {"[cat].scale.min = -1", "vertices[cat].scale.min: must be 0 or more"},
        {"[cat].scale = {min: 2, max: 1}", "vertices[cat].scale.max: must be at least min"},
        {"[cat].scale.min = 51", "vertices[cat].scale.min: is above the default max"},
        {"[cat].partitions = -1", "vertices[cat].partitions: must be 0 or more"},
        {"[in].partitions = 1; [sum].partitions = 2"},
        {"[in].partitions = 2", "vertices[in].partitions: a source has one"},
        {"[sum].partitions = 2; [sum].udf.groupBy.keyed = ~",
         "vertices[sum].partitions: a reduce without keys"},
        {"[in].sidecars = [{name: a}]", "vertices[in].sidecars: a source cannot have"},
        {"ordered.enabled = true; [in].scale.max = 1; [sum].scale.max = 1"},
        {"ordered.enabled = true; [cat].scale.max = 1; [cat].ordered = {}"},
        {"ordered.enabled = true; [cat].scale.max = 1", "vertices[cat].scale: an ordered vertex"},
        {"[out].ordered.enabled = true; [out].scale.min = 1", "vertices[out].scale: an ordered"},
        {"lifecycle.desiredPhase = paused", "lifecycle.desiredPhase: must be Running or Paused"},
        {"interStepBufferServiceName = \"a\\0\"", "interStepBufferServiceName: contains a NUL"},
    };
    expect_rows("", rows, COUNT(rows));
}

TEST(containers)
{
    static const struct row rows[] = {
        {"[cat].udf = {}", "vertices[cat].udf.container.image: is missing"},
        {"[cat].udf = {builtin: {name: cat}}", "vertices[cat].udf.builtin: Numaflow dropped"},
        {"[in].source.transformer = {}", "vertices[in].source.transformer.container.image: is"},
        {"[in].source = {udsource: {}}", "vertices[in].source.udsource.container.image: is"},
        {"[in].source.udsource.container.image = a", "vertices[in].source: udsource excludes"},
        {"[cat].updateStrategy.rollingUpdate.maxUnavailable = 2"},
        {"[cat].updateStrategy.rollingUpdate.maxUnavailable = 25%"},
        {"[cat].updateStrategy.rollingUpdate.maxUnavailable = '2'",
         "vertices[cat].updateStrategy.rollingUpdate.maxUnavailable: must be a whole number"},
        {"[cat].updateStrategy.rollingUpdate.maxUnavailable = '%'", "vertices[cat].updateStrategy"},
        {"[cat].sidecars = [{name: proxy}]"},
        {"[cat].initContainers = [{name: init}]", "vertices[cat].initContainers[init].name: Numa"},
    };
    static const char *const reserved[] = {"init",
                                           "numa",
                                           "udf",
                                           "udsink",
                                           "fb-udsink",
                                           "ons-udsink",
                                           "udsource",
                                           "transformer",
                                           "udsi",
                                           "init-side-inputs",
                                           "side-inputs-synchronizer"};
    expect_rows("", rows, COUNT(rows));
    EACH_ROW (name, reserved) {
        AUTO_FREE char *edit = xasprintf("[cat].sidecars = [{name: %s}]", *name);
        expect_rows("", &(struct row){edit, "vertices[cat].sidecars["}, 1);
    }
}

/* A row whose edit and problem both start with the path of a vertex's field. */
#define BELOW(path, edit, at)                                                                      \
    {                                                                                              \
        path edit, "vertices" path at                                                              \
    }
#define WINDOW "[sum].udf.groupBy.window"
#define STORAGE "[sum].udf.groupBy.storage"

TEST(reduce)
{
    static const struct row rows[] = {
        {WINDOW " = {sliding: {length: 9s, slide: 1s}}"},
        {WINDOW " = {session: {timeout: 9s}}"},
        {WINDOW " = {accumulator: {timeout: 9s}}"},
        BELOW(WINDOW, " = ~", ": must have exactly one of"),
        BELOW(WINDOW, ".session.timeout = 9s", ": must have exactly one of"),
        BELOW(WINDOW, " = {fixed: {}}", ".fixed.length: is missing"),
        BELOW(WINDOW, " = {sliding: {slide: 1s}}", ".sliding.length: is missing"),
        BELOW(WINDOW, " = {sliding: {length: 1s}}", ".sliding.slide: is missing"),
        BELOW(WINDOW, " = {session: {}}", ".session.timeout: is missing"),
        BELOW(WINDOW, " = {accumulator: {}}", ".accumulator.timeout: is missing"),
        BELOW(STORAGE, " = ~", ": must have exactly one of"),
        BELOW(STORAGE, ".no_store = {}", ": must have exactly one of"),
    };
    expect_rows("", rows, COUNT(rows));
}

#define SIDE_INPUT "{name: s, container: {image: a}, trigger: {schedule: '@hourly'}}"

TEST(side_inputs)
{
    static const struct row rows[] = {
        {"[cat].sideInputs = [s]"},
        {"sideInputs[9] = " SIDE_INPUT, "sideInputs[1].name: another side input is named"},
        {"sideInputs[s].name = ~", "sideInputs[0].name: must be lower-case"},
        {"sideInputs[s].container = ~", "sideInputs[s].container.image: is missing"},
        {"sideInputs[s].trigger = ~", "sideInputs[s].trigger.schedule: is missing"},
        BELOW("[cat].sideInputs", " = [t]", "[0]: is not among the pipeline's sideInputs"),
        BELOW("[cat].sideInputs", " = [s, s]", "[1]: is listed twice"),
    };
    expect_rows("sideInputs = [" SIDE_INPUT "]", rows, COUNT(rows));
}

#define IDLE "watermark.idleSource"

TEST(idle_source)
{
    static const struct row rows[] = {
        {IDLE ".incrementBy = 5000ms; " IDLE ".initSourceDelay = 5s"},
        {IDLE ".threshold = ~", IDLE ".threshold: must be set to a duration above 0"},
        {IDLE ".incrementBy = 0s", IDLE ".incrementBy: must be set to a duration above 0"},
        {IDLE ".incrementBy = 6s", IDLE ".incrementBy: must be at most the threshold"},
        {IDLE ".initSourceDelay = 4s", IDLE ".initSourceDelay: must be at least the threshold"},
    };
    expect_rows(IDLE " = {threshold: 5s, incrementBy: 1s}", rows, COUNT(rows));
}

#define BACKOFF "[out].sink.retryStrategy.backoff"

TEST(sink_retries)
{
    static const struct row rows[] = {
        {BACKOFF " = {steps: 1, factor: 1, interval: 1s, cap: 1s, jitter: 0}"},
        {"[out].sink.retryStrategy.onFailure = fallback; [out].sink.fallback.log = {}"},
        BELOW("[out].sink", ".retryStrategy.onFailure = fallback", ".fallback: names no sink"),
        BELOW(BACKOFF, ".steps = 0", ".steps: must be at least 1"),
        BELOW(BACKOFF, ".factor = 0.9", ".factor: must be at least 1"),
        BELOW(BACKOFF, " = {interval: 2s, cap: 1s}", ".cap: must be at least the interval"),
        BELOW(BACKOFF, ".jitter = 1", ".jitter: must be at least 0 and less than 1"),
        BELOW(BACKOFF, ".jitter = -0.1", ".jitter: must be at least 0 and less than 1"),
    };
    expect_rows("", rows, COUNT(rows));
}

#define SQS "[in].source.sqs"
#define ROLE SQS ".assumeRole"
#define QUEUE                                                                                      \
    "{sqs: {awsRegion: r, queueName: q, queueOwnerAWSAccountID: '123456789012',"                   \
    " assumeRole: {roleArn: 'arn:aws:iam::123456789012:role/r'}}}"

TEST(sqs)
{
    static const struct row rows[] = {
        {ROLE ".durationSeconds = 900; " ROLE ".sessionName = ab"},
        {ROLE ".durationSeconds = 43200"},
        BELOW(SQS ".awsRegion", " = ~", ": is missing"),
        BELOW(SQS ".queueName", " = ''", ": is missing"),
        BELOW("[out].sink.sqs.queueName", " = ~", ": is missing"),
        BELOW(SQS ".queueOwnerAWSAccountID", " = '12345678901'", ": must be the 12 digits"),
        BELOW(ROLE ".roleArn", " = arn:aws:iam::123456789012:user/u", ": must be a role's ARN"),
        BELOW(ROLE ".roleArn", " = ~", ": must be a role's ARN"),
        BELOW(ROLE ".durationSeconds", " = 899", ": must be from 900 to 43200"),
        BELOW(ROLE ".durationSeconds", " = 43201", ": must be from 900 to 43200"),
        BELOW(ROLE ".sessionName", " = a", ": must be 2 to 64"),
        BELOW(ROLE ".sessionName", " = a b", ": must be 2 to 64"),
    };
    expect_rows("[in].source = " QUEUE "; [out].sink = " QUEUE, rows, COUNT(rows));
}

#define CRON "[in].scale.cron"
#define PERIOD CRON ".schedules[0]"
#define WORKING_HOURS                                                                              \
    "{schedules: [{start: 0 0 9 * * mon-fri, end: 0 0 17 * * 1-5, min: 1, max: 2}]}"

TEST(cron)
{
    static const struct row rows[] = {
        {CRON ".timezone = America/New_York"},
        {PERIOD ".start = TZ=UTC  0 */15 9,10 ? * 1,2,3-5"},
        BELOW("[cat].scale.cron", " = " WORKING_HOURS, ": only a source can scale by schedule"),
        BELOW("[in].scale", ".disabled = true", ".cron: cannot be used while"),
        BELOW(CRON ".timezone", " = Mars/Olympus", ": must be a zone"),
        BELOW(CRON ".schedules", " = []", ": is missing or empty"),
        BELOW(PERIOD ".start", " = 0 9 * * 1-5", ": must be a cron expression of six fields"),
        BELOW(PERIOD ".start", " = 0 0 9 * * 1-5 2025", ": must be a cron expression of six"),
        BELOW(PERIOD ".start", " = ~", ": must be a cron expression of six fields"),
        BELOW(PERIOD ".start", " = TZ=UTC", ": TZ= must be followed by"),
        BELOW(PERIOD ".start", " = 0 0 24 * * 1-5", ": the hour must be"),
        BELOW(PERIOD ".start", " = 0/0 0 9 * * 1-5", ": the second must be"),
        BELOW(PERIOD ".start", " = 0 0 9 * * fri-mon", ": the day of the week must be"),
        BELOW(PERIOD ".end", " = 00 0 09 * * 1-5", ": is the same as start"),
        BELOW(PERIOD ".end", " = 0 0 17 1 * 1-5", ": must have the same last three fields"),
        BELOW(PERIOD ".min", " = -1", ": must be set to 0 or more"),
        BELOW(PERIOD ".max", " = 0", ": must be set to min or more"),
    };
    expect_rows(CRON " = " WORKING_HOURS, rows, COUNT(rows));
}

TEST(values_that_go_cannot_decode)
{
    static const struct row rows[] = {
        {"limits = {readTimeout: 1.5s, readBatchSize: 1e19, bufferUsageLimit: null}"},
        {"[cat].containerTemplate.resources.limits = {cpu: 0.5, memory: ' 1Gi '}"},
        {"limits.readTimeout = 5", "limits.readTimeout: must be a duration"},
        {"limits.readTimeout = '5'", "limits.readTimeout: must be a duration"},
        {"watermark.maxDelay = 1d", "watermark.maxDelay: must be a duration"},
        {"limits.readBatchSize = -1", "limits.readBatchSize: must be a whole number, not negative"},
        {"limits.readBatchSize = 1e20", "limits.readBatchSize: must be a whole number"},
        {"watermark.disabled = 'true'",
         "watermark.disabled: must be true or false, without quotes"},
        {"vertices = {}", "vertices: must be a list, not an object"},
        {"edges[0] = a", "edges[0]: must be an object, not a string"},
        BELOW(WINDOW ".fixed.length", " = 60", ": must be a duration"),
        BELOW("[in].source.generator.duration", " = \"1s\\0\"", ": must be a duration"),
        BELOW("[cat].containerTemplate.resources.limits.memory", " = 1GB", ": must be a quantity"),
        BELOW("[cat].scale.min", " = '1'",
              ": must be a whole number that fits in 32 bits, without"),
        BELOW("[cat].scale.min", " = 1.5", ": must be a whole number"),
        BELOW("[cat].scale.max", " = 2147483648", ": must be a whole number that fits in 32 bits"),
        BELOW("[cat].scale.lookbackSeconds", " = -1", ": must be a whole number from 0"),
        BELOW(BACKOFF ".steps", " = -1", ": must be a whole number from 0"),
        BELOW("[cat].udf.container.env", " = [{name: A, value: 1}]",
              "[A].value: must be a string, not a number; put it in quotes"),
        BELOW("[cat].metadata.labels[\"a.b/c\"]", " = yes", ": must be a string, not a boolean"),
    };
    expect_rows("", rows, COUNT(rows));
}

TEST(isbs)
{
    static const struct row rows[] = {
        {"jetstream.replicas = 1"},
        {"jetstream.replicas = 3"},
        {"jetstream.replicas = 2", "jetstream.replicas: must be 1, or 3 or more"},
        {"jetstream.replicas = 0", "jetstream.replicas: must be 1, or 3 or more"},
        {"jetstream.version = ~", "jetstream.version: is missing"},
        {"jetstream.version = 2.10", "jetstream.version: must be a string, not a number"},
        {"jetstream.persistence.volumeSize = 3GB", "jetstream.persistence.volumeSize: must be a"},
        {"jetstream = ~", "jetstream: is missing"},
        {"jetstream = ~; redis = {}", "redis: Numaflow dropped Redis"},
    };
    EACH_ROW (row, rows) {
        AUTO_JSON json_t *spec = edited("jetstream: {version: latest}", row->edits);
        expect_problem(row->edits, validate_isb, spec, NAME_LENGTH, row->problem);
    }
}

TEST(derived_names_must_fit)
{
    AUTO_JSON json_t *isb = yaml("jetstream: {version: latest}");
    AUTO_JSON json_t *pipeline = edited(example_pipeline, "[out].name = sink; edges[2].to = sink");
    AUTO_JSON json_t *with_input =
        edited(example_pipeline, "sideInputs = [" SIDE_INPUT "]; sideInputs[s].name = ten-chars0");
    expect_problem("ISB", validate_isb, isb, 42, NULL);
    expect_problem("ISB", validate_isb, isb, 43, "Numaflow's pods would get a label that is too");
    expect_problem("vertex", validate_pipeline, pipeline, 49, NULL);
    expect_problem("vertex", validate_pipeline, pipeline, 50, "vertices[sink].name: gives");
    expect_problem("side input", validate_pipeline, with_input, 49, NULL);
    expect_problem("side input", validate_pipeline, with_input, 50, "sideInputs[ten-chars0].name");
}

TEST(any_shape_is_safe_and_problems_are_bounded)
{
    AUTO_JSON json_t *list = json_array();
    expect_problem("list", validate_pipeline, list, NAME_LENGTH, "must be an object, not a list");
    expect_problem("nothing", validate_pipeline, NULL, NAME_LENGTH, "vertices: is missing");
    expect_problem("nothing", validate_isb, NULL, NAME_LENGTH, "jetstream: is missing");

    while (json_array_size(list) < 5000)
        json_array_append_new(list, json_null());
    AUTO_JSON json_t *spec = json_pack("{s:O, s:O}", "vertices", list, "edges", list);
    AUTO_PROBLEMS struct problems problems = problems_new();
    json_array_append_new(problems.path, json_string("spec"));
    validate_pipeline(spec, NAME_LENGTH, &problems);
    assert_int_equal(json_array_size(problems.found), PROBLEM_LIMIT);
    assert_yaml(json_at(json_array_get(problems.found, 0), "path"), "[spec, vertices, 0, name]");
    assert_yaml(problems.path, "[spec]");
}

TEST(numaflows_examples_are_valid)
{
    need_shared_data();
    glob_t files;
    size_t checked = 0;
    assert_int_equal(glob(SHARED_DATA "numaflow/examples/*.yaml", 0, NULL, &files), 0);
    for (char **path = files.gl_pathv; *path; path++) {
        AUTO_JSON json_t *object = yaml_file(*path);
        const char *kind = json_str_at(object, "kind");
        if (!str_in(kind, "Pipeline", "InterStepBufferService"))
            continue;
        expect_problem(*path, streq(kind, "Pipeline") ? validate_pipeline : validate_isb,
                       json_at(object, "spec"), strlen(json_str_at(object, "metadata", "name")),
                       NULL);
        checked++;
    }
    globfree(&files);
    assert_true(checked >= 26);
}

RUN_TESTS(cmocka_unit_test(graph), cmocka_unit_test(vertices), cmocka_unit_test(containers),
          cmocka_unit_test(reduce), cmocka_unit_test(side_inputs), cmocka_unit_test(idle_source),
          cmocka_unit_test(sink_retries), cmocka_unit_test(sqs), cmocka_unit_test(cron),
          cmocka_unit_test(values_that_go_cannot_decode), cmocka_unit_test(isbs),
          cmocka_unit_test(derived_names_must_fit),
          cmocka_unit_test(any_shape_is_safe_and_problems_are_bounded),
          cmocka_unit_test(numaflows_examples_are_valid))
