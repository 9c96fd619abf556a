#include "core/json.h"

#include "core/pool.h"
#include "core/text.h"

#include <string.h>

enum {
    MESSAGE_LIMIT = 1024
};

void json_init(void)
{
    json_set_alloc_funcs(pool_allocate, pool_release);
}

json_t *json_at_path(const json_t *root, const char *const *path)
{
    json_t *value = (json_t *)root;
    for (; value && *path; path++)
        value = json_object_get(value, *path);
    return json_is_null(value) ? NULL : value;
}

void json_put_path(json_t *root, json_t *value, const char *const *path)
{
    for (; path[1]; path++) {
        json_t *next = json_object_get(root, *path);
        if (!json_is_object(next)) {
            if (!value)
                return;
            next = json_object();
            if (json_object_set_new(root, *path, next) < 0) {
                json_decref(value);
                return;
            }
        }
        root = next;
    }
    if (value)
        json_object_set_new(root, *path, value);
    else
        json_object_del(root, *path);
}

bool json_boolean_is_true(const json_t *value)
{
    return json_is_true(value);
}

bool json_as_int(const json_t *value, int64_t *ret)
{
    if (json_is_integer(value)) {
        *ret = json_integer_value(value);
        return true;
    }
    double real = json_real_value(value);
    if (!json_is_real(value) || real < -0x1p63 || real >= 0x1p63 || real != (double)(int64_t)real)
        return false;
    *ret = (int64_t)real;
    return true;
}

int64_t json_int_or(const json_t *value, int64_t fallback)
{
    json_as_int(value, &fallback);
    return fallback;
}

json_t *json_find(const json_t *array, const char *key, const char *value)
{
    JSON_EACH (item, array)
        if (value && streq(json_str_at(item, key), value))
            return item;
    return NULL;
}

bool json_has_string(const json_t *array, const char *value)
{
    JSON_EACH (item, array)
        if (value && streq(json_string_value(item), value))
            return true;
    return false;
}

json_t *json_index(const json_t *array, const char *key)
{
    json_t *index = json_object();
    JSON_EACH (item, array) {
        const char *value = json_str_at(item, key);
        if (value && !json_object_get(index, value))
            json_object_set_nocheck(index, value, item);
    }
    return index;
}

json_t *json_unshare(json_t *object, const char *key)
{
    json_t *copy = json_copy(json_at(object, key));
    return json_object_set_new_nocheck(object, key, copy) == 0 ? copy : NULL;
}

json_t *json_unshare_item(json_t *array, size_t index)
{
    json_t *copy = json_copy(json_array_get(array, index));
    return json_array_set_new(array, index, copy) == 0 ? copy : NULL;
}

static int compare_strings(const void *a, const void *b)
{
    return strcmp(json_string_value(*(json_t *const *)a), json_string_value(*(json_t *const *)b));
}

void json_sort_strings(json_t *array)
{
    size_t count = json_array_size(array);
    if (count < 2)
        return;
    AUTO_FREE json_t **items = xcalloc(count, sizeof(json_t *));
    JSON_EACH (item, array)
        items[item_index] = json_incref(item);
    qsort(items, count, sizeof(json_t *), compare_strings);
    for (size_t i = 0; i < count; i++)
        json_array_set_new(array, i, items[i]);
}

json_t *json_keep(json_t *arena, json_t *value)
{
    if (value)
        json_array_append_new(arena, value);
    return value;
}

bool json_same(const json_t *a, const json_t *b)
{
    return a == b || json_equal(a, b);
}

json_t *json_sorted_values(const json_t *object)
{
    AUTO_JSON json_t *keys = json_array();
    JSON_EACH_MEMBER (key, value, object)
        json_array_append_new(keys, json_string(key));
    json_sort_strings(keys);
    json_t *values = json_array();
    JSON_EACH (key, keys)
        json_array_append(values, json_object_get(object, json_string_value(key)));
    return values;
}

json_t *json_message(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO_FREE char *text = xvasprintf(format, args);
    va_end(args);

    AUTO_BUF struct buf printable = {0};
    buf_put_printable(&printable, text, MESSAGE_LIMIT);
    return json_string(buf_text(&printable));
}

const char *json_type_name(const json_t *value)
{
    switch (value ? json_typeof(value) : JSON_NULL) {
    case JSON_OBJECT:
        return "an object";
    case JSON_ARRAY:
        return "a list";
    case JSON_STRING:
        return "a string";
    case JSON_INTEGER:
    case JSON_REAL:
        return "a number";
    case JSON_TRUE:
    case JSON_FALSE:
        return "a boolean";
    default:
        return "null";
    }
}

static int append(const char *bytes, size_t length, void *out)
{
    buf_add(out, bytes, length);
    return 0;
}

void json_write_as(struct buf *out, const json_t *value, size_t flags)
{
    json_dump_callback(value, append, out, JSON_COMPACT | JSON_ENCODE_ANY | flags);
}

void json_write(struct buf *out, const json_t *value)
{
    json_write_as(out, value, 0);
}

json_t *json_as_text(const json_t *value)
{
    AUTO_BUF struct buf text = {0};
    json_write_as(&text, value ? value : json_null(), JSON_SORT_KEYS);
    return json_stringn_nocheck(text.data, text.length);
}

void json_merge_patch(json_t *target, const json_t *patch)
{
    JSON_EACH_MEMBER (key, value, patch) {
        if (json_is_null(value)) {
            json_object_del(target, key);
        } else if (json_is_object(value)) {
            if (!json_is_object(json_object_get(target, key)))
                json_object_set_new(target, key, json_object());
            json_merge_patch(json_object_get(target, key), value);
        } else {
            json_object_set_new(target, key, json_deep_copy(value));
        }
    }
}

void json_combine_patches(json_t *patch, const json_t *more)
{
    JSON_EACH_MEMBER (key, member, more) {
        if (json_is_object(member) && json_is_object(json_at(patch, key)))
            json_combine_patches(json_at(patch, key), member);
        else
            json_object_set_new(patch, key, json_deep_copy(member));
    }
}

json_t *json_merge_diff(const json_t *from, const json_t *to)
{
    json_t *patch = json_object();
    JSON_EACH_MEMBER (key, value, from)
        if (!json_object_get(to, key))
            json_object_set_new(patch, key, json_null());
    JSON_EACH_MEMBER (key, value, to) {
        const json_t *old = json_object_get(from, key);
        if (old == value)
            continue;
        /* Objects are not compared first, as that would visit each value once for every level. */
        bool nested = json_is_object(old) && json_is_object(value);
        AUTO_JSON json_t *part = nested ? json_merge_diff(old, value) : json_incref(value);
        if (nested ? json_object_size(part) > 0 : !json_equal(old, value))
            json_object_set(patch, key, part);
    }
    return patch;
}
