/* The values expected of scalars, keys and merges are those that `kubectl patch --local` prints. */
#include "core/parse.h"
#include "core/yaml.h"
#include "tests/unit/support.h"

#include <string.h>

struct reading {
    const char *yaml, *json;
};

static void expect_reading(const struct reading *reading)
{
    AUTO_JSON json_t *value = yaml(reading->yaml);
    AUTO_BUF struct buf text = {0};
    json_write(&text, value);
    expect_text(reading->yaml, buf_text(&text), reading->json);
}

static void expect_refusal(const char *text, const char *part)
{
    struct error err;
    expect(!yaml_parse_one(span_of(text), NULL, &err), "accepted %s", text);
    assert_contains(err.message, part);
    assert_null(strstr(err.message, "secret"));
}

TEST(scalars_are_yaml_1_1)
{
    static const struct reading rows[] = {
        {"[yes, Off, y, N, yEs, ~, Null]", "[true,false,true,false,\"yEs\",null,null]"},
        {"[010, 0o10, 08, 0_8, 0x1F, 0X1f, -0x10, 0b101]", "[8,8,8,8,31,31,-16,5]"},
        {"[1_000, 1_, 1__0, +5, -0]", "[1000,1,10,5,0]"},
        {"[1e3, 1E3, 1.0, 1., .5, -.5, .5_0, 09.5]", "[1000,1000,1,1,0.5,-0.5,0.5,9.5]"},
        {"[9223372036854775807, -9223372036854775808]",
         "[9223372036854775807,-9223372036854775808]"},
        {"[9223372036854775808]", "[9.2233720368547758e18]"},
        {"['1', \"yes\", !!str 1, !custom 5]", "[\"1\",\"yes\",\"1\",\"5\"]"},
        {"[!!int '3', !!float 3, !!binary aGk=]", "[3,3,\"hi\"]"},
        {"a: |\n  1\nb:\n", "{\"a\":\"1\\n\",\"b\":null}"},
    };
    EACH_ROW (row, rows)
        expect_reading(row);
}

TEST(near_numbers_stay_text)
{
    static const char *const texts[] = {"1e",    "0x", "0b", "0x0x1", "1:30", "2025-01-31", "1.2.3",
                                        "1e999", "+",  ".",  "_1",    "._5",  "="};
    EACH_ROW (text, texts) {
        AUTO_JSON json_t *value = yaml(*text);
        expect_text(*text, json_string_value(value), *text);
    }
}

TEST(keys_anchors_and_merges)
{
    static const struct reading rows[] = {
        {"{1: a, yes: b, 1.5: c, 010: d}",
         "{\"1\":\"a\",\"true\":\"b\",\"1.5\":\"c\",\"8\":\"d\"}"},
        {"{a: 1, a: 2}", "{\"a\":2}"},
        {"[&x {a: 1}, *x, {<<: *x}]", "[{\"a\":1},{\"a\":1},{\"a\":1}]"},
        {"{a: 1, <<: {a: 2, b: 2}, b: 3}", "{\"a\":2,\"b\":3}"},
        {"{<<: [{a: 1}, {a: 2, b: 2}]}", "{\"a\":1,\"b\":2}"},
        {"{'<<': {a: 1}}", "{\"<<\":{\"a\":1}}"},
    };
    EACH_ROW (row, rows)
        expect_reading(row);
}

TEST(an_alias_is_a_copy)
{
    AUTO_JSON json_t *value = yaml("{a: &x {b: 1}, c: *x}");
    json_put_at(value, json_integer(2), "c", "b");
    assert_yaml(value, "{a: {b: 1}, c: {b: 2}}");
}

TEST(byte_order_marks_are_understood)
{
    static const struct span texts[] = {
        {"\xef\xbb\xbfk: 1", 7}, {"\xff\xfek\0:\0 \0001\0", 10}, {"\xfe\xff\0k\0:\0 \0001", 10}};
    EACH_ROW (text, texts) {
        struct error err;
        AUTO_JSON json_t *value = yaml_parse_one(*text, NULL, &err);
        assert_yaml(value, "k: 1");
    }
}

static int collect(void *documents, json_t *value, json_t *lines, struct error *err)
{
    (void)lines;
    return json_is_false(value) ? error_set(err, "stopped") : json_array_append(documents, value);
}

TEST(documents_are_visited_until_one_is_refused)
{
    struct error err;
    AUTO_JSON json_t *documents = json_array();
    struct span text = span_of("---\n# empty\n---\na\n---\n---\nb\n---\nfalse\n---\nc\n");
    assert_int_equal(yaml_parse(text, collect, documents, &err), -1);
    assert_string_equal(err.message, "stopped");
    assert_yaml(documents, "[a, b]");
    assert_true(json_is_null(yaml_parse_one((struct span){0}, NULL, &err)));
}

