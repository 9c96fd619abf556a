#include "tests/unit/random_json.h"
#include "tests/unit/support.h"

#include <string.h>

TEST(reading_never_fails)
{
    AUTO_JSON json_t *root = yaml("{a: {b: x, c: null, d: 3, e: true}, list: [{b: x}]}");
    assert_string_equal(json_str_at(root, "a", "b"), "x");
    assert_int_equal(json_int_at(root, "a", "d"), 3);
    assert_true(json_true_at(root, "a", "e"));
    assert_null(json_at(root, "a", "c"));
    assert_null(json_at(root, "a", "b", "deeper"));
    assert_null(json_at(root, "list", "b"));
    assert_null(json_at(NULL, "a"));
    assert_null(json_str_at(root, "a", "d"));
    assert_int_equal(json_int_at(root, "a", "b"), 0);
    assert_false(json_true_at(root, "a", "d"));
}

TEST(putting_makes_the_way_and_removing_does_not)
{
    AUTO_JSON json_t *root = yaml("{a: 1, gone: {b: 1}}");
    json_put_at(root, json_integer(2), "a", "b", "c");
    json_remove_at(root, "gone", "b");
    json_remove_at(root, "absent", "b");
    assert_yaml(root, "{a: {b: {c: 2}}, gone: {}}");
    json_put_at(NULL, json_string("released"), "a", "b");
}

TEST(whole_reals_count_as_integers)
{
    static const struct {
        double real;
        int64_t whole;
    } rows[] = {{3.0, 3}, {-0.0, 0}, {-0x1p63, INT64_MIN}, {3.5, -1}, {0x1p63, -1}, {1e300, -1}};
    EACH_ROW (row, rows) {
        AUTO_JSON json_t *real = json_real(row->real);
        expect(json_int_or(real, -1) == row->whole, "%g", row->real);
    }
}

TEST(loops_nest_break_and_skip_other_types)
{
    AUTO_JSON json_t *root = yaml("{a: [1, 2, 3], b: x, c: [4], d: [5]}");
    AUTO_BUF struct buf seen = {0};
    JSON_EACH_MEMBER (key, list, root) {
        if (streq(key, "d"))
            break;
        JSON_EACH (item, list) {
            if (item_index == 2)
                break;
            buf_puts(&seen, key);
            json_write(&seen, item);
        }
    }
    assert_string_equal(buf_text(&seen), "a1a2c4");
}

TEST(an_absent_string_is_never_found)
{
    AUTO_JSON json_t *list = yaml("[1, {}, {name: a, id: 1}, {name: a, id: 2}, b]");
    assert_int_equal(json_int_at(json_find(list, "name", "a"), "id"), 1);
    assert_true(json_has_string(list, "b"));
    assert_null(json_find(list, "name", NULL));
    assert_false(json_has_string(list, NULL));
}

TEST(a_message_is_printable_and_bounded)
{
    AUTO_JSON json_t *stray = json_message("a\n%s", "\xff");
    AUTO_JSON json_t *lengthy = json_message("%5000s", "");
    assert_string_equal(json_string_value(stray), "a\\x0a\\xff");
    assert_int_equal(json_string_length(lengthy), 1024 + strlen("..."));
}

/* The examples of RFC 7386 that patch an object with an object. */
TEST(merge_patches_follow_the_rfc)
{
    static const struct {
        const char *target, *patch, *result;
    } rows[] = {
        {"{a: b}", "{a: c}", "{a: c}"},
        {"{a: b}", "{b: c}", "{a: b, b: c}"},
        {"{a: b, b: c}", "{a: null}", "{b: c}"},
        {"{a: [b]}", "{a: c}", "{a: c}"},
        {"{a: {b: c}}", "{a: {b: d, c: null}}", "{a: {b: d}}"},
        {"{a: [{b: c}]}", "{a: [1]}", "{a: [1]}"},
        {"{e: null}", "{a: 1}", "{e: null, a: 1}"},
        {"{}", "{a: {bb: {ccc: null}}}", "{a: {bb: {}}}"},
    };
    EACH_ROW (row, rows) {
        AUTO_JSON json_t *target = yaml(row->target);
        AUTO_JSON json_t *patch = yaml(row->patch);
        json_merge_patch(target, patch);
        expect_yaml(row->patch, target, row->result);
    }
}

TEST(a_merge_diff_names_only_what_changed)
{
    AUTO_JSON json_t *from = yaml("{same: [1], gone: 1, inner: {same: 1, other: 1}}");
    AUTO_JSON json_t *to = yaml("{same: [1], added: {}, inner: {same: 1, other: 2}}");
    AUTO_JSON json_t *patch = json_merge_diff(from, to);
    assert_yaml(patch, "{gone: null, added: {}, inner: {other: 2}}");
}

TEST(a_merge_diff_turns_one_object_into_the_other)
{
    for (uint64_t round = 0; round < 500; round++) {
        uint64_t seed = round;
        AUTO_JSON json_t *from = random_object(&seed);
        AUTO_JSON json_t *to = random_edit(&seed, from);
        AUTO_JSON json_t *patch = json_merge_diff(from, to);
        json_merge_patch(from, patch);
        expect(json_equal(from, to), "seed %d", (int)round);
    }
}

RUN_TESTS(cmocka_unit_test(reading_never_fails),
          cmocka_unit_test(putting_makes_the_way_and_removing_does_not),
          cmocka_unit_test(whole_reals_count_as_integers),
          cmocka_unit_test(loops_nest_break_and_skip_other_types),
          cmocka_unit_test(an_absent_string_is_never_found),
          cmocka_unit_test(a_message_is_printable_and_bounded),
          cmocka_unit_test(merge_patches_follow_the_rfc),
          cmocka_unit_test(a_merge_diff_names_only_what_changed),
          cmocka_unit_test(a_merge_diff_turns_one_object_into_the_other))
