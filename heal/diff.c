#include "heal/diff.h"

#include "core/text.h"
#include "heal/path.h"

#include <string.h>

struct differ {
    json_t *path;
    json_t *found;
};

static void diff_values(struct differ *differ, const json_t *before, const json_t *after);

bool diff_item_name(const json_t *item, struct buf *out)
{
    const char *name = json_str_at(item, "name");
    const char *from = json_str_at(item, "from");
    const char *to = json_str_at(item, "to");
    buf_truncate(out, 0);
    if (name)
        buf_puts(out, name);
    else if (from && to)
        buf_printf(out, "%s->%s", from, to);
    return out->length > 0;
}

/* A new object of the items by name, in their order; NULL unless each has a name of its own. */
static json_t *index_by_name(const json_t *list)
{
    AUTO_JSON json_t *index = json_object();
    AUTO_BUF struct buf name = {0};
    JSON_EACH (item, list) {
        if (!diff_item_name(item, &name) || json_object_get(index, name.data))
            return NULL;
        json_object_set(index, name.data, item);
    }
    return TAKE(index);
}

static void diff_members(struct differ *differ, const json_t *before, const json_t *after,
                         void (*push)(json_t *path, const char *key))
{
    JSON_EACH_MEMBER (key, value, before) {
        push(differ->path, key);
        diff_values(differ, value, json_object_get(after, key));
        path_pop(differ->path);
    }
    JSON_EACH_MEMBER (key, value, after) {
        if (json_object_get(before, key))
            continue;
        push(differ->path, key);
        diff_values(differ, NULL, value);
        path_pop(differ->path);
    }
}

/* Whether the keys that both objects have come in the same order. */
static bool same_order(json_t *before, json_t *after)
{
    void *at = json_object_iter(after);
    JSON_EACH_MEMBER (key, value, before) {
        if (!json_object_get(after, key))
            continue;
        while (!json_object_get(before, json_object_iter_key(at)))
            at = json_object_iter_next(after, at);
        if (!streq(key, json_object_iter_key(at)))
            return false;
        at = json_object_iter_next(after, at);
    }
    return true;
}

static void report(struct differ *differ, const json_t *before, const json_t *after)
{
    json_array_append_new(differ->found,
                          json_pack("{s:o, s:O*, s:O*}", "path", json_copy(differ->path), "before",
                                    before, "after", after));
}

static void diff_lists(struct differ *differ, const json_t *before, const json_t *after)
{
    AUTO_JSON json_t *named_before = index_by_name(before);
    AUTO_JSON json_t *named_after = index_by_name(after);
    if (named_before && named_after) {
        diff_members(differ, named_before, named_after, path_push_name);
        if (!same_order(named_before, named_after))
            json_array_append_new(
                differ->found,
                json_pack("{s:o, s:b}", "path", json_copy(differ->path), "reordered", true));
    } else if (json_array_size(before) == json_array_size(after)) {
        JSON_EACH (item, before) {
            path_push_index(differ->path, item_index);
            diff_values(differ, item, json_array_get(after, item_index));
            path_pop(differ->path);
        }
    } else {
        report(differ, before, after);
    }
}

static bool same_scalar(const json_t *a, const json_t *b)
{
    int64_t whole_a;
    int64_t whole_b;
    if (json_as_int(a, &whole_a) && json_as_int(b, &whole_b))
        return whole_a == whole_b;
    return a == b || json_equal(a, b);
}

static void diff_values(struct differ *differ, const json_t *before, const json_t *after)
{
    before = json_is_null(before) ? NULL : before;
    after = json_is_null(after) ? NULL : after;
    if (json_is_object(before) && json_is_object(after))
        diff_members(differ, before, after, path_push_key);
    else if (json_is_array(before) && json_is_array(after))
        diff_lists(differ, before, after);
    else if (!same_scalar(before, after))
        report(differ, before, after);
}

json_t *diff_json(const json_t *before, const json_t *after)
{
    AUTO_JSON json_t *path = json_array();
    struct differ differ = {path, json_array()};
    diff_values(&differ, before, after);
    return differ.found;
}

bool diff_is_empty(const json_t *before, const json_t *after)
{
    AUTO_JSON json_t *differences = diff_json(before, after);
    return json_array_size(differences) == 0;
}
