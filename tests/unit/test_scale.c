#include "rollout/api/config_global.h"
#include "rollout/numaflow/scale.h"
#include "tests/unit/support.h"

TEST(bounds_come_back_exactly_as_they_were)
{
    static const char *const workloads[] = {
        "{name: a}",
        "{scale: {}}",
        "{scale: {max: 0}}",
        "{scale: {min: 1, max: 4, lookbackSeconds: 60, cron: {timezone: UTC}}}",
        "{replicas: 6, scale: {disabled: true}}",
    };
    EACH_ROW (text, workloads) {
        AUTO_JSON json_t *workload = yaml(*text);
        AUTO_JSON json_t *original = scale_bounds(workload);
        AUTO_JSON json_t *pinned = scale_bounds_of_exactly(2);
        scale_set_bounds(workload, pinned);
        AUTO_JSON json_t *bounds = scale_bounds(workload);
        expect_yaml(*text, bounds, "{min: 2, max: 2, disabled: false}");
        if (json_at(workload, "replicas")) /* as the autoscaler would */
            json_put_at(workload, json_integer(2), "replicas");
        scale_set_bounds(workload, original);
        expect_yaml(*text, workload, *text);
    }
}

TEST(an_ordered_vertex_takes_no_bounds)
{
    AUTO_JSON json_t *spec = yaml("{ordered: {enabled: true}, vertices: [{name: in, source: {}},"
                                  " {name: own, udf: {}, ordered: {}}, {name: out, sink: {}}]}");
    AUTO_JSON json_t *workloads = scale_workloads(spec);
    assert_false(scale_is_fixed(spec, json_at(workloads, "in")));
    assert_false(scale_is_fixed(spec, json_at(workloads, "own")));
    assert_true(scale_is_fixed(spec, json_at(workloads, "out")));
}

TEST(a_stop_takes_every_source)
{
    static const struct {
        const char *spec;
        bool stopped;
    } rows[] = {
        {"{source: {}}", false},
        {"{source: {}, scale: {max: 0}}", true},
        {"{source: {}, scale: {max: 0, disabled: true}}", false},
        {"{vertices: [{source: {}, scale: {max: 0}}, {sink: {}}]}", true},
        {"{vertices: [{source: {}, scale: {max: 0}}, {source: {}}]}", false},
    };
    EACH_ROW (row, rows) {
        AUTO_JSON json_t *spec = yaml(row->spec);
        assert_int_equal(scale_stops_sources(spec), row->stopped);
    }
}

TEST(a_schedule_is_four_numbers_or_nothing)
{
    static const char *const bad[] = {NULL,      "",       "1,2,3",    "1,2,3,4,5",
                                      "1,2,3,x", "1,,3,4", "-1,2,3,4", "1,99999999999999999,3,4"};
    struct schedule schedule = {0};
    assert_true(schedule_parse("1, 20 ,3,0", &schedule));
    EACH_ROW (text, bad)
        assert_false(schedule_parse(*text, &schedule));
    assert_memory_equal(&schedule, (&(struct schedule){SECOND, 20 * SECOND, 3 * SECOND, SECOND}),
                        sizeof schedule);
}

RUN_TESTS(cmocka_unit_test(bounds_come_back_exactly_as_they_were),
          cmocka_unit_test(an_ordered_vertex_takes_no_bounds),
          cmocka_unit_test(a_stop_takes_every_source),
          cmocka_unit_test(a_schedule_is_four_numbers_or_nothing))
