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
    if (!json_is_object(declared) && !json_is_array(declared))
        return json_integer(0);
    json_t *shape = json_is_object(declared) ? json_object() : json_array();
    JSON_EACH_MEMBER (key, member, declared)
        json_put_at(shape, subset_shape(member), key);
    JSON_EACH (item, declared)
        json_array_append_new(shape, subset_shape(item));
    return shape;
}

/* What a merge patch must have in place of this value, or NULL for nothing. It cannot reach into a
 * list, so one that has lost something is written whole. */
static json_t *dropped_from(const json_t *live, const json_t *shape, const json_t *declared)
{
    if (!live || !declared)
        return live ? json_null() : NULL;
    JSON_EACH (item, declared) {
        AUTO_JSON json_t *part =
            dropped_from(json_array_get(live, item_index), json_array_get(shape, item_index), item);
        if (part)
            return json_incref((json_t *)declared);
    }
    AUTO_JSON json_t *patch =
        json_is_object(declared) ? subset_dropped(live, shape, declared) : NULL;
    return json_object_size(patch) > 0 ? TAKE(patch) : NULL;
}

json_t *subset_dropped(const json_t *live, const json_t *shape, const json_t *declared)
{
    json_t *patch = json_object();
    JSON_EACH_MEMBER (key, inner, shape)
        json_object_set_new(patch, key,
                            dropped_from(json_at(live, key), inner, json_at(declared, key)));
    return patch;
}
