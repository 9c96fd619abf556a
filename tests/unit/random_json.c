#include "tests/unit/random_json.h"

#include "tests/unit/support.h"

enum {
    DEPTH = 3
};

static json_t *random_value(uint64_t *seed, int depth);

static const char *random_key(uint64_t *seed)
{
    static const char *const keys[] = {"a", "b", "c", "d"};
    return keys[random_below(seed, COUNT(keys))];
}

static json_t *random_scalar(uint64_t *seed)
{
    static const char *const texts[] = {"", "1", "true", "null", "a\",\"b", "\\"};
    switch (random_below(seed, 4)) {
    case 0:
        return json_boolean(random_below(seed, 2));
    case 1:
        return json_integer(random_below(seed, 3));
    case 2:
        return json_real(random_below(seed, 2) + 0.1);
    default:
        return json_string(texts[random_below(seed, COUNT(texts))]);
    }
}

static void put_member(uint64_t *seed, json_t *object, int depth)
{
    const char *key = random_key(seed);
    json_object_set_new(object, key, random_value(seed, depth - 1));
}

static json_t *random_members(uint64_t *seed, int depth)
{
    json_t *object = json_object();
    for (uint32_t left = random_below(seed, 5); left > 0; left--)
        put_member(seed, object, depth);
    return object;
}

static json_t *random_item(uint64_t *seed, int depth, bool named)
{
    if (!named)
        return random_below(seed, 8) == 0 ? json_null() : random_value(seed, depth - 1);
    json_t *item = random_members(seed, depth);
    json_object_set_new(item, "name", json_string(random_key(seed)));
    return item;
}

static json_t *random_value(uint64_t *seed, int depth)
{
    uint32_t kind = depth > 0 ? random_below(seed, 4) : 0;
    if (kind < 2)
        return kind == 0 ? random_scalar(seed) : random_members(seed, depth);
    json_t *list = json_array();
    for (uint32_t left = random_below(seed, 4); left > 0; left--)
        json_array_append_new(list, random_item(seed, depth, kind == 2));
    return list;
}

json_t *random_object(uint64_t *seed)
{
    return random_members(seed, DEPTH);
}

static void edit_list(uint64_t *seed, json_t *list)
{
    AUTO_JSON json_t *first = json_incref(json_array_get(list, 0));
    uint32_t action = random_below(seed, 3);
    if (action == 0)
        json_array_append_new(list, random_item(seed, 1, json_at(first, "name") != NULL));
    else
        json_array_remove(list, 0);
    if (action == 1)
        json_array_append(list, first);
}

static void edit(uint64_t *seed, json_t *value)
{
    json_t *inner = json_is_object(value) ? json_object_get(value, random_key(seed))
                                          : json_array_get(value, random_below(seed, 3));
    if ((json_is_object(inner) || json_is_array(inner)) && random_below(seed, 4) > 0)
        edit(seed, inner);
    else if (json_is_array(value))
        edit_list(seed, value);
    else if (random_below(seed, 2) == 0)
        put_member(seed, value, 2);
    else
        json_object_del(value, random_key(seed));
}

json_t *random_edit(uint64_t *seed, const json_t *object)
{
    json_t *copy = json_deep_copy(object);
    for (uint32_t left = random_below(seed, 4); left > 0; left--)
        edit(seed, copy);
    return copy;
}

static json_t *respell_object(uint64_t *seed, const json_t *object)
{
    json_t *copy = json_object();
    /* A key keeps the place where it was first set, and stays null unless the object has it. */
    for (uint32_t left = random_below(seed, 4); left > 0; left--)
        json_object_set_new(copy, random_key(seed), json_null());
    JSON_EACH_MEMBER (key, member, object)
        json_object_set_new(copy, key, random_respelling(seed, member));
    return copy;
}

json_t *random_respelling(uint64_t *seed, const json_t *value)
{
    if (json_is_object(value))
        return respell_object(seed, value);
    if (json_is_integer(value) && random_below(seed, 2) == 0)
        return json_real(json_number_value(value));
    if (!json_is_array(value))
        return json_deep_copy(value);
    json_t *copy = json_array();
    JSON_EACH (item, value)
        json_array_append_new(copy, random_respelling(seed, item));
    return copy;
}
