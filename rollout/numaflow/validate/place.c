#include "rollout/numaflow/validate/place.h"

#include "core/text.h"
#include "heal/path.h"
#include "k8s/object.h"

#include <string.h>

struct place place_member(const struct place *object, const char *key)
{
    return (struct place){json_at(object->value, key), object, key, 0, object->problems};
}

struct place place_item(const struct place *list, size_t index)
{
    const json_t *item = json_array_get(list->value, index);
    return (struct place){json_is_null(item) ? NULL : item, list, NULL, index, list->problems};
}

size_t place_count(const struct place *list)
{
    return json_array_size(list->value);
}

bool place_has(const struct place *object, const char *key)
{
    return json_at(object->value, key) != NULL;
}

size_t place_has_of_list(const struct place *object, const char *const *keys)
{
    size_t count = 0;
    for (; *keys; keys++)
        count += place_has(object, *keys);
    return count;
}

const char *place_text(const struct place *place)
{
    const char *text = json_string_value(place->value);
    return text && strlen(text) == json_string_length(place->value) ? text : NULL;
}

bool place_is_blank(const struct place *place)
{
    return json_string_length(place->value) == 0;
}

int64_t place_duration(const struct place *place, int64_t fallback)
{
    duration_parse(place_text(place), &fallback);
    return fallback;
}

/* The name of a list's item, if a path can show it and it picks out that item alone. */
static const char *plain_name(const struct place *item)
{
    const struct place *name = MEMBER(item, "name");
    const char *text = place_text(name);
    int64_t index;
    if (str_empty(text) || !k8s_is_label_value(text) || str_to_natural(text, &index))
        return NULL;
    JSON_EACH (other, item->parent->value)
        if (other_index != item->index && json_equal(json_at(other, "name"), name->value))
            return NULL;
    return text;
}

static void push_steps(const struct place *place, json_t *path)
{
    if (!place->parent)
        return;
    push_steps(place->parent, path);
    const char *name = place->key ? NULL : plain_name(place);
    if (place->key)
        path_push_key(path, place->key);
    else if (name)
        path_push_name(path, name);
    else
        path_push_index(path, place->index);
}

json_t *place_record(const struct place *place, json_t *list, const char *message)
{
    if (json_array_size(list) >= PROBLEM_LIMIT)
        return NULL;
    AUTO_JSON json_t *path = json_copy(place->problems->path);
    push_steps(place, path);
    const json_t *graver = list == place->problems->found ? NULL : place->problems->found;
    JSON_EACH (problem, graver)
        if (json_equal(json_at(problem, "path"), path))
            return NULL;
    json_t *entry = json_pack("{s:O, s:o}", "path", path, "message", json_message("%s", message));
    json_array_append_new(list, entry);
    return entry;
}

bool refuse(const struct place *place, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO_FREE char *message = xvasprintf(format, args);
    va_end(args);
    place_record(place, place->problems->found, message);
    return false;
}

void note_slip(const struct place *place, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO_FREE char *message = xvasprintf(format, args);
    va_end(args);
    place_record(place, place->problems->slips, message);
}

bool require_text(const struct place *place, const char *what)
{
    return !place_is_blank(place) || refuse(place, "is missing; set it to %s", what);
}
