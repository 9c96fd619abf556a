/* What a RolloutPolicy says, and whom it selects. */
#include "k8s/selector.h"
#include "rollout/api/policy/calendar.h"
#include "rollout/api/policy/policy.h"
#include "tests/unit/support.h"

#include <string.h>

#define SYSTEM "system"

static struct policy read_policy(const char *namespace, const char *spec)
{
    AUTO_JSON json_t *object = json_pack("{s:{s:s, s:s}, s:o}", "metadata", "name", "fleet",
                                         "namespace", namespace, "spec", yaml(spec));
    AUTO_BUF struct buf text = {0};
    json_write(&text, object);
    return policy_read(span_of_buf(&text), SYSTEM);
}

TEST(what_cannot_be_read_is_named_with_the_way_out)
{
    static const struct {
        const char *spec, *problem;
    } rows[] = {
        {"maxConcurent: 2",
         "spec.maxConcurent: is not a field here; did you mean \"maxConcurrent\""},
        {"somethingNew: 2", "spec.somethingNew: is not a field"},
        {"maxConcurrent: 0", "set paused: true"},
        {"maxConcurrent: '2'", "without quotes"},
        {"maxConcurrent: 101%", "a share such as"},
        {"maxConcurrent: 0%", "a share such as"},
        {"maxConcurrent: 1001", "from 1 to 1000"},
        {"maxFailures: 0", "1 stops at the first failure"},
        {"gather: 30", "spec.gather: must be a duration"},
        {"gather: -1s", "must not be negative"},
        {"paused: 'true'", "without quotes"},
        {"selector: {team: a}", "spec.selector.team"},
        {"selector: {matchLabels: {'a b': c}}", "a key that no label can have"},
        {"selector: {matchLabels: {a: 'b c'}}", "must be the value of a label"},
        {"selector: {matchExpressions: [{key: a, operator: in, values: [b]}]}",
         "must be In, NotIn"},
        {"selector: {matchExpressions: [{key: a, operator: In}]}", "values: must be given"},
        {"namespaceSelector: {}", "only for a policy in Trimtab's own namespace, system"},
        {"waves: [{soak: 1m}]", "spec.waves[0].selector: is missing"},
        {"waves: [{selector: {}, soak: 1d}]", "spec.waves[0].soak: must be a duration"},
        {"windows: [{days: [Monday]}]", "must be Mon, Tue"},
        {"windows: [{days: []}]", "is empty"},
        {"windows: [{from: '9am'}]", "spec.windows[0].from: must be a time"},
        {"windows: [{from: '24:00'}]", "spec.windows[0].from: must be a time"},
        {"windows: [{to: '12:60'}]", "spec.windows[0].to: must be a time"},
        {"windows: [{from: '09:00', to: '9:00'}]", "is when it opens"},
        {"windows: [{timeZone: Europe/Berln}]", "is no zone"},
        {"windows: [{timeZone: Europe}]", "is no zone"},
        {"windows: [{timeZone: Europe/../../../../etc/passwd}]", "is no zone"},
    };
    EACH_ROW (row, rows) {
        CLEANUP(policy_free) struct policy policy = read_policy("tenant", row->spec);
        expect(policy.problem && strstr(policy.problem, row->problem), "%s: %s", row->spec,
               str_or(policy.problem, "no problem"));
    }
}

TEST(one_that_cannot_be_read_selects_all_that_it_may_have_meant)
{
    CLEANUP(policy_free)
    struct policy narrow = read_policy(SYSTEM, "{selector: {matchLabels: {a: b}}, pausd: true}");
    assert_non_null(narrow.selector);
    assert_false(narrow.spans_namespaces);

    CLEANUP(policy_free)
    struct policy wide = read_policy(SYSTEM, "{selector: {a: b}, namespaceSelector: {a: b}}");
    assert_null(wide.selector);
    assert_true(wide.spans_namespaces);
    assert_null(wide.namespace_selector);

    CLEANUP(policy_free) struct policy tenant = read_policy("tenant", "namespaceSelector: {}");
    assert_false(tenant.spans_namespaces);
}