TEST(errors_give_the_line_and_no_value)
{
    static const struct {
        const char *text, *error;
    } rows[] = {
        {"a: 1\nb: secret: x", "line 2: mapping values are not allowed"},
        {"a: 1\nb: \"secret", "line 2: found unexpected end of stream"},
        {"a: 1\n\nb: secret\xff", "line 3: invalid leading UTF-8"},
        {"a: 1\nb: .inf", "line 2: JSON has no infinity"},
        {"a: !!int secret", "line 1: the value is tagged !!int but is a string"},
        {"a: !!binary /w==", "line 1: the !!binary value is not UTF-8"},
        {"a: &x [*x]", "line 1: the alias *x has no complete anchor"},
        {"a: &x 1\n---\nb: *x", "line 3: the alias *x has no complete anchor"},
        {"<<: secret", "line 1: << needs a mapping"},
        {"[secret]: 1", "line 1: a key cannot be a list"},
        {"~: 1", "line 1: a key cannot be null"},
        {"\"secret\\0\": 1", "line 1: a key cannot contain a NUL"},
    };
    EACH_ROW (row, rows)
        expect_refusal(row->text, row->error);
}

static void put_nested(struct buf *text, int depth, const char *inside)
{
    for (int i = 0; i < depth; i++)
        buf_putc(text, '[');
    buf_puts(text, inside);
    for (int i = 0; i < depth; i++)
        buf_putc(text, ']');
}

TEST(nesting_is_limited_also_through_aliases)
{
    AUTO_BUF struct buf text = {0};
    buf_puts(&text, "a: &x ");
    put_nested(&text, JSON_DEPTH_LIMIT - 1, "1");
    AUTO_JSON json_t *deepest = yaml(text.data);
    assert_non_null(json_at(deepest, "a"));
    buf_puts(&text, "\nb: [*x]");
    expect_refusal(text.data, "line 2: nested more than 100 levels deep");

    buf_truncate(&text, 0);
    put_nested(&text, 5000, "");
    expect_refusal(text.data, "line 1: nested more than 100 levels deep");
}

TEST(aliases_cannot_multiply_a_document)
{
    AUTO_BUF struct buf text = {0};
    buf_printf(&text, "- &a0 '%32000s'\n", "");
    for (int i = 0; i < 30; i++)
        buf_printf(&text, "- &a%d [*a%d, *a%d]\n", i + 1, i, i);
    expect_refusal(text.data, "aliases expand to more than 1000000 values");
}

TEST(documents_share_the_limit_on_aliases)
{
    AUTO_BUF struct buf text = {0};
    for (int document = 0; document < 2; document++) {
        if (document > 0)
            json_decref(yaml(text.data));
        buf_printf(&text, "---\n- &long '%32000s'\n", "");
        for (int i = 0; i < 600; i++)
            buf_puts(&text, "- *long\n");
    }
    expect_refusal(text.data, "line 1004: aliases expand to more than 1000000 values");
}

TEST(settings_hold_a_limited_number_of_values)
{
    AUTO_BUF struct buf text = {0};
    for (int i = 0; i < YAML_VALUE_LIMIT / 4; i++)
        buf_puts(&text, "- []\n");
    expect_refusal(text.data, "line 62500: more than 250000 values");
}

TEST(a_path_leads_to_its_line_or_its_ancestors)
{
    static const char text[] = "base: &x\n"
                               "  shared: 1\n"
                               "list:\n"
                               "  - first\n"
                               "  - <<: *x\n"
                               "    own:\n"
                               "      2\n";
    static const struct {
        const char *path;
        int line;
    } rows[] = {
        {"[]", 1},
        {"[list]", 3},
        {"[list, 0]", 4},
        {"[list, 1, own]", 6},
        {"[list, 9]", 3},
        {"[list, 1, absent]", 5},
        {"[list, 1, shared]", 2},
        {"[list, 0, deeper]", 4},
    };
    struct error err;
    AUTO_JSON json_t *lines = NULL;
    AUTO_JSON json_t *value = yaml_parse_one(span_of(text), &lines, &err);
    assert_non_null(value);
    EACH_ROW (row, rows) {
        AUTO_JSON json_t *path = yaml(row->path);
        expect(yaml_line(lines, path) == row->line, "%s", row->path);
    }
}

RUN_TESTS(cmocka_unit_test(scalars_are_yaml_1_1), cmocka_unit_test(near_numbers_stay_text),
          cmocka_unit_test(keys_anchors_and_merges), cmocka_unit_test(an_alias_is_a_copy),
          cmocka_unit_test(byte_order_marks_are_understood),
          cmocka_unit_test(documents_are_visited_until_one_is_refused),
          cmocka_unit_test(errors_give_the_line_and_no_value),
          cmocka_unit_test(nesting_is_limited_also_through_aliases),
          cmocka_unit_test(aliases_cannot_multiply_a_document),
          cmocka_unit_test(documents_share_the_limit_on_aliases),
          cmocka_unit_test(settings_hold_a_limited_number_of_values),
          cmocka_unit_test(a_path_leads_to_its_line_or_its_ancestors))
