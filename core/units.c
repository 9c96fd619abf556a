#include "core/units.h"

#include "core/alloc.h"
#include "core/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#define DIGITS "0123456789"

/* Whether `text` starts like `shape`, in which each 0 stands for a digit. */
static bool has_shape(const char *text, const char *shape)
{
    for (; *shape; shape++, text++)
        if (*shape == '0' ? !isdigit((unsigned char)*text) : *text != *shape)
            return false;
    return true;
}

static int number_at(const char *text)
{
    return (int)strtol(text, NULL, 10);
}

static bool parse_zone(const char *zone, msec_t *ret_offset)
{
    *ret_offset = 0;
    if (streq(zone, "Z"))
        return true;
    if ((!has_shape(zone, "+00:00") && !has_shape(zone, "-00:00")) || zone[6] != '\0')
        return false;
    int hours = number_at(zone + 1);
    int minutes = number_at(zone + 4);
    *ret_offset = (zone[0] == '-' ? -1 : 1) * (hours * HOUR + minutes * MINUTE);
    return hours < 24 && minutes < 60;
}

msec_t timestamp_parse(const char *text)
{
    if (!text || !has_shape(text, "0000-00-00T00:00:00"))
        return 0;
    struct tm written = {.tm_year = number_at(text) - 1900,
                         .tm_mon = number_at(text + 5) - 1,
                         .tm_mday = number_at(text + 8),
                         .tm_hour = number_at(text + 11),
                         .tm_min = number_at(text + 14),
                         .tm_sec = number_at(text + 17)};
    struct tm normal = written;
    msec_t when = timegm(&normal) * SECOND;
    if (normal.tm_mon != written.tm_mon || normal.tm_mday != written.tm_mday ||
        normal.tm_min != written.tm_min)
        return 0;

    text += 19;
    if (has_shape(text, ".0"))
        for (msec_t weight = 100; isdigit((unsigned char)*++text); weight /= 10)
            when += (*text - '0') * weight;
    msec_t offset;
    return parse_zone(text, &offset) ? when - offset : 0;
}

/* Never negative, also before 1970. */
static int milliseconds_of(msec_t when)
{
    return (int)((when % SECOND + SECOND) % SECOND);
}

static struct short_text format_utc(msec_t when, const char *ending)
{
    struct short_text out = {0};
    time_t seconds = when / SECOND - (when % SECOND < 0);
    struct tm fields = {0};
    gmtime_r(&seconds, &fields);
    /* strftime's %Y does not pad, and Go's zero time is in the year 0001. */
    size_t length = (size_t)snprintf(out.text, sizeof out.text, "%04d", fields.tm_year + 1900);
    length += strftime(out.text + length, sizeof out.text - length, "-%m-%dT%H:%M:%S", &fields);
    snprintf(out.text + length, sizeof out.text - length, "%s", ending);
    return out;
}

struct short_text timestamp_format(msec_t when)
{
    return format_utc(when, "Z");
}

struct short_text timestamp_format_micro(msec_t when)
{
    char ending[16];
    snprintf(ending, sizeof ending, ".%03d000Z", milliseconds_of(when));
    return format_utc(when, ending);
}

/* The length of a number such as "1", "1.", ".5" or "1.5"; 0 if there is none. */
static size_t decimal_length(const char *text)
{
    size_t whole = strspn(text, DIGITS);
    if (text[whole] != '.')
        return whole;
    size_t fraction = strspn(text + whole + 1, DIGITS);
    return whole + fraction > 0 ? whole + 1 + fraction : 0;
}

static uint64_t nanoseconds_in(const char *unit, size_t length)
{
    static const struct {
        const char *name;
        uint64_t nanoseconds;
    } units[] = {{"ns", 1},       {"us", 1000},      {"\u00b5s", 1000},  {"\u03bcs", 1000},
                 {"ms", 1000000}, {"s", 1000000000}, {"m", 60000000000}, {"h", 3600000000000}};
    for (size_t i = 0; i < COUNT(units); i++)
        if (strlen(units[i].name) == length && memcmp(units[i].name, unit, length) == 0)
            return units[i].nanoseconds;
    return 0;
}

/* Adds the decimal at `text`, times `scale`, to `total`. A double would make 4.35s a nanosecond
 * short, and so unequal to 4350ms. */
static bool add_scaled(const char *text, uint64_t scale, uint64_t *total)
{
    uint64_t whole = 0;
    for (; isdigit((unsigned char)*text); text++)
        if (__builtin_mul_overflow(whole, 10, &whole) ||
            __builtin_add_overflow(whole, *text - '0', &whole))
            return false;
    uint64_t fraction = 0;
    for (size_t i = *text == '.' ? strspn(text + 1, DIGITS) : 0; i > 0; i--)
        fraction = (fraction + (uint64_t)(text[i] - '0') * scale) / 10;
    return !__builtin_mul_overflow(whole, scale, &whole) &&
           !__builtin_add_overflow(*total, whole, total) &&
           !__builtin_add_overflow(*total, fraction, total);
}

