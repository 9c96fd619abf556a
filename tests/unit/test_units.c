#include "core/units.h"
#include "tests/unit/support.h"

#define NEW_YEAR_2025 (1735689600 * SECOND)

TEST(timestamps_follow_rfc_3339)
{
    static const struct {
        const char *text;
        msec_t when;
    } rows[] = {
        {"2025-01-01T00:00:00Z", NEW_YEAR_2025},
        {"2025-01-01T00:00:00.5Z", NEW_YEAR_2025 + 500},
        {"2025-01-01T00:00:00.123999999Z", NEW_YEAR_2025 + 123},
        {"2025-01-01T05:30:00+05:30", NEW_YEAR_2025},
        {"2024-12-31T16:00:00-08:00", NEW_YEAR_2025},
        {"2024-02-29T00:00:00Z", NEW_YEAR_2025 - HOUR * 24 * 307},
        {"2025-02-29T00:00:00Z"},
        {"2025-13-01T00:00:00Z"},
        {"2025-01-00T00:00:00Z"},
        {"2025-01-01T24:00:00Z"},
        {"2025-01-01T00:60:00Z"},
        {"2025-01-01T00:00:60Z"},
        {"2025-01-01T00:00:00"},
        {"2025-01-01T00:00:00.Z"},
        {"2025-01-01T00:00:00Zz"},
        {"2025-01-01T00:00:00+0100"},
        {"2025-01-01T00:00:00+01:60"},
        {"2025-01-01"},
        {"true"},
    };
    EACH_ROW (row, rows)
        expect(timestamp_parse(row->text) == row->when, "%s", row->text);
    assert_int_equal(timestamp_parse(NULL), 0);
}

TEST(timestamps_are_written_in_utc)
{
    assert_string_equal(timestamp_format(NEW_YEAR_2025 + 999).text, "2025-01-01T00:00:00Z");
    assert_string_equal(timestamp_format_micro(NEW_YEAR_2025 + 7).text,
                        "2025-01-01T00:00:00.007000Z");
}

TEST(durations_are_read_as_go_reads_them)
{
    static const struct {
        const char *text;
        int64_t nanoseconds;
    } rows[] = {
        {"0", 0},
        {"-0", 0},
        {"+5s", 5000000000},
        {"-1.5s", -1500000000},
        {"1h30m", 5400000000000},
        {"4.35s", 4350000000},
        {".5ms", 500000},
        {"1.us", 1000},
        {"1\u00b5s1\u03bcs1ns", 2001},
        {"9223372036854775807ns", INT64_MAX},
        {"-9223372036854775808ns", INT64_MIN},
    };
    EACH_ROW (row, rows) {
        int64_t value = 1;
        expect(duration_parse(row->text, &value) && value == row->nanoseconds, "%s", row->text);
    }
}

TEST(other_durations_are_refused)
{
    static const char *const texts[] = {"",
                                        "-",
                                        "5",
                                        "00",
                                        "1d",
                                        "s",
                                        ".s",
                                        "1 s",
                                        "1s2",
                                        "1S",
                                        "1e3s",
                                        "1s-1s",
                                        "9223372036854775808ns",
                                        "2562048h",
                                        "99999999999999999999s"};
    int64_t value;
    EACH_ROW (text, texts)
        expect(!duration_parse(*text, &value), "accepted \"%s\"", *text);
    assert_false(duration_parse(NULL, &value));
}

TEST(durations_are_written_to_the_second)
{
    static const struct {
        msec_t duration;
        const char *text;
    } rows[] = {
        {0, "0s"},
        {999, "0s"},
        {-SECOND, "0s"},
        {45 * SECOND, "45s"},
        {90 * MINUTE, "1h30m"},
        {HOUR + SECOND, "1h1s"},
        {INT64_MAX, "2562047788015h12m55s"},
    };
    EACH_ROW (row, rows)
        assert_string_equal(duration_format(row->duration).text, row->text);
}

TEST(quantities_are_read_as_kubernetes_reads_them)
{
    static const char *const valid[] = {"1",  "500m", "1Gi", "1.5G", "+1k", "-1",
                                        ".5", "5.",   "1e3", "1E-3", "1E",  "Gi"};
    static const char *const invalid[] = {"",      "1GB", "1K",    "1gi",   "1 Gi",
                                          "1.2.3", "1e",  "1e1.5", "1e3Mi", "Ei"};
    EACH_ROW (text, valid)
        expect(quantity_is_valid(*text), "refused \"%s\"", *text);
    EACH_ROW (text, invalid)
        expect(!quantity_is_valid(*text), "accepted \"%s\"", *text);
}

TEST(a_quantity_is_the_same_amount_in_any_notation)
{
    static const struct {
        const char *text;
        struct quantity amount;
    } rows[] = {
        {"1Gi", {1073741824, 0, NOTATION_BINARY}},
        {"1024.0Mi", {1073741824, 0, NOTATION_BINARY}},
        {"0.5Ki", {512, 0, NOTATION_BINARY}},
        {"1500m", {15, -1}},
        {"+1.50", {15, -1}},
        {"-2E", {-2, 18}},
        {"20E-1", {2, 0, NOTATION_EXPONENT}},
        {"0k", {0, 0}},
    };
    struct quantity found;
    EACH_ROW (row, rows)
        expect(quantity_parse(row->text, &found) && found.digits == row->amount.digits &&
                   found.exponent == row->amount.exponent && found.notation == row->amount.notation,
               "%s", row->text);
    for (const char *const *text = JSON_PATH("1GB", "9Ei", "99999999999999999999", "1e9999999999");
         *text; text++)
        expect(!quantity_parse(*text, &found), "accepted \"%s\"", *text);
}

RUN_TESTS(cmocka_unit_test(timestamps_follow_rfc_3339),
          cmocka_unit_test(timestamps_are_written_in_utc),
          cmocka_unit_test(durations_are_read_as_go_reads_them),
          cmocka_unit_test(other_durations_are_refused),
          cmocka_unit_test(durations_are_written_to_the_second),
          cmocka_unit_test(quantities_are_read_as_kubernetes_reads_them),
          cmocka_unit_test(a_quantity_is_the_same_amount_in_any_notation))
