#include "rollout/numaflow/streams.h"

#include "core/text.h"
#include "core/yaml.h"

#include <strings.h>

#define SHIPPED_MAX_AGE (72 * HOUR)

enum {
    NANOSECONDS_PER_MSEC = 1000000
};

/* Numaflow reads these keys in any case, and writes them in lower case. */
static const json_t *member_of(const json_t *object, const char *wanted)
{
    JSON_EACH_MEMBER (key, value, object)
        if (strcasecmp(key, wanted) == 0)
            return value;
    return NULL;
}

static bool read_max_age(const char *text, msec_t *ret)
{
    AUTO_JSON json_t *config = yaml_parse_small(span_of(str_or(text, "")), &(struct error){0});
    const json_t *value = member_of(member_of(config, "stream"), "maxAge");
    int64_t nanoseconds;
    if (!json_as_int(value, &nanoseconds) &&
        !(json_is_string(value) && duration_parse(json_string_value(value), &nanoseconds)))
        return false;
    *ret = MAX(nanoseconds / NANOSECONDS_PER_MSEC, 0);
    return true;
}

/* Status has the ISB's own `bufferConfig` merged over that of Numaflow's controller. */
msec_t isb_max_age(const json_t *isb)
{
    msec_t max_age = SHIPPED_MAX_AGE;
    if (!read_max_age(json_str_at(isb, "status", "config", "jetstream", "streamConfig"), &max_age))
        read_max_age(json_str_at(isb, "spec", "jetstream", "bufferConfig"), &max_age);
    return max_age;
}
