#include "heal/defaults.h"
#include "tests/unit/support.h"

TEST(what_agrees_is_as_written_and_the_rest_as_it_is)
{
    static const struct {
        const char *written, *stored, *other, *lifted;
    } rows[] = {
        {"{a: 2}", "{a: 2, d: 0}", "{a: 1, d: 0}", "{a: 1}"},
        {"{a: 2}", "{a: 2, d: 0}", "{a: 2, d: 5}", "{a: 2, d: 5}"},
        {"{t: T, new: 1}", "{t: p-0, new: 1}", "{t: p-0}", "{t: T}"},
        {"{a: 2}", "{a: 2, o: {d: 0}}", "{a: 2, o: {d: 0, e: 1}}", "{a: 2, o: {e: 1}}"},
        {"v: [{name: c}, {name: a}]", "v: [{name: c, d: 0}, {name: a, d: 0}]",
         "v: [{name: a, d: 0}, {name: b, d: 0}, {name: c, d: 0}]",
         "v: [{name: a}, {name: b, d: 0}, {name: c}]"},
        {"l: [T, 2]", "l: [p-0, 2]", "l: [p-0, 1, 3]", "l: [T, 1, 3]"},
    };
    EACH_ROW (row, rows) {
        AUTO_JSON json_t *written = yaml(row->written);
        AUTO_JSON json_t *stored = yaml(row->stored);
        AUTO_JSON json_t *other = yaml(row->other);
        AUTO_JSON json_t *lifted = defaults_lift(written, stored, other);
        expect_yaml(row->other, lifted, row->lifted);
    }
}

RUN_TESTS(cmocka_unit_test(what_agrees_is_as_written_and_the_rest_as_it_is))
