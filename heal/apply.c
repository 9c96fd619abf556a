#include "heal/apply.h"

#include "heal/diff.h"
#include "heal/path.h"

#include <stdio.h>

/* Of the lists that have been met, by their address: {"list", "positions" by name, "gone"}. Items
 * are removed only at the end, so that positions stay true. */
static json_t *notes_on(json_t *lists, json_t *list)
{
    char address[32];
    snprintf(address, sizeof address, "%p", (void *)list);
    if (json_at(lists, address))
        return json_at(lists, address);
    json_t *notes = json_pack("{s:O, s:{}, s:[]}", "list", list, "positions", "gone");
    AUTO_BUF struct buf name = {0};
    JSON_EACH (item, list) {
        if (diff_item_name(item, &name) && !json_at(notes, "positions", name.data))
            json_put_at(notes, json_integer((json_int_t)item_index), "positions", name.data);
        json_array_append_new(json_at(notes, "gone"), json_false());
    }
    json_put_at(lists, notes, address);
    return notes;
}

/* The size of the list if it has no such item. */
static size_t position_of(json_t *lists, json_t *list, const json_t *step)
{
    const json_t *position =
        json_is_integer(step) ? step
                              : json_at(notes_on(lists, list), "positions", path_step_name(step));
    return position ? (size_t)json_integer_value(position) : json_array_size(list);
}

static json_t *descend(json_t *lists, json_t *parent, const json_t *step, bool makes)
{
    const char *key = json_string_value(step);
    if (!key)
        return json_is_array(parent) ? json_array_get(parent, position_of(lists, parent, step))
                                     : NULL;
    if (makes && !json_at(parent, key))
        json_object_set_new(parent, key, json_object());
    return json_at(parent, key);
}

static void put_item(json_t *lists, json_t *list, const json_t *step, json_t *item)
{
    size_t position = position_of(lists, list, step);
    if (!item)
        json_array_set_new(json_at(notes_on(lists, list), "gone"), position, json_true());
    else if (json_array_set(list, position, item) < 0)
        json_array_append(list, item);
}

static void apply_one(json_t *lists, json_t *holder, const json_t *difference)
{
    const json_t *path = json_at(difference, "path");
    const json_t *last = json_array_get(path, json_array_size(path) - 1);
    AUTO_JSON json_t *after = json_deep_copy(json_at(difference, "after"));
    for (size_t i = 0; i + 1 < json_array_size(path); i++)
        holder = descend(lists, holder, json_array_get(path, i), after != NULL);

    if (json_is_string(last) && json_is_object(holder))
        json_put_at(holder, TAKE(after), json_string_value(last));
    else if (last && !json_is_string(last) && json_is_array(holder))
        put_item(lists, holder, last, after);
}

static void remove_gone(json_t *list, const json_t *gone)
{
    AUTO_JSON json_t *all = json_copy(list);
    json_array_clear(list);
    JSON_EACH (item, all)
        if (!json_boolean_is_true(json_array_get(gone, item_index)))
            json_array_append(list, item);
}

void diff_apply(json_t *value, const json_t *differences)
{
    AUTO_JSON json_t *lists = json_object();
    JSON_EACH (difference, differences)
        apply_one(lists, value, difference);
    JSON_EACH_MEMBER (address, notes, lists)
        remove_gone(json_at(notes, "list"), json_at(notes, "gone"));
}
