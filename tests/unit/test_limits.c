/* The limits on one rollout, and what becomes of a change that has too many differences. */
#include "heal/diff.h"
#include "heal/ignore.h"
#include "rollout/api/check.h"
#include "rollout/api/limits.h"
#include "rollout/numaflow/change/hazards.h"
#include "rollout/numaflow/change/rules.h"
#include "rollout/numaflow/pipeline.h"
#include "tests/unit/support.h"

#define SPEC "spec", "pipeline", "spec"
#define ACCOUNT "apiVersion: v1, kind: ServiceAccount, metadata: {name: r}"
#define REDUCE "{window: {fixed: {length: 1m}}, storage: {emptyDir: {}}}"

/* A source, then vertices with this UDF, then a sink. */
static json_t *line_of(size_t count, const char *udf)
{
    json_t *spec = yaml("{vertices: [{name: v0, source: {generator: {}}}], edges: []}");
    for (size_t i = 1; i < count; i++) {
        AUTO_FREE char *vertex = i + 1 < count ? xasprintf("{name: v%zu, udf: %s}", i, udf)
                                               : xasprintf("{name: v%zu, sink: {log: {}}}", i);
        AUTO_FREE char *edge = xasprintf("{from: v%zu, to: v%zu}", i - 1, i);
        json_array_append_new(json_at(spec, "vertices"), yaml(vertex));
        json_array_append_new(json_at(spec, "edges"), yaml(edge));
    }
    return spec;
}

static json_t *rollout_of(size_t vertices)
{
    json_t *rollout = yaml("metadata: {name: p}");
    json_put_at(rollout, line_of(vertices, "{container: {image: i}}"), SPEC);
    return rollout;
}

static json_t *copies(size_t count, const char *item)
{
    json_t *list = json_array();
    while (json_array_size(list) < count)
        json_array_append_new(list, yaml(item));
    return list;
}

static json_t *keys(size_t count, const char *value)
{
    json_t *object = json_object();
    for (size_t i = 0; i < count; i++) {
        AUTO_FREE char *key = xasprintf("k%zu", i);
        json_put_at(object, json_string(value), key);
    }
    return object;
}

/* `problem` is a part of the only one, or NULL for none. */
static void expect_problem_of(const struct rollout_kind *kind, const json_t *rollout,
                              const char *problem)
{
    CLEANUP(problems_free) struct problems problems = problems_new();
    rollout_check(kind, rollout, &problems);
    AUTO_BUF struct buf text = {0};
    JSON_EACH (found, problems.found)
        problem_format(found, &text);
    expect(json_array_size(problems.found) == (problem ? 1 : 0), "found: %s", buf_text(&text));
    assert_contains(buf_text(&text), str_or(problem, ""));
}

static void expect_problem(const json_t *rollout, const char *problem)
{
    expect_problem_of(PIPELINE_ROLLOUT, rollout, problem);
}

TEST(a_graph_is_limited)
{
    AUTO_JSON json_t *largest = rollout_of(VERTEX_LIMIT);
    AUTO_JSON json_t *larger = rollout_of(VERTEX_LIMIT + 1);
    expect_problem(largest, NULL);
    expect_problem(larger,
                   "spec.pipeline.spec.vertices: has 501 items, and the limit is 500; split");
    json_put_at(largest, copies(EDGE_LIMIT + 1, "{}"), SPEC, "edges");
    expect_problem(largest, "spec.pipeline.spec.edges: has 1001 items, and the limit is 1000");
}

TEST(a_spec_is_limited_with_its_templates_filled_in)
{
    AUTO_JSON json_t *rollout = rollout_of(3);
    json_put_at(rollout, copies(19000, "0"), SPEC, "extra");
    expect_problem(rollout, NULL);
    json_put_at(rollout, copies(10000, "{}"), SPEC, "extra");
    expect_problem(rollout, "values, and the limit is 20000; split it");

    AUTO_BUF struct buf text = {0};
    while (text.length < 1000000)
        buf_puts(&text, "{{.pipeline-name}}");
    json_put_at(rollout, json_string(text.data), SPEC, "extra");
    expect_problem(rollout, NULL);
    json_put_at(rollout, json_string("a-name-that-is-longer-than-its-template"), "metadata",
                "name");
    expect_problem(rollout, "bytes, and the limit is 1310720");
}

