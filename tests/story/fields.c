#include "tests/story/fields.h"

#include "core/text.h"
#include "core/yaml.h"
#include "heal/path.h"

#include <string.h>

static bool is_graph(const char *field)
{
    return strstr(field, " > ") != NULL;
}

static json_t *vertex_new(const char *name, bool first, bool last)
{
    if (first)
        return json_pack("{s:s, s:{s:{s:i}}}", "name", name, "source", "generator", "rpu", 5);
    if (last)
        return json_pack("{s:s, s:{s:{}}}", "name", name, "sink", "log");
    return json_pack("{s:s, s:{s:{s:s+}}}", "name", name, "udf", "container", "image", name, ":v1");
}

/* Vertices that stay keep what they have. */
static void write_graph(json_t *spec, const char *graph)
{
    json_t *vertices = json_array();
    json_t *edges = json_array();
    AUTO_FREE char *names = xstrdup(graph);
    const char *previous = NULL;
    for (char *rest = names, *name; (name = strsep(&rest, " "));) {
        if (streq(name, ">"))
            continue;
        json_t *old = json_find(json_at(spec, "vertices"), "name", name);
        json_array_append_new(vertices,
                              old ? json_incref(old) : vertex_new(name, !previous, !rest));
        if (previous)
            json_array_append_new(edges, json_pack("{s:s, s:s}", "from", previous, "to", name));
        previous = name;
    }
    json_put_at(spec, vertices, "vertices");
    json_put_at(spec, edges, "edges");
}

static json_t *step_into(const json_t *value, const json_t *step)
{
    const char *name = path_step_name(step);
    if (json_is_string(step))
        return json_at(value, json_string_value(step));
    if (!name)
        return json_array_get(value, (size_t)json_integer_value(step));
    json_t *item = json_find(value, "name", name);
    return item ? item : json_find(value, "type", name); /* a condition */
}

/* Follows the first `count` steps, and makes the objects that are missing on the way. */
static json_t *make_way(json_t *value, const json_t *path, size_t count)
{
    for (size_t i = 0; i < count && value; i++) {
        const json_t *step = json_array_get(path, i);
        if (json_is_string(step) && !step_into(value, step))
            json_put_at(value, json_object(), json_string_value(step));
        value = step_into(value, step);
    }
    return value;
}

static json_t *path_of(const char *base, const char *field, struct error *err)
{
    int length = (int)strcspn(field, "=~");
    if (!field[length]) {
        error_set(err, "it has no value");
        return NULL;
    }
    AUTO_FREE char *text = field[0] == '.' ? xasprintf("%.*s", length - 1, field + 1)
                                           : xasprintf("%s.%.*s", base, length, field);
    return path_parse(text, err);
}

int field_write(json_t *object, const char *base, const char *field, struct error *err)
{
    AUTO_JSON json_t *path = is_graph(field) ? path_parse(base, err) : path_of(base, field, err);
    if (!path)
        return -1;
    if (is_graph(field)) {
        write_graph(make_way(object, path, json_array_size(path)), field);
        return 0;
    }
    size_t last = json_array_size(path) - 1;
    json_t *parent = make_way(object, path, last);
    const char *key = json_string_value(json_array_get(path, last));
    if (!json_is_object(parent) || !key)
        return error_set(err, "its path leads to no member of an object");
    AUTO_JSON json_t *value = yaml_parse_one(span_of(field + strcspn(field, "=~") + 1), NULL, err);
    if (!value)
        return -1;
    json_put_at(parent, json_is_null(value) ? NULL : TAKE(value), key);
    return 0;
}

static int check_graph(const json_t *object, const char *base, const char *graph, struct error *err)
{
    AUTO_JSON json_t *wanted = json_deep_copy(object);
    if (field_write(wanted, base, graph, err) < 0)
        return -1;
    return json_equal(wanted, object) ? 0 : error_set(err, "its vertices or edges are others");
}

int field_check(const json_t *object, const char *base, const char *field, struct error *err)
{
    if (is_graph(field))
        return check_graph(object, base, field, err);
    AUTO_JSON json_t *path = path_of(base, field, err);
    if (!path)
        return -1;
    const json_t *actual = object;
    JSON_EACH (step, path)
        actual = step_into(actual, step);
    AUTO_BUF struct buf text = {0};
    if (json_is_string(actual))
        buf_puts(&text, json_string_value(actual));
    else
        json_write(&text, actual ? actual : json_null());

    const char *sign = field + strcspn(field, "=~");
    AUTO_JSON json_t *value = yaml_parse_one(span_of(sign + 1), NULL, NULL);
    bool holds = *sign == '~' ? strstr(buf_text(&text), sign + 1) != NULL
                              : streq(buf_text(&text), sign + 1) || json_equal(value, actual);
    return holds ? 0 : error_set(err, "it is %s", buf_text(&text));
}
