/* core/scan and core/parse. */
#include "core/parse.h"
#include "tests/unit/support.h"

#include <string.h>

#define DOCUMENT                                                                                   \
    " { \"a\\\"\" : \"}\\\\\" , \"b\" : { \"c\" : [ 1 , {\"d\":2} ] , \"e\":{} } , \"d\":null}"

static void expect_span(const char *row, struct span span, const char *expected)
{
    AUTO_FREE char *text = span.start ? xstrndup(span.start, span.length) : NULL;
    expect_text(row, text, expected);
}

TEST(a_value_is_measured_only_if_it_ends)
{
    static const struct {
        const char *text;
        size_t length;
    } rows[] = {
        {"{},", 2},   {"[[],{}]]", 7}, {"\"a\\\"b\"c", 6}, {"{\"]\":\"[\"}", 9}, {"12,", 2},
        {"true}", 4}, {"", 0},         {"12", 0},          {"{\"a\":1", 0},      {"\"a\\", 0},
    };
    EACH_ROW (row, rows)
        expect(scan_value(span_of(row->text)) == row->length, "%s", row->text);
}

TEST(paths_lead_through_objects_only)
{
    static const struct {
        const char *path[4], *value;
    } rows[] = {
        {{"d"}, "null"},    {{"b", "c"}, "[ 1 , {\"d\":2} ]"},
        {{"b", "e"}, "{}"}, {{"c"}, NULL},
        {{"b", "d"}, NULL}, {{"b", "e", "d"}, NULL},
        {{"d", "x"}, NULL}, {{"b", "c", "d"}, NULL},
    };
    EACH_ROW (row, rows)
        expect_span(row->path[0], scan_path(span_of(DOCUMENT), row->path), row->value);
    assert_null(scan_at((struct span){0}, "a").start);
}

TEST(members_and_items_come_in_order)
{
    struct span rest = span_of("{\"a\":[ 1, \"x\" ,[]] }");
    struct span key;
    struct span list;
    struct span item;
    assert_true(scan_member(&rest, &key, &list));
    assert_true(span_is_string(key, "a"));
    assert_false(scan_member(&rest, &key, &item));
    static const char *const items[] = {"1", "\"x\"", "[]"};
    EACH_ROW (expected, items) {
        assert_true(scan_item(&list, &item));
        expect_span("item", item, *expected);
    }
    assert_false(scan_item(&list, &item));
}

/* Each prefix gets an allocation of its own size, so that ASan sees a read past its end. */
TEST(text_cut_short_is_never_overrun)
{
    for (size_t length = 1; length < strlen(DOCUMENT); length++) {
        AUTO_FREE char *text = memcpy(xmalloc(length), DOCUMENT, length);
        struct span cut = {text, length};
        assert_null(scan_at(cut, "d").start);
        assert_null(scan_at(cut, "b", "e", "x").start);
        assert_null(json_parse(cut, NULL));
    }
}

TEST(a_string_is_copied_only_if_it_fits)
{
    char out[4];
    assert_string_equal(scan_string(span_of("\"abc\""), out, sizeof out), "abc");
    assert_string_equal(scan_string(span_of("\"abcd\""), out, sizeof out), "");
    assert_string_equal(scan_string(span_of("123"), out, sizeof out), "");
    assert_string_equal(scan_string((struct span){0}, out, sizeof out), "");
}

TEST(cutting_a_member_leaves_json)
{
    static const struct {
        const char *text, *path[3], *left;
    } rows[] = {
        {"{\"a\":1,\"b\":2,\"c\":3}", {"a"}, "{\"b\":2,\"c\":3}"},
        {"{\"a\":1,\"b\":2,\"c\":3}", {"b"}, "{\"a\":1,\"c\":3}"},
        {"{\"a\":1 , \"b\":2 }", {"b"}, "{\"a\":1 }"},
        {"{\"a\":{\"b\":[1]},\"b\":2}", {"a", "b"}, "{\"a\":{},\"b\":2}"},
        {"{\"a\":1}", {"b"}, "{\"a\":1}"},
    };
    EACH_ROW (row, rows) {
        AUTO_BUF struct buf text = {0};
        buf_puts(&text, row->text);
        scan_cut_path(&text, row->path);
        expect_text(row->text, text.data, row->left);
        assert_int_equal(text.length, strlen(row->left));
    }
}

