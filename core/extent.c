#include "core/extent.h"

#include <string.h>

enum {
    PUNCTUATION = 3 /* two quotes or brackets, and a comma or a colon */
};

struct extent extent_of(const json_t *value)
{
    if (!value)
        return (struct extent){0};
    bool is_collection = json_is_object(value) || json_is_array(value);
    struct extent extent = {is_collection ? 2 : 1, json_string_length(value) + PUNCTUATION};
    JSON_EACH (item, value)
        extent_add(&extent, extent_of(item), 1);
    JSON_EACH_MEMBER (key, member, value) {
        extent_add(&extent, extent_of(member), 1);
        extent.bytes += strlen(key) + PUNCTUATION;
    }
    return extent;
}

void extent_add(struct extent *total, struct extent part, size_t times)
{
    total->values += part.values * times;
    total->bytes += part.bytes * times;
}

char *extent_excess(struct extent extent, struct extent limit)
{
    if (extent.values > limit.values)
        return xasprintf("%zu values, and the limit is %zu", extent.values, limit.values);
    if (extent.bytes > limit.bytes)
        return xasprintf("%zu bytes, and the limit is %zu", extent.bytes, limit.bytes);
    return NULL;
}