TEST(riders_count_once_for_each_copy)
{
    AUTO_JSON json_t *rollout = rollout_of(RIDER_LIMIT);
    json_t *rider = yaml("{perVertex: true, definition: {" ACCOUNT "}}");
    json_put_at(rollout, json_pack("[o]", rider), "spec", "riders");
    expect_problem(rollout, NULL);
    json_put_at(rollout, copies(16000, "0"), SPEC, "extra");
    expect_problem(rollout, "spec.riders: with the Pipeline's spec they make 2");
    json_remove_at(rollout, SPEC, "extra");
    json_put_at(rider, json_sprintf("%5000s", ""), "definition", "data");
    expect_problem(rollout, "bytes, and the limit is 524288; use fewer or smaller ones");
    json_put_at(rider, keys(30, ""), "definition", "data");
    expect_problem(rollout, "spec.riders: make 9750 values, and the limit is 7500");
    json_array_append_new(json_at(rollout, "spec", "riders"), yaml("definition: {" ACCOUNT "}"));
    expect_problem(rollout, "spec.riders: make 251 objects, and the limit is 250");
}

TEST(a_riders_kind_takes_no_template)
{
    AUTO_JSON json_t *rollout = rollout_of(3);
    json_put_at(
        rollout,
        yaml("[{perVertex: true, definition: {apiVersion: v1, kind: 'Secre{{.vertex-name}}',"
             " metadata: {name: r}}}]"),
        "spec", "riders");
    expect_problem(rollout, "spec.riders[0].definition.kind: cannot have a template");
}

TEST(ignored_paths_are_limited)
{
    static const struct {
        size_t count;
        const char *path, *problem;
    } rows[] = {
        {IGNORED_PATH_LIMIT, "a[*][0][b][*].c"},
        {IGNORED_PATH_LIMIT + 1, "a", "spec.heal.ignore: has 201 items, and the limit is 200"},
        {1, "a[*][0][b][*][1]", "spec.heal.ignore[0]: has more than 16 steps, or more than 4 into"},
        {1, "a.b.c.d.e.f.g.h.i.j.k.l.m.n.o.p"},
        {1, "a.b.c.d.e.f.g.h.i.j.k.l.m.n.o.p.q", "has more than 16 steps"},
    };
    AUTO_JSON json_t *rollout = rollout_of(3);
    EACH_ROW (row, rows) {
        json_put_at(rollout, copies(row->count, row->path), "spec", "heal", "ignore");
        expect_problem(rollout, row->problem);
        AUTO_JSON json_t *patterns = rollout_ignored_paths(PIPELINE_ROLLOUT, rollout);
        assert_true(json_array_size(patterns) <= IGNORED_PATH_LIMIT);
    }
    json_put_at(rollout, json_pack("[o]", json_sprintf("%01025d", 0)), "spec", "heal", "ignore");
    expect_problem(rollout, "is longer than 1024 bytes");
}

TEST(what_reduces_inherit_counts_for_each)
{
    AUTO_JSON json_t *rollout = rollout_of(100);
    json_put_at(rollout, keys(600, ""), SPEC, "templates", "vertex", "nodeSelector");
    expect_problem(rollout, NULL);
    AUTO_JSON json_t *reduces = line_of(100, "{groupBy: " REDUCE "}");
    json_object_update(json_at(rollout, SPEC), reduces);
    expect_problem(rollout, "what its reduces and JetStream sources inherit");
    json_remove_at(rollout, SPEC, "templates");
    json_put_at(rollout, keys(200, ""), SPEC, "limits"); /* also with each neighbour */
    expect_problem(rollout, "and the limit is 50000");
}

TEST(a_buffer_config_is_limited_with_its_aliases)
{
    AUTO_JSON json_t *rollout = yaml(
        "{metadata: {name: i}, spec: {interStepBufferService: {spec: {jetstream: {version: v}}}}}");
    json_t *jetstream = json_at(rollout, "spec", "interStepBufferService", "spec", "jetstream");
    AUTO_BUF struct buf text = {0};
    buf_puts(&text, "a0: &a0 [1, 1]\n");
    json_put_at(jetstream, json_string(text.data), "bufferConfig");
    expect_problem_of(ISB_ROLLOUT, rollout, NULL);
    for (int i = 1; i < 12; i++)
        buf_printf(&text, "a%d: &a%d [*a%d, *a%d]\n", i, i, i - 1, i - 1);
    json_put_at(jetstream, json_string(text.data), "bufferConfig");
    expect_problem_of(ISB_ROLLOUT, rollout, "jetstream.bufferConfig: has more than");
}

TEST(too_many_differences_are_reported_nearer_the_root)
{
    static const struct {
        size_t keys, key_length, differences;
    } rows[] = {{DIFF_LIMIT, 1, DIFF_LIMIT}, {DIFF_LIMIT + 1, 1, 1}, {100, 10000, 1}};
    EACH_ROW (row, rows) {
        AUTO_FREE char *key = xasprintf("%*s", (int)row->key_length, "");
        AUTO_JSON json_t *before = json_pack("{s:o, s:[i]}", key, keys(row->keys, "a"), "same", 1);
        AUTO_JSON json_t *after = json_pack("{s:o, s:[i]}", key, keys(row->keys, "b"), "same", 1);
        AUTO_JSON json_t *differences = diff_json(before, after);
        assert_int_equal(json_array_size(differences), row->differences);
        assert_true(json_array_size(json_at(json_array_get(differences, 0), "path")) > 0);
    }
}

