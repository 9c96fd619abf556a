#include "heal/defaults.h"

#include "heal/diff.h"

static json_t *lift_members(const json_t *written, const json_t *stored, const json_t *other)
{
    json_t *lifted = json_object();
    JSON_EACH_MEMBER (key, value, other)
        json_put_at(lifted, defaults_lift(json_at(written, key), json_at(stored, key), value), key);
    return lifted;
}

/* An item goes by its name, or else by its position. */
static void key_of(const json_t *item, size_t index, struct buf *key)
{
    if (!diff_item_name(item, key))
        buf_printf(key, "[%zu]", index);
}

static json_t *by_key(const json_t *list)
{
    json_t *items = json_object();
    JSON_EACH (item, list) {
        AUTO_BUF struct buf key = {0};
        key_of(item, item_index, &key);
        json_object_set(items, buf_text(&key), item);
    }
    return items;
}

static json_t *lift_items(const json_t *written, const json_t *stored, const json_t *other)
{
    AUTO_JSON json_t *written_items = by_key(written);
    AUTO_JSON json_t *stored_items = by_key(stored);
    json_t *lifted = json_array();
    JSON_EACH (item, other) {
        AUTO_BUF struct buf key = {0};
        key_of(item, item_index, &key);
        const json_t *as_written = json_at(written_items, buf_text(&key));
        json_array_append_new(
            lifted, as_written
                        ? defaults_lift(as_written, json_at(stored_items, buf_text(&key)), item)
                        : json_incref(item));
    }
    return lifted;
}

json_t *defaults_lift(const json_t *written, const json_t *stored, const json_t *other)
{
    if (json_same(stored, other))
        return json_incref((json_t *)written);
    if (json_is_object(stored) && json_is_object(other))
        return lift_members(written, stored, other);
    if (json_is_array(stored) && json_is_array(other))
        return lift_items(written, stored, other);
    return json_incref((json_t *)other);
}
