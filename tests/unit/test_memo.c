#include "core/memo.h"
#include "tests/unit/support.h"

TEST(members_with_the_same_text_are_shared_with_their_notes)
{
    struct memo *memo = memo_new();
    AUTO_JSON json_t *first =
        memo_parse(memo, span_of("{\"k\":\"x\",\"a\":{\"n\":1},\"b\":[1]}"), NULL);
    AUTO_JSON json_t *second = memo_parse(memo, span_of("{\"a\":{\"n\":1},\"b\":[2]}"), NULL);
    assert_yaml(first, "{k: x, a: {'n': 1}, b: [1]}");
    assert_yaml(second, "{a: {'n': 1}, b: [2]}");
    assert_ptr_equal(json_at(first, "a"), json_at(second, "a"));

    AUTO_JSON json_t *notes = memo_notes(memo, json_at(first, "a"));
    AUTO_JSON json_t *same = memo_notes(memo, json_at(second, "a"));
    AUTO_JSON json_t *other = memo_notes(memo, json_at(second, "b"));
    assert_ptr_equal(notes, same);
    assert_ptr_not_equal(notes, other);
    memo_free(memo);
}

TEST(what_is_old_is_forgotten)
{
    struct memo *memo = memo_new();
    AUTO_JSON json_t *first = memo_parse(memo, span_of("{\"a\":[]}"), NULL);
    for (int i = 0; i < 1000; i++) {
        AUTO_FREE char *text = xasprintf("{\"a\":[%d]}", i);
        json_decref(memo_parse(memo, span_of(text), NULL));
    }
    AUTO_JSON json_t *again = memo_parse(memo, span_of("{\"a\":[]}"), NULL);
    assert_ptr_not_equal(json_at(first, "a"), json_at(again, "a"));
    memo_free(memo);
}

TEST(a_flaw_is_reported_every_time_with_its_path)
{
    struct memo *memo = memo_new();
    struct error flaw;
    for (int i = 0; i < 2; i++) {
        json_decref(memo_parse(memo, span_of("{\"spec\":{\"n\":99999999999999999999}}"), &flaw));
        assert_contains(flaw.message, "spec.n: the number does not fit");
    }
    memo_free(memo);
}

TEST(too_many_values_are_not_parsed_but_commas_in_text_are)
{
    AUTO_BUF struct buf items = {0};
    for (int i = 0; i <= MEMO_VALUE_LIMIT; i++)
        buf_puts(&items, "0,");
    AUTO_FREE char *text = xasprintf("{\"fine\":[\"%s\"],\"spec\":[%s0]}", items.data, items.data);
    struct memo *memo = memo_new();
    struct error flaw;
    AUTO_JSON json_t *object = memo_parse(memo, span_of(text), &flaw);
    assert_string_equal(flaw.message, "spec: holds more than 100000 values; make it smaller");
    assert_non_null(json_at(object, "fine"));
    assert_null(json_at(object, "spec"));
    memo_free(memo);
}

RUN_TESTS(cmocka_unit_test(members_with_the_same_text_are_shared_with_their_notes),
          cmocka_unit_test(what_is_old_is_forgotten),
          cmocka_unit_test(a_flaw_is_reported_every_time_with_its_path),
          cmocka_unit_test(too_many_values_are_not_parsed_but_commas_in_text_are))
