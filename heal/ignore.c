#include "heal/ignore.h"

#include "core/text.h"
#include "heal/diff.h"
#include "heal/path.h"

/* The part of a pattern that is still to be matched. */
struct rest {
    const json_t *pattern;
    size_t at;
};

static const json_t *step_of(struct rest rest)
{
    return json_array_get(rest.pattern, rest.at);
}

static struct rest after(struct rest rest)
{
    return (struct rest){rest.pattern, rest.at + 1};
}

static bool selects(const json_t *step, const json_t *item, size_t index)
{
    if (json_is_integer(step))
        return (size_t)json_integer_value(step) == index;
    AUTO_BUF struct buf name = {0};
    const char *wanted = path_step_name(step);
    return streq(wanted, "*") || (diff_item_name(item, &name) && streq(wanted, name.data));
}

static bool is_empty(const json_t *value)
{
    return (json_is_object(value) && json_object_size(value) == 0) ||
           (json_is_array(value) && json_array_size(value) == 0);
}

static void strip(json_t *value, struct rest rest)
{
    const char *key = json_string_value(step_of(rest));
    bool last = !step_of(after(rest));
    if (key) {
        json_t *member = json_object_get(value, key);
        if (member && !last)
            strip(member, after(rest));
        if (last || is_empty(member))
            json_object_del(value, key);
        return;
    }
    for (size_t i = json_array_size(value); i-- > 0;) {
        if (!selects(step_of(rest), json_array_get(value, i), i))
            continue;
        if (last)
            json_array_remove(value, i);
        else
            strip(json_array_get(value, i), after(rest));
    }
}

void ignore_strip(json_t *spec, const json_t *patterns)
{
    JSON_EACH (pattern, patterns)
        strip(spec, (struct rest){pattern, 0});
}

static void overlay(json_t *value, const json_t *live, struct rest rest);

static void overlay_member(json_t *object, const json_t *live, struct rest rest)
{
    const char *key = json_string_value(step_of(rest));
    const json_t *theirs = json_at(live, key);
    if (!step_of(after(rest))) {
        json_put_at(object, json_deep_copy(theirs), key);
    } else if (json_at(object, key)) {
        overlay(json_at(object, key), theirs, after(rest));
    } else if (theirs) {
        AUTO_JSON json_t *fresh = json_is_array(theirs) ? json_array() : json_object();
        overlay(fresh, theirs, after(rest));
        if (!is_empty(fresh))
            json_object_set(object, key, fresh);
    }
}

/* The selected items themselves are others', wherever in the list they have put them. */
static void overlay_whole_items(json_t *list, const json_t *live, struct rest rest)
{
    strip(list, rest);
    JSON_EACH (item, live)
        if (selects(step_of(rest), item, item_index))
            json_array_insert_new(list, MIN(item_index, json_array_size(list)),
                                  json_deep_copy(item));
}

static void overlay_within_items(json_t *list, const json_t *live, struct rest rest)
{
    AUTO_BUF struct buf name = {0};
    AUTO_JSON json_t *live_by_name = json_object();
    JSON_EACH (item, live)
        if (diff_item_name(item, &name))
            json_object_set(live_by_name, name.data, item);

    JSON_EACH (item, list) {
        const json_t *theirs = diff_item_name(item, &name)
                                   ? json_object_get(live_by_name, name.data)
                                   : json_array_get(live, item_index);
        if (theirs && selects(step_of(rest), item, item_index))
            overlay(item, theirs, after(rest));
    }
}

static void overlay(json_t *value, const json_t *live, struct rest rest)
{
    if (json_is_string(step_of(rest)))
        overlay_member(value, live, rest);
    else if (step_of(after(rest)))
        overlay_within_items(value, live, rest);
    else
        overlay_whole_items(value, live, rest);
}

void ignore_overlay(json_t *spec, const json_t *live, const json_t *patterns)
{
    JSON_EACH (pattern, patterns)
        overlay(spec, live, (struct rest){pattern, 0});
}
