#include "tests/unit/support.h"

#include "core/yaml.h"

#include <string.h>

json_t *yaml(const char *text)
{
    struct error err;
    json_t *value = yaml_parse_one(span_of(text), NULL, &err);
    if (!value)
        fail_msg("%s in: %s", err.message, text);
    return value;
}

void assert_yaml(const json_t *actual, const char *expected)
{
    AUTO_JSON json_t *wanted = yaml(expected);
    if (json_equal(actual ? actual : json_null(), wanted))
        return;
    AUTO_BUF struct buf text = {0};
    json_write(&text, actual);
    fail_msg("got %s, expected %s", buf_text(&text), expected);
}

void assert_contains(const char *text, const char *part)
{
    if (!text || !strstr(text, part))
        fail_msg("\"%s\" lacks \"%s\"", text ? text : "(nothing)", part);
}

uint32_t random_below(uint64_t *seed, uint32_t bound)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(*seed >> 33) % bound;
}
