#include "heal/subset.h"

json_t *subset_of(const json_t *live, const json_t *declared)
{
    if (json_is_object(declared) && json_is_object(live)) {
        json_t *part = json_object();
        JSON_EACH_MEMBER (key, member, declared)
            if (!json_is_null(member))
                json_put_at(part, subset_of(json_at(live, key), member), key);
        return part;
    }
    if (json_is_array(declared) && json_is_array(live)) {
        json_t *part = json_array();
        JSON_EACH (item, live)
            json_array_append_new(part, subset_of(item, json_array_get(declared, item_index)));
        return part;
    }
    return json_incref((json_t *)live);
}

json_t *subset_shape(const json_t *declared)
{
    if (!json_is_object(declared))
        return json_integer(0);
    json_t *shape = json_object();
    JSON_EACH_MEMBER (key, member, declared)
        json_put_at(shape, subset_shape(member), key);
    return shape;
}

json_t *subset_dropped(const json_t *live, const json_t *shape, const json_t *declared)
{
    json_t *patch = json_object();
    JSON_EACH_MEMBER (key, inner, shape) {
        if (!json_at(live, key))
            continue;
        AUTO_JSON json_t *part = json_at(declared, key) ? subset_dropped(json_at(live, key), inner,
                                                                         json_at(declared, key))
                                                        : json_null();
        bool stays_an_object = json_is_object(json_at(declared, key));
        if (json_is_null(part) || (stays_an_object && json_object_size(part) > 0))
            json_object_set(patch, key, part);
    }
    return patch;
}
