/* Durations, times and quantities follow their grammars, and come back from being written out. */
#include "core/units.h"
#include "tests/fuzz/fuzz.h"

#include <regex.h>
#include <string.h>
#include <time.h>

#define NUMBER "([0-9]+(\\.[0-9]*)?|\\.[0-9]+)"

struct grammar {
    const char *pattern;
    bool compiled;
    regex_t regex;
};

static struct grammar durations = {"^[-+]?(0|(" NUMBER "(ns|us|\u00b5s|\u03bcs|ms|s|m|h))+)$"};
static struct grammar times = {
    "^[0-9]{4}-(0[1-9]|1[0-2])-[0-3][0-9]T([01][0-9]|2[0-3])"
    "(:[0-5][0-9]){2}(\\.[0-9]+)?(Z|[-+]([01][0-9]|2[0-3]):[0-5][0-9])$"};
static struct grammar quantities = {"^[-+]?" NUMBER
                                    "([KMGTPE]i|[numkMGTPE]|[eE][-+]?0*[0-9]{1,18})?$"};
static struct grammar lax_quantities = {"^[-+]?[0-9]*\\.?[0-9]*"
                                        "([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$"};

static bool matches(struct grammar *grammar, const char *text)
{
    if (!grammar->compiled)
        REQUIRE(regcomp(&grammar->regex, grammar->pattern, REG_EXTENDED | REG_NOSUB) == 0);
    grammar->compiled = true;
    return regexec(&grammar->regex, text, 0, NULL, 0) == 0;
}

static long double nanoseconds_in(const char *unit)
{
    static const struct {
        const char *prefix;
        long double size;
    } units[] = {{"n", 1}, {"ms", 1e6L}, {"s", 1e9L}, {"m", 60e9L}, {"h", 3600e9L}};
    for (size_t i = 0; i < COUNT(units); i++)
        if (str_starts(unit, units[i].prefix))
            return units[i].size;
    return 1e3L;
}

/* The size of a well-formed duration, in floating point. */
static long double estimate(const char *text)
{
    long double total = 0;
    for (char *unit; (text = strpbrk(text, "0123456789.")); text = unit) {
        long double number = strtold(text, &unit);
        total += number * nanoseconds_in(unit);
    }
    return total;
}

static void check_duration(const char *text)
{
    int64_t value;
    bool parsed = duration_parse(text, &value);
    if (!matches(&durations, text)) {
        REQUIRE(!parsed);
        return;
    }
    /* Each term may lose a nanosecond, and takes at least two characters. */
    long double slack = (long double)strlen(text);
    long double size = estimate(text);
    if (!parsed) {
        REQUIRE(size > 0x1p63L - slack);
        return;
    }
    long double excess = (long double)value - (text[0] == '-' ? -size : size);
    REQUIRE(excess >= -slack && excess <= slack);

    int64_t again;
    REQUIRE(duration_parse(duration_format(value / 1000000).text, &again));
    REQUIRE(again == MAX(value - value % 1000000000, 0));
}

static void check_time(const char *text)
{
    msec_t when = timestamp_parse(text);
    if (when == 0)
        return;
    REQUIRE(matches(&times, text));

    struct tm fields = {0};
    const char *rest = strptime(text, "%Y-%m-%dT%H:%M:%S", &fields);
    REQUIRE(rest && strptime(rest + strspn(rest, ".0123456789"), "%z", &fields));
    msec_t offset = fields.tm_gmtoff * SECOND;
    msec_t second = timegm(&fields) * SECOND - offset;
    REQUIRE(when >= second && when < second + SECOND);

    /* In UTC, the first and the last day may fall in a year that has no four digits. */
    if (str_starts(text, "0000-01-01") || str_starts(text, "9999-12-31"))
        return;
    REQUIRE(timestamp_parse(timestamp_format_micro(when).text) == when);
    REQUIRE(timestamp_parse(timestamp_format(when).text) == second);
}

void fuzz(struct span input)
{
    AUTO_FREE char *text = xstrndup(input.start, input.length);
    check_duration(text);
    check_time(text);
    REQUIRE(quantity_is_valid(text) ? matches(&lax_quantities, text) : !matches(&quantities, text));
}
