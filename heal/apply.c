#include "heal/apply.h"

#include "core/text.h"
#include "heal/diff.h"
#include "heal/path.h"

/* The size of the list if it has no such item. */
static size_t position_of(const json_t *list, const json_t *step)
{
    AUTO_BUF struct buf name = {0};
    if (json_is_integer(step))
        return (size_t)json_integer_value(step);
    JSON_EACH (item, list)
        if (diff_item_name(item, &name) && streq(name.data, path_step_name(step)))
            return item_index;
    return json_array_size(list);
}

static json_t *descend(json_t *parent, const json_t *step, bool makes)
{
    const char *key = json_string_value(step);
    if (!key)
        return json_array_get(parent, position_of(parent, step));
    if (makes && !json_at(parent, key))
        json_object_set_new(parent, key, json_object());
    return json_at(parent, key);
}

void diff_apply(json_t *holder, const json_t *difference)
{
    const json_t *path = json_at(difference, "path");
    const json_t *last = json_array_get(path, json_array_size(path) - 1);
    AUTO_JSON json_t *after = json_deep_copy(json_at(difference, "after"));
    for (size_t i = 0; i + 1 < json_array_size(path); i++)
        holder = descend(holder, json_array_get(path, i), after != NULL);

    if (json_is_string(last) && json_is_object(holder))
        json_put_at(holder, TAKE(after), json_string_value(last));
    else if (json_is_array(holder) && !after)
        json_array_remove(holder, position_of(holder, last));
    else if (json_is_array(holder) && json_array_set(holder, position_of(holder, last), after) < 0)
        json_array_append(holder, after);
}