TEST(a_share_is_rounded_down_and_is_never_none)
{
    assert_int_equal(amount_of((struct amount){.percent = 10}, 39), 3);
    assert_int_equal(amount_of((struct amount){.percent = 10}, 9), 1);
    assert_int_equal(amount_of((struct amount){.percent = 100}, 5000), POLICY_PLACE_LIMIT);
    assert_int_equal(amount_of((struct amount){0}, 5000), 0);
}

TEST(selectors_select_as_those_of_kubernetes_do)
{
    static const struct {
        const char *selector;
        bool selects;
    } rows[] = {
        {"{}", true},
        {"matchLabels: {a: x}", true},
        {"matchLabels: {a: x, b: z}", false},
        {"matchLabels: {empty: ''}", true},
        {"matchLabels: {b: ''}", false},
        {"matchExpressions: [{key: a, operator: In, values: [w, x]}]", true},
        {"matchExpressions: [{key: b, operator: In, values: ['']}]", false},
        {"matchExpressions: [{key: a, operator: NotIn, values: [x]}]", false},
        {"matchExpressions: [{key: b, operator: NotIn, values: [x]}]", true},
        {"matchExpressions: [{key: empty, operator: Exists}]", true},
        {"matchExpressions: [{key: a, operator: DoesNotExist}]", false},
    };
    EACH_ROW (row, rows) {
        AUTO_JSON json_t *selector = yaml(row->selector);
        expect(k8s_selects(selector, span_of("{\"a\":\"x\",\"empty\":\"\"}")) == row->selects, "%s",
               row->selector);
    }
}

#define OFFICE "[{days: [Mon, Thu], from: '09:00', to: '16:00', timeZone: Europe/Berlin}]"
#define NIGHT "[{days: [Fri], from: '22:00', to: '02:00', timeZone: America/New_York}]"

/* 2030-01-07 is a Monday. Berlin's clocks skip from 02:00 to 03:00 on 2030-03-31. */
TEST(windows_follow_the_clocks_of_their_zone)
{
    static const struct {
        const char *windows, *now;
        bool is_open;
        const char *changes_at;
    } rows[] = {
        {OFFICE, "2030-01-07T07:59:59Z", false, "2030-01-07T08:00:00Z"},
        {OFFICE, "2030-01-07T08:00:00Z", true, "2030-01-07T15:00:00Z"},
        {OFFICE, "2030-01-07T15:00:00Z", false, "2030-01-10T08:00:00Z"},
        {OFFICE, "2030-03-29T00:00:00Z", false, "2030-04-01T07:00:00Z"},
        {NIGHT, "2030-01-12T06:00:00Z", true, "2030-01-12T07:00:00Z"},
        {NIGHT, "2030-01-12T07:00:00Z", false, "2030-01-19T03:00:00Z"},
        {"[{days: [Sun], timeZone: Europe/Berlin}]", "2030-03-31T12:00:00Z", true,
         "2030-03-31T22:00:00Z"},
        {"[{from: '02:30', to: '04:00', timeZone: Europe/Berlin}]", "2030-03-31T00:00:00Z", false,
         "2030-03-31T01:30:00Z"},
        {"[{days: [Mon], timeZone: Pacific/Kiritimati}]", "2030-01-06T10:00:00Z", true,
         "2030-01-07T10:00:00Z"},
        {"[{from: '20:00'}, {from: '12:00', to: '13:00'}]", "2030-01-07T11:00:00Z", false,
         "2030-01-07T12:00:00Z"},
    };
    EACH_ROW (row, rows) {
        AUTO_JSON json_t *windows = yaml(row->windows);
        struct opening_hours hours = calendar_look(windows, timestamp_parse(row->now));
        expect(hours.is_open == row->is_open, "%s at %s", row->windows, row->now);
        expect_text(row->now, timestamp_format(hours.changes_at).text, row->changes_at);
    }
}

RUN_TESTS(cmocka_unit_test(what_cannot_be_read_is_named_with_the_way_out),
          cmocka_unit_test(one_that_cannot_be_read_selects_all_that_it_may_have_meant),
          cmocka_unit_test(a_share_is_rounded_down_and_is_never_none),
          cmocka_unit_test(selectors_select_as_those_of_kubernetes_do),
          cmocka_unit_test(windows_follow_the_clocks_of_their_zone))
