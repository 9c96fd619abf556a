/* This file has times, durations and quantities in the notations that Kubernetes uses. Nothing here
 * reads a clock. A time is milliseconds since the Unix epoch; 0 stands for "none". */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef int64_t msec_t;

#define SECOND ((msec_t)1000)
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)

/* Returned by value, so that `timestamp_format(now).text` can be an argument. */
struct short_text {
    char text[40];
};

/* RFC 3339, with any offset and fraction. Returns 0 for NULL or anything else. */
msec_t timestamp_parse(const char *text);

/* RFC 3339 in UTC: in whole seconds, or with the six decimals of a MicroTime. */
struct short_text timestamp_format(msec_t when);
struct short_text timestamp_format_micro(msec_t when);

/* Go's durations, such as "1h30m" or "-1.5s". */
bool duration_parse(const char *text, int64_t *ret_nanoseconds);

/* To the second, such as "1h30m" or "45s". */
struct short_text duration_format(msec_t duration);

/* Whether `text` is a Kubernetes quantity, such as "500m" or "1Gi". */
bool quantity_is_valid(const char *text);

/* `digits` times ten to the `exponent`. Equal amounts have equal members, whatever the notation. */
struct quantity {
    int64_t digits, exponent;
    enum notation {
        NOTATION_DECIMAL,  /* 500m, 2, 1G */
        NOTATION_BINARY,   /* 1Gi */
        NOTATION_EXPONENT, /* 1e9 */
    } notation;
};

/* Fails also for a valid quantity with more significant digits than fit. */
bool quantity_parse(const char *text, struct quantity *ret);
