/* core/text, core/buf and core/error. */
#include "tests/unit/support.h"

#include <string.h>
#include <unistd.h>

TEST(absent_strings_are_accepted)
{
    assert_true(streq(NULL, NULL));
    assert_false(streq(NULL, ""));
    assert_true(str_empty(NULL));
    assert_false(str_starts(NULL, ""));
    assert_false(str_ends(NULL, ""));
    assert_false(str_in(NULL, "", "a"));
    assert_string_equal(str_or("", "fallback"), "fallback");
}

TEST(affixes_match_whole)
{
    assert_true(str_starts("abc", "ab") && str_ends("abc", "bc") && str_ends("abc", "abc"));
    assert_false(str_starts("ab", "abc") || str_ends("bc", "abc") || str_ends("abc", "ab"));
}

TEST(naturals_are_plain_decimals)
{
    static const struct {
        const char *text;
        int64_t value; /* -1 if refused */
    } rows[] = {
        {"0", 0},   {"007", 7}, {"9223372036854775807", INT64_MAX},
        {"", -1},   {"-1", -1}, {"9223372036854775808", -1},
        {"+1", -1}, {" 1", -1}, {"1x", -1},
    };
    EACH_ROW (row, rows) {
        int64_t value = -1;
        bool parsed = str_to_natural(row->text, &value);
        expect(parsed == (row->value >= 0) && value == row->value, "%s", row->text);
    }
}

TEST(only_valid_utf8_has_a_length)
{
    static const struct {
        const char *name, *bytes;
        size_t length;
    } rows[] = {
        {"ASCII", "ab", 1},
        {"two bytes", "\xc3\xa9", 2},
        {"three bytes", "\xe2\x82\xac", 3},
        {"the last character", "\xf4\x8f\xbf\xbf", 4},
        {"past the last", "\xf4\x90\x80\x80", 0},
        {"overlong", "\xc0\xaf", 0},
        {"a surrogate", "\xed\xa0\x80", 0},
        {"cut short", "\xe2\x82", 0},
        {"a bad continuation", "\xc3(", 0},
        {"a lone continuation", "\x80", 0},
        {"nothing", "", 0},
    };
    EACH_ROW (row, rows)
        expect(utf8_length(row->bytes, strlen(row->bytes)) == row->length, "%s", row->name);
}

TEST(a_buffer_grows_and_shrinks)
{
    AUTO_BUF struct buf buf = {0};
    assert_string_equal(buf_text(&buf), "");
    for (int i = 0; i < 1000; i++) {
        buf_separate(&buf, ",");
        buf_printf(&buf, "%03d", i);
    }
    assert_int_equal(buf.length, 3999);
    buf_truncate(&buf, 11);
    buf_truncate(&buf, 100);
    assert_string_equal(buf_text(&buf), "000,001,002");
    buf_truncate(&buf, 3);
    AUTO_FREE char *taken = buf_take(&buf);
    AUTO_FREE char *nothing = buf_take(&buf);
    assert_string_equal(taken, "000");
    assert_string_equal(nothing, "");
}

TEST(url_text_cannot_leave_its_segment)
{
    AUTO_BUF struct buf buf = {0};
    buf_put_url(&buf, "a-._~/?&= %\xc3\xa9");
    assert_string_equal(buf_text(&buf), "a-._~%2F%3F%26%3D%20%25%C3%A9");
}