TEST(what_jansson_refuses_is_repaired_and_named)
{
    static const struct {
        const char *text, *value, *flaw;
    } rows[] = {
        {"{\"a\":\"x\\u0000\"}", "{a: \"x\\0\"}", ""},
        {"{\"a\":9223372036854775807}", "{a: 9223372036854775807}", ""},
        {"{\"a\":[1,{\"b\":9223372036854775808}],\"c\":2}",
         "{a: [1, {b: 9223372036854775808}], c: 2}",
         "a[1].b: the number does not fit in 64 bits; make it smaller or quote it"},
        {"\n { \"a\" : [ -99999999999999999999 ] }\n", "{a: [-1e20]}",
         "a[0]: the number does not fit in 64 bits; make it smaller or quote it"},
        {"{\"a\":{\"x\\u0000\":1,\"\\\\u0000y\":2}}", "{a: {'x\\u0000': 1, '\\u0000y': 2}}",
         "a.x\\u0000: the key contains a NUL character; remove it"},
    };
    EACH_ROW (row, rows) {
        struct error flaw;
        AUTO_JSON json_t *value = json_parse(span_of(row->text), &flaw);
        expect_yaml(row->text, value, row->value);
        expect_text(row->text, flaw.message, row->flaw);
    }
}

static json_t *parse_nested(int levels, struct error *flaw)
{
    AUTO_BUF struct buf text = {0};
    buf_puts(&text, "{\"deep\":");
    for (int i = 0; i < 2 * (levels - 1); i++)
        buf_putc(&text, i < levels - 1 ? '[' : ']');
    buf_puts(&text, ",\"name\":\"kept\"}");
    return json_parse(span_of_buf(&text), flaw);
}

TEST(very_deep_nesting_is_cut_off)
{
    struct error flaw;
    json_decref(parse_nested(2048, &flaw));
    assert_string_equal(flaw.message, "");

    AUTO_JSON json_t *value = parse_nested(2049, &flaw);
    assert_string_equal(json_str_at(value, "name"), "kept");
    assert_true(str_starts(flaw.message, "deep[0][0]"));
    assert_contains(flaw.message, "nested too deeply");
}

#define HUGE_NUMBER "99999999999999999999"

TEST(malformed_text_is_refused_without_being_quoted)
{
    static const char *const texts[] = {
        "",
        "<html>secret",
        "{\"a\":secret}",
        "{\"a\":" HUGE_NUMBER ",\"b\":secret}",
        "{\"a\":" HUGE_NUMBER " \"secret\":1}",
        "{\"a\":" HUGE_NUMBER ",\"secret\"}",
        "{\"a\":" HUGE_NUMBER ",}",
        "{\"a\":" HUGE_NUMBER " {\"b\":1}}",
        "{\"a\":[" HUGE_NUMBER "}]",
        "{\"a\":" HUGE_NUMBER "} secret",
    };
    EACH_ROW (text, texts) {
        struct error flaw;
        expect(!json_parse(span_of(*text), &flaw), "accepted %s", *text);
        assert_contains(flaw.message, "not valid JSON at line");
        assert_null(strstr(flaw.message, "secret"));
    }
}

RUN_TESTS(cmocka_unit_test(a_value_is_measured_only_if_it_ends),
          cmocka_unit_test(paths_lead_through_objects_only),
          cmocka_unit_test(members_and_items_come_in_order),
          cmocka_unit_test(text_cut_short_is_never_overrun),
          cmocka_unit_test(a_string_is_copied_only_if_it_fits),
          cmocka_unit_test(cutting_a_member_leaves_json),
          cmocka_unit_test(what_jansson_refuses_is_repaired_and_named),
          cmocka_unit_test(very_deep_nesting_is_cut_off),
          cmocka_unit_test(malformed_text_is_refused_without_being_quoted))
