#include "tests/unit/edit.h"

#include "heal/path.h"
#include "tests/unit/support.h"

#include <string.h>

const char example_pipeline[] =
    "vertices:\n"
    "- {name: in, source: {generator: {rpu: 5}}}\n"
    "- {name: cat, partitions: 2, udf: {container: {image: cat}}}\n"
    "- name: sum\n"
    "  udf:\n"
    "    container: {image: sum}\n"
    "    groupBy: {keyed: true, window: {fixed: {length: 60s}}, storage: {emptyDir: {}}}\n"
    "- {name: out, sink: {log: {}}}\n"
    "edges: [{from: in, to: cat}, {from: cat, to: sum}, {from: sum, to: out}]\n";

/* The size of the list if there is no such item. */
static size_t index_of(const json_t *list, const json_t *step)
{
    if (json_is_integer(step))
        return MIN((size_t)json_integer_value(step), json_array_size(list));
    JSON_EACH (item, list)
        if (streq(json_str_at(item, "name"), path_step_name(step)))
            return item_index;
    return json_array_size(list);
}

static json_t *step_into(json_t *value, const json_t *step)
{
    const char *key = json_string_value(step);
    if (!key)
        return json_array_get(value, index_of(value, step));
    if (!json_at(value, key))
        json_object_set_new(value, key, json_object());
    return json_at(value, key);
}

static int put(json_t *parent, const json_t *step, json_t *value)
{
    const char *key = json_string_value(step);
    if (key)
        return json_is_null(value) ? json_object_del(parent, key)
                                   : json_object_set(parent, key, value);
    size_t index = index_of(parent, step);
    if (json_is_null(value))
        return json_array_remove(parent, index);
    return index < json_array_size(parent) ? json_array_set(parent, index, value)
                                           : json_array_append(parent, value);
}

static void apply(json_t *root, const char *edit)
{
    size_t length = strcspn(edit, " ");
    expect(str_starts(edit + length, " = "), "not an edit: %s", edit);
    AUTO_FREE char *text = xasprintf("%s%.*s", *edit == '[' ? "vertices" : "", (int)length, edit);
    struct error err;
    AUTO_JSON json_t *path = path_parse(text, &err);
    AUTO_JSON json_t *value = yaml(edit + length + strlen(" = "));
    size_t at = 0;
    for (; at + 1 < json_array_size(path); at++)
        root = step_into(root, json_array_get(path, at));
    expect(path && put(root, json_array_get(path, at), value) == 0, "cannot apply %s", edit);
}

json_t *edited(const char *base, const char *edits)
{
    json_t *root = yaml(base);
    AUTO_FREE char *copy = xstrdup(edits);
    for (char *rest = copy, *edit; (edit = strsep(&rest, ";"));) {
        edit += strspn(edit, " ");
        if (*edit)
            apply(root, edit);
    }
    return root;
}
