#include "heal/subset.h"
#include "k8s/discovery.h"
#include "tests/unit/support.h"

TEST(only_what_is_declared_is_compared)
{
    static const struct {
        const char *live, *declared, *part;
    } rows[] = {
        {"{a: 1, filled: 2}", "{a: 1}", "{a: 1}"},
        {"{a: 2}", "{a: 1, b: 1}", "{a: 2}"},
        {"{a: 1}", "{a: null}", "{}"},
        {"{l: [{a: 1, filled: 2}]}", "{l: [{a: 1}]}", "{l: [{a: 1}]}"},
        {"{l: [{a: 1}, {added: 2}]}", "{l: [{a: 1}]}", "{l: [{a: 1}, {added: 2}]}"},
        {"{l: [null]}", "{l: [{a: 1}]}", "{l: [null]}"},
        {"{a: [1]}", "{a: {b: 1}}", "{a: [1]}"},
    };
    EACH_ROW (row, rows) {
        AUTO_JSON json_t *live = yaml(row->live);
        AUTO_JSON json_t *declared = yaml(row->declared);
        AUTO_JSON json_t *part = subset_of(live, declared);
        expect_yaml(row->live, part, row->part);
    }
}

TEST(what_is_no_longer_declared_is_removed_and_nothing_else)
{
    AUTO_JSON json_t *before = yaml("{a: {x: secret, y: 1}, b: {z: 1}, gone: 1, c: {k: 1}}");
    AUTO_JSON json_t *after = yaml("{a: {y: 2}, c: text}");
    AUTO_JSON json_t *live = yaml("{a: {x: secret, y: 1, theirs: 1}, b: {z: 1}, c: {k: 1}}");
    AUTO_JSON json_t *shape = subset_shape(before);
    AUTO_JSON json_t *patch = subset_dropped(live, shape, after);
    expect_yaml("the shape", shape, "{a: {x: 0, y: 0}, b: {z: 0}, gone: 0, c: {k: 0}}");
    expect_yaml("the patch", patch, "{a: {x: null}, b: null}");
}

TEST(a_list_whose_item_has_lost_a_field_is_written_whole)
{
    AUTO_JSON json_t *before = yaml("{l: [{name: a, args: [x]}], same: [{name: b}]}");
    AUTO_JSON json_t *after = yaml("{l: [{name: a}], same: [{name: b}]}");
    AUTO_JSON json_t *live = yaml("{l: [{name: a, args: [x]}], same: [{name: b, filled: 1}]}");
    AUTO_JSON json_t *shape = subset_shape(before);
    AUTO_JSON json_t *patch = subset_dropped(live, shape, after);
    expect_yaml("the patch", patch, "{l: [{name: a}]}");
}

TEST(discovery_learns_kinds_and_not_their_subresources)
{
    const char *reply = "{\"resources\": [{\"name\": \"things/scale\", \"kind\": \"Scale\"},"
                        "{\"name\": \"things\", \"kind\": \"Thing\", \"namespaced\": true},"
                        "{\"name\": \"nodes\", \"kind\": \"Node\"}, 7]}";
    struct k8s_discovery *discovery = NULL;
    k8s_discovery_learn(&discovery, "g/v1", span_of(reply));
    const struct k8s_resource *thing = k8s_discovery_find(discovery, "g/v1", "Thing");
    k8s_discovery_learn(&discovery, "g/v1", span_of(reply));
    assert_ptr_equal(k8s_discovery_find(discovery, "g/v1", "Thing"), thing);
    assert_string_equal(thing->plural, "things");
    assert_false(thing->cluster_scoped);
    assert_true(k8s_discovery_find(discovery, "g/v1", "Node")->cluster_scoped);
    assert_null(k8s_discovery_find(discovery, "g/v1", "Scale"));
    assert_null(k8s_discovery_find(discovery, "g/v2", "Thing"));
    k8s_discovery_free(discovery);
}

TEST(an_api_version_cannot_leave_its_place_in_a_path)
{
    static const char *const good[] = {"v1", "apps/v1", "autoscaling.k8s.io/v1beta2"};
    static const char *const bad[] = {NULL, "", "/v1", "a/", "../v1", "a/v1/x", "v1?x", "a/%2e"};
    EACH_ROW (text, good)
        assert_true(k8s_is_api_version(*text));
    EACH_ROW (text, bad)
        assert_false(k8s_is_api_version(*text));
}

RUN_TESTS(cmocka_unit_test(only_what_is_declared_is_compared),
          cmocka_unit_test(what_is_no_longer_declared_is_removed_and_nothing_else),
          cmocka_unit_test(a_list_whose_item_has_lost_a_field_is_written_whole),
          cmocka_unit_test(discovery_learns_kinds_and_not_their_subresources),
          cmocka_unit_test(an_api_version_cannot_leave_its_place_in_a_path))
