#include "heal/hash.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <xxhash.h>

static void put_string(struct buf *out, const char *text, size_t length)
{
    size_t done = 0;
    buf_putc(out, '"');
    for (size_t i = 0; i < length; i++) {
        if (text[i] == '"' || text[i] == '\\') {
            buf_add(out, text + done, i - done);
            buf_putc(out, '\\');
            done = i;
        }
    }
    buf_add(out, text + done, length - done);
    buf_putc(out, '"');
}

static void put_number(struct buf *out, const json_t *number)
{
    char text[32];
    int64_t whole;
    if (json_as_int(number, &whole))
        snprintf(text, sizeof text, "%" PRId64, whole);
    else
        snprintf(text, sizeof text, "%.17g", json_real_value(number));
    buf_puts(out, text);
}

struct member {
    const char *key;
    const json_t *value;
};

static int by_key(const void *a, const void *b)
{
    return strcmp(((const struct member *)a)->key, ((const struct member *)b)->key);
}

static void put_object(struct buf *out, const json_t *object)
{
    AUTO_FREE struct member *members =
        xreallocarray(NULL, json_object_size(object), sizeof *members);
    size_t count = 0;
    JSON_EACH_MEMBER (key, value, object)
        if (!json_is_null(value))
            members[count++] = (struct member){key, value};
    qsort(members, count, sizeof *members, by_key);

    buf_putc(out, '{');
    for (size_t i = 0; i < count; i++) {
        buf_puts(out, i > 0 ? "," : "");
        put_string(out, members[i].key, strlen(members[i].key));
        buf_putc(out, ':');
        hash_canonical_form(members[i].value, out);
    }
    buf_putc(out, '}');
}

static void put_array(struct buf *out, const json_t *array)
{
    buf_putc(out, '[');
    JSON_EACH (item, array) {
        buf_puts(out, item_index > 0 ? "," : "");
        hash_canonical_form(item, out);
    }
    buf_putc(out, ']');
}

void hash_canonical_form(const json_t *value, struct buf *out)
{
    if (json_is_object(value))
        put_object(out, value);
    else if (json_is_array(value))
        put_array(out, value);
    else if (json_is_string(value))
        put_string(out, json_string_value(value), json_string_length(value));
    else if (json_is_number(value))
        put_number(out, value);
    else if (json_is_boolean(value))
        buf_puts(out, json_is_true(value) ? "true" : "false");
    else
        buf_puts(out, "null");
}

struct hash hash_json(const json_t *value)
{
    AUTO_BUF struct buf form = {0};
    hash_canonical_form(value, &form);
    XXH128_hash_t bits = XXH3_128bits(form.data, form.length);
    struct hash hash;
    snprintf(hash.text, sizeof hash.text, "v1-%016" PRIx64 "%016" PRIx64, bits.high64, bits.low64);
    return hash;
}

json_t *hash_spec_input(const json_t *spec)
{
    json_t *rest = json_copy((json_t *)spec);
    json_object_del(rest, "lifecycle");
    return rest;
}

struct hash hash_spec(const json_t *spec)
{
    AUTO_JSON json_t *input = hash_spec_input(spec);
    return hash_json(input);
}
