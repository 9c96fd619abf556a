#include "heal/apply.h"
#include "heal/diff.h"
#include "tests/unit/support.h"

TEST(making_every_difference_leads_to_the_other_value)
{
    static const struct {
        const char *before, *after;
    } rows[] = {
        {"{a: 1, b: {c: 2}}", "{b: {c: 3, d: [4]}}"},
        {"v: [{name: a, n: 1}, {name: b}]", "v: [{name: a, n: 2}, {name: c, n: 3}]"},
        {"e: [{from: a, to: b, onFull: x}]", "e: [{from: a, to: b}]"},
        {"l: [[1, 2], {k: 1}]", "l: [[1, 3], {k: 2}]"},
        {"v: [{name: a}, {name: b}, {name: c, n: 1}]", "v: [{name: c, n: 2}, {name: d}]"},
        {"l: [1]", "l: [1, 2]"},
    };
    EACH_ROW (row, rows) {
        AUTO_JSON json_t *value = yaml(row->before);
        AUTO_JSON json_t *after = yaml(row->after);
        AUTO_JSON json_t *differences = diff_json(value, after);
        diff_apply(value, differences);
        expect_yaml(row->before, value, row->after);
    }
}

TEST(a_difference_in_an_item_that_is_missing_changes_nothing)
{
    AUTO_JSON json_t *value = yaml("v: [{name: a}]");
    AUTO_JSON json_t *differences = yaml("[{path: [v, [b], scale, min], after: 1}]");
    diff_apply(value, differences);
    assert_yaml(value, "v: [{name: a}]");
}

RUN_TESTS(cmocka_unit_test(making_every_difference_leads_to_the_other_value),
          cmocka_unit_test(a_difference_in_an_item_that_is_missing_changes_nothing))
