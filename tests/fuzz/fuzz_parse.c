/* json_parse() agrees with jansson, and its repair alters only what is flawed, and says so. */
#include "core/parse.h"
#include "tests/fuzz/fuzz.h"

#include <string.h>

/* Puts sound text beside a flaw, so that the repair has to carry it over. */
static void check_beside_flaw(struct span text, const json_t *value)
{
    AUTO_BUF struct buf wrapped = {0};
    buf_puts(&wrapped, "{\"sound\":");
    buf_add(&wrapped, text.start, text.length);
    buf_puts(&wrapped, ",\"huge\":99999999999999999999}");

    struct error flaw;
    AUTO_JSON json_t *repaired = json_parse(span_of_buf(&wrapped), &flaw);
    REQUIRE(json_is_real(json_at(repaired, "huge")));
    if (depth_of(value) < JSON_DEPTH_LIMIT - 1)
        REQUIRE(json_equal(json_at(repaired, "sound"), value) && str_starts(flaw.message, "huge:"));
}

void fuzz(struct span input)
{
    struct error flaw;
    AUTO_JSON json_t *value = json_parse(input, &flaw);
    AUTO_JSON json_t *strict = json_loadb(input.start, input.length, JSON_ALLOW_NUL, NULL);
    if (strict) {
        REQUIRE(json_equal(value, strict) && str_empty(flaw.message));
        check_beside_flaw(input, value);
        return;
    }

    AUTO_JSON json_t *lenient =
        json_loadb(input.start, input.length, JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, NULL);
    REQUIRE(!str_empty(flaw.message));
    /* jansson overlooks a NUL byte that follows a number, though that is no JSON. */
    REQUIRE(value || !lenient || memchr(input.start, '\0', input.length));
    if (!value)
        return;
    AUTO_BUF struct buf text = {0};
    json_write(&text, value);
    REQUIRE(reads_as(span_of_buf(&text), value));
    REQUIRE(depth_of(value) <= JSON_DEPTH_LIMIT);
}