static void expect_all_of_class(const json_t *before, const json_t *after, enum change_class class)
{
    AUTO_JSON json_t *risky = rules_risky_for_pipelines();
    CLEANUP(assessment_free)
    struct assessment found = assess_change(before, after, pipeline_hazards,
                                            &(struct change_rules){risky, .built_in = true});
    assert_int_equal(found.class, class);
    assert_true(json_array_size(found.hazards) <= DIFF_LIMIT + VERTEX_LIMIT);
    JSON_EACH (difference, found.differences)
        assert_int_equal(change_class_of(difference), class);
}

TEST(a_risky_change_does_not_hide_among_too_many_direct_ones)
{
    AUTO_JSON json_t *before = line_of(3, "{container: {image: a}}");
    AUTO_JSON json_t *after = line_of(3, "{container: {image: b}}");
    json_put_at(json_array_get(json_at(before, "vertices"), 1), keys(3000, "a"), "nodeSelector");
    json_put_at(json_array_get(json_at(after, "vertices"), 1), keys(3000, "b"), "nodeSelector");
    expect_all_of_class(before, after, CHANGE_RISKY);
}

TEST(a_template_that_restarts_many_reduces_has_few_hazards)
{
    AUTO_JSON json_t *before = line_of(100, "{groupBy: " REDUCE "}");
    AUTO_JSON json_t *after = json_deep_copy(before);
    json_put_at(before, keys(100, "a"), "templates", "vertex", "nodeSelector");
    json_put_at(after, keys(100, "b"), "templates", "vertex", "nodeSelector");
    expect_all_of_class(before, after, CHANGE_DESTRUCTIVE);
}

TEST(ignoring_leaves_what_is_shared_alone)
{
    const char *text = "{v: [{name: a, scale: {min: 1, max: 2}}, {name: b}], w: {x: 1}}";
    AUTO_JSON json_t *shared = yaml(text);
    AUTO_JSON json_t *live = yaml("{v: [{name: a, scale: {max: 9}}], w: {x: 2}}");
    AUTO_JSON json_t *patterns = yaml("[[v, ['*'], scale, max], [v, [b]], [w, x]]");
    AUTO_JSON json_t *stripped = json_copy(shared);
    AUTO_JSON json_t *overlaid = json_copy(shared);
    ignore_strip(stripped, patterns);
    ignore_overlay(overlaid, live, patterns);
    assert_yaml(stripped, "v: [{name: a, scale: {min: 1}}]");
    assert_yaml(overlaid, "{v: [{name: a, scale: {min: 1, max: 9}}], w: {x: 2}}");
    assert_yaml(shared, text);
}

TEST(paths_that_reach_a_value_in_different_ways_all_count)
{
    AUTO_JSON json_t *value = yaml("v: [{name: 'n', a: 1, b: 1, c: {d: 1, e: 1}, f: 1}]");
    AUTO_JSON json_t *patterns = yaml("[[v, 0, c, d], [v, ['*'], b], [v, ['n'], a]]");
    ignore_strip(value, patterns);
    assert_yaml(value, "v: [{name: 'n', c: {e: 1}, f: 1}]");
}

TEST(past_a_thousand_buffers_each_vertex_lists_one)
{
    AUTO_JSON json_t *pipeline =
        yaml("{metadata: {namespace: ns, name: p}, spec: {vertices: [{name: a, partitions: 5000},"
             " {name: b, partitions: 5000}]}}");
    AUTO_JSON json_t *names = json_array();
    pipeline_lost_buffers(pipeline, NULL, names);
    assert_int_equal(json_array_size(names), 1001);
    assert_yaml(json_array_get(names, 1000), "ns-p-b-0");
}

RUN_TESTS(cmocka_unit_test(a_graph_is_limited),
          cmocka_unit_test(a_spec_is_limited_with_its_templates_filled_in),
          cmocka_unit_test(riders_count_once_for_each_copy),
          cmocka_unit_test(a_riders_kind_takes_no_template),
          cmocka_unit_test(ignored_paths_are_limited),
          cmocka_unit_test(what_reduces_inherit_counts_for_each),
          cmocka_unit_test(a_buffer_config_is_limited_with_its_aliases),
          cmocka_unit_test(too_many_differences_are_reported_nearer_the_root),
          cmocka_unit_test(a_risky_change_does_not_hide_among_too_many_direct_ones),
          cmocka_unit_test(a_template_that_restarts_many_reduces_has_few_hazards),
          cmocka_unit_test(ignoring_leaves_what_is_shared_alone),
          cmocka_unit_test(paths_that_reach_a_value_in_different_ways_all_count),
          cmocka_unit_test(past_a_thousand_buffers_each_vertex_lists_one))