TEST(printable_text_is_one_safe_line)
{
    static const struct {
        const char *text;
        size_t limit;
        const char *printable;
    } rows[] = {
        {"caf\xc3\xa9", 99, "caf\xc3\xa9"},
        {"a\nb\x1b[m\x7f", 99, "a\\x0ab\\x1b[m\\x7f"},
        {"\xc2\x9b", 99, "\\xc2\\x9b"},
        {"\xff!", 99, "\\xff!"},
        {"\xe2\x80\xae!\xe2\x80\xac", 99, "\\xe2\\x80\\xae!\\xe2\\x80\\xac"},
        {"\xe2\x81\xa7!\xe2\x81\xa9", 99, "\\xe2\\x81\\xa7!\\xe2\\x81\\xa9"},
        {"\xd8\x9c\xe2\x80\x8f", 99, "\\xd8\\x9c\\xe2\\x80\\x8f"},
        {"\xf3\xa0\x81\x81", 99, "\\xf3\\xa0\\x81\\x81"},
        {"\xd7\x90\xe2\x80\x8d\xe2\x80\xaf", 99, "\xd7\x90\xe2\x80\x8d\xe2\x80\xaf"},
        {"abc", 3, "abc"},
        {"abcd", 3, "abc..."},
        {"ab\xc3\xa9z", 3, "ab\xc3\xa9..."},
    };
    EACH_ROW (row, rows) {
        AUTO_BUF struct buf buf = {0};
        buf_put_printable(&buf, row->text, row->limit);
        assert_string_equal(buf_text(&buf), row->printable);
    }
}

TEST(base64_is_decoded_or_refused)
{
    static const struct {
        const char *text, *decoded;
    } rows[] = {
        {"", ""},         {"Zg==", "f"},   {"Zm8=\n", "fo"},         {"Zm9v\r\n YmFy", "foobar"},
        {"Zm8", "fo"},    {"Zm9vY", NULL}, {"+/+/", "\xfb\xff\xbf"}, {"Zm-v", NULL},
        {"Zg==Zg", NULL},
    };
    EACH_ROW (row, rows) {
        struct error err;
        AUTO_BUF struct buf buf = {0};
        int result = buf_put_base64_decoded(&buf, row->text, &err);
        expect_text(row->text, result < 0 ? NULL : buf_text(&buf), row->decoded);
    }
}

TEST(base64_is_written_with_padding)
{
    static const char *const encoded[] = {"", "+w==", "+/8=", "+/+/", "+/+/AA=="};
    for (size_t length = 0; length < COUNT(encoded); length++) {
        AUTO_BUF struct buf buf = {0};
        buf_put_base64(&buf, "\xfb\xff\xbf", length);
        assert_string_equal(buf_text(&buf), encoded[length]);
    }
}

TEST(a_file_is_read_up_to_a_limit)
{
    struct error err;
    AUTO_BUF struct buf buf = {0};
    char path[] = P_tmpdir "/trimtab-test-XXXXXX";
    int file = mkstemp(path);
    assert_int_equal(write(file, "a\0b", 3), 3);
    close(file);

    assert_int_equal(buf_read_file(&buf, path, 3, &err), 0);
    assert_int_equal(buf.length, 3);
    assert_int_equal(buf_read_file(&buf, path, 2, &err), -1);
    assert_contains(err.message, "larger than the limit of 2 bytes");
    unlink(path);
    assert_int_equal(buf_read_file(&buf, path, 3, &err), -1);
    assert_contains(err.message, path);
    assert_int_equal(buf_read_file(&buf, P_tmpdir, 3, &err), -1);
    assert_contains(err.message, "Is a directory");
}

TEST(errors_gain_context_and_stay_bounded)
{
    struct error err;
    assert_int_equal(error_set(&err, "cause %d", 1), -1);
    assert_int_equal(error_wrap(&err, "in %s", "file"), -1);
    assert_string_equal(err.message, "in file: cause 1");
    error_wrap(&err, "%1000s", "");
    assert_int_equal(strlen(err.message), sizeof err.message - 1);
}

RUN_TESTS(cmocka_unit_test(absent_strings_are_accepted), cmocka_unit_test(affixes_match_whole),
          cmocka_unit_test(naturals_are_plain_decimals),
          cmocka_unit_test(only_valid_utf8_has_a_length),
          cmocka_unit_test(a_buffer_grows_and_shrinks),
          cmocka_unit_test(url_text_cannot_leave_its_segment),
          cmocka_unit_test(printable_text_is_one_safe_line),
          cmocka_unit_test(base64_is_decoded_or_refused),
          cmocka_unit_test(base64_is_written_with_padding),
          cmocka_unit_test(a_file_is_read_up_to_a_limit),
          cmocka_unit_test(errors_gain_context_and_stay_bounded))