bool duration_parse(const char *text, int64_t *ret_nanoseconds)
{
    if (!text)
        return false;
    bool negative = *text == '-';
    text += *text == '-' || *text == '+';
    if (!*text)
        return false;

    uint64_t total = 0;
    for (const char *term = streq(text, "0") ? "" : text; *term;) {
        size_t number = decimal_length(term);
        size_t unit = strcspn(term + number, DIGITS ".");
        uint64_t scale = nanoseconds_in(term + number, unit);
        if (number == 0 || scale == 0 || !add_scaled(term, scale, &total))
            return false;
        term += number + unit;
    }
    if (total > (uint64_t)INT64_MAX + negative)
        return false;
    *ret_nanoseconds = (int64_t)(negative ? 0 - total : total);
    return true;
}

struct short_text duration_format(msec_t duration)
{
    static const struct {
        char name;
        msec_t size;
    } units[] = {{'h', HOUR}, {'m', MINUTE}, {'s', SECOND}};
    struct short_text out = {"0s"};
    size_t length = 0;
    for (size_t i = 0; i < COUNT(units); duration %= units[i++].size)
        if (duration >= units[i].size)
            length += (size_t)snprintf(out.text + length, sizeof out.text - length, "%" PRId64 "%c",
                                       duration / units[i].size, units[i].name);
    return out;
}

/* Kubernetes reads a quantity with no digits, such as "Gi", as zero. The exceptions are the
 * suffixes that send it to arbitrary precision. */
bool quantity_is_valid(const char *text)
{
    if (str_empty(text))
        return false;
    text += *text == '-' || *text == '+';
    size_t number = decimal_length(text);
    const char *suffix = text + (number > 0 ? number : *text == '.');
    if (str_in(suffix, "", "n", "u", "m", "k", "M", "G", "T", "P", "E", "Ki", "Mi", "Gi", "Ti"))
        return true;
    if (str_in(suffix, "Pi", "Ei"))
        return number > 0;
    int64_t exponent;
    if ((*suffix != 'e' && *suffix != 'E') ||
        !str_to_natural(suffix + 1 + (suffix[1] == '-' || suffix[1] == '+'), &exponent))
        return false;
    return number > 0 || suffix[1] != '-' || exponent <= 9;
}

static void drop_trailing_zeros(struct quantity *quantity)
{
    for (; quantity->digits != 0 && quantity->digits % 10 == 0; quantity->exponent++)
        quantity->digits /= 10;
    if (quantity->digits == 0)
        quantity->exponent = 0;
}

/* `suffix` is a valid one. */
static bool apply_suffix(struct quantity *quantity, const char *suffix)
{
    static const char decimal[] = "num kMGTPE";
    static const char binary[] = "KMGTPE";
    if (!*suffix)
        return true;
    if (!suffix[1]) {
        quantity->exponent += 3 * (strchr(decimal, *suffix) - strchr(decimal, ' '));
        return true;
    }
    if (suffix[1] == 'i') {
        quantity->notation = NOTATION_BINARY;
        int64_t factor = INT64_C(1) << (10 * (strchr(binary, *suffix) - binary + 1));
        return !__builtin_mul_overflow(quantity->digits, factor, &quantity->digits);
    }
    quantity->notation = NOTATION_EXPONENT;
    long long exponent = strtoll(suffix + 1, NULL, 10);
    if (exponent < INT32_MIN || exponent > INT32_MAX)
        return false;
    quantity->exponent += exponent;
    return true;
}

bool quantity_parse(const char *text, struct quantity *ret)
{
    if (!quantity_is_valid(text))
        return false;
    int sign = *text == '-' ? -1 : 1;
    text += *text == '-' || *text == '+';
    struct quantity quantity = {0};
    for (bool fraction = false; isdigit((unsigned char)*text) || *text == '.'; text++) {
        quantity.exponent -= fraction;
        if (*text == '.')
            fraction = true;
        else if (__builtin_mul_overflow(quantity.digits, 10, &quantity.digits) ||
                 __builtin_add_overflow(quantity.digits, sign * (*text - '0'), &quantity.digits))
            return false;
    }
    drop_trailing_zeros(&quantity);
    if (!apply_suffix(&quantity, text))
        return false;
    drop_trailing_zeros(&quantity);
    *ret = quantity;
    return true;
}
