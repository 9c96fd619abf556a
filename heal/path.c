#include "heal/path.h"

#include "core/scan.h"
#include "core/text.h"

#include <ctype.h>
#include <string.h>

void path_push_key(json_t *path, const char *key)
{
    json_array_append_new(path, json_string_nocheck(key));
}

void path_push_index(json_t *path, size_t index)
{
    json_array_append_new(path, json_integer((json_int_t)index));
}

void path_push_name(json_t *path, const char *name)
{
    json_array_append_new(path, json_pack("[o]", json_string_nocheck(name)));
}

void path_pop(json_t *path)
{
    json_array_remove(path, json_array_size(path) - 1);
}

const char *path_step_name(const json_t *step)
{
    return json_string_value(json_array_get(step, 0));
}

static size_t word_length(const char *text)
{
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || text[length] == '_' || text[length] == '-')
        length++;
    return length;
}

void path_format(const json_t *path, struct buf *out)
{
    JSON_EACH (step, path) {
        const char *key = json_string_value(step);
        if (json_is_integer(step)) {
            buf_printf(out, "[%" JSON_INTEGER_FORMAT "]", json_integer_value(step));
        } else if (!key) {
            buf_printf(out, "[%s]", path_step_name(step));
        } else if (*key && key[word_length(key)] == '\0') {
            buf_puts(out, step_index > 0 ? "." : "");
            buf_puts(out, key);
        } else {
            buf_putc(out, '[');
            json_write(out, step);
            buf_putc(out, ']');
        }
    }
}

/* Parses what follows a '['. Returns the text after the ']', or NULL. */
static const char *parse_bracket(json_t *path, const char *text)
{
    size_t length = *text == '"' ? scan_value(span_of(text)) : strcspn(text, "[]");
    if (length == 0 || text[length] != ']')
        return NULL;

    AUTO_FREE char *inside = xstrndup(text, length);
    int64_t index;
    if (*text == '"') {
        if (json_array_append_new(path, json_loads(inside, JSON_DECODE_ANY, NULL)) < 0)
            return NULL;
    } else if (str_to_natural(inside, &index)) {
        path_push_index(path, (size_t)index);
    } else {
        path_push_name(path, inside);
    }
    return text + length + 1;
}

/* Parses one step. Returns the text after it, or NULL. */
static const char *parse_step(json_t *path, const char *text)
{
    if (*text == '[')
        return parse_bracket(path, text + 1);
    if (json_array_size(path) > 0 && *text++ != '.')
        return NULL;
    size_t length = word_length(text);
    if (length == 0)
        return NULL;
    json_array_append_new(path, json_stringn(text, length));
    return text + length;
}

json_t *path_parse(const char *text, struct error *err)
{
    AUTO_JSON json_t *path = json_array();
    const char *at = text;
    do {
        const char *next = parse_step(path, at);
        if (!next) {
            error_set(err,
                      "not a path (see character %td); write it like vertices[cat].scale.max, "
                      "vertices[*].limits or labels[\"a.b/c\"]",
                      at - text + 1);
            return NULL;
        }
        at = next;
    } while (*at);
    return TAKE(path);
}

const json_t *path_find(const json_t *value, const json_t *path, size_t first)
{
    for (size_t i = first; i < json_array_size(path); i++) {
        const json_t *step = json_array_get(path, i);
        if (json_is_string(step))
            value = json_object_get(value, json_string_value(step));
        else if (json_is_integer(step))
            value = json_array_get(value, (size_t)json_integer_value(step));
        else
            value = json_find(value, "name", path_step_name(step));
    }
    return value;
}
