#include "heal/diff.h"

#include "core/text.h"
#include "heal/path.h"

#include <string.h>

enum {
    STEP_BYTES = 16
};

struct differ {
    json_t *path;
    json_t *found;
    size_t depth;      /* at which values are compared whole */
    size_t most;       /* differences, after which it gives up */
    size_t path_bytes; /* of all that it has found */
};

static bool is_full(const struct differ *differ)
{
    return json_array_size(differ->found) > differ->most || differ->path_bytes > DIFF_PATH_BYTES;
}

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
        if (is_full(differ))
            return;
        push(differ->path, key);
        diff_values(differ, value, json_object_get(after, key));
        path_pop(differ->path);
    }
    JSON_EACH_MEMBER (key, value, after) {
        if (is_full(differ) || json_object_get(before, key))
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

/* Takes the reference to `difference`, which lacks its path. */
static void add(struct differ *differ, json_t *difference)
{
    JSON_EACH (step, differ->path)
        differ->path_bytes +=
            STEP_BYTES + json_string_length(json_is_array(step) ? json_array_get(step, 0) : step);
    json_t *entry = json_pack("{s:o}", "path", json_copy(differ->path));
    json_object_update_new(entry, difference);
    json_array_append_new(differ->found, entry);
}

static void report(struct differ *differ, const json_t *before, const json_t *after)
{
    add(differ, json_pack("{s:O*, s:O*}", "before", before, "after", after));
}

static void diff_lists(struct differ *differ, const json_t *before, const json_t *after)
{
    AUTO_JSON json_t *named_before = index_by_name(before);
    AUTO_JSON json_t *named_after = index_by_name(after);
    if (named_before && named_after) {
        diff_members(differ, named_before, named_after, path_push_name);
        if (!same_order(named_before, named_after))
            add(differ, json_pack("{s:b}", "reordered", true));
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
    if (before == after || is_full(differ))
        return;
    if (json_array_size(differ->path) == differ->depth) {
        if (!diff_is_empty(before, after))
            report(differ, before, after);
    } else if (json_is_object(before) && json_is_object(after)) {
        diff_members(differ, before, after, path_push_key);
    } else if (json_is_array(before) && json_is_array(after)) {
        diff_lists(differ, before, after);
    } else if (!same_scalar(before, after)) {
        report(differ, before, after);
    }
}

json_t *diff_json(const json_t *before, const json_t *after)
{
    static const size_t depths[] = {SIZE_MAX, 4, 2, 1, 0}; /* the last gives one at most */
    AUTO_JSON json_t *path = json_array();
    for (const size_t *depth = depths;; depth++) {
        struct differ differ = {path, json_array(), *depth, DIFF_LIMIT};
        diff_values(&differ, before, after);
        if (!is_full(&differ))
            return differ.found;
        json_decref(differ.found);
    }
}

bool diff_is_empty(const json_t *before, const json_t *after)
{
    AUTO_JSON json_t *path = json_array();
    AUTO_JSON json_t *found = json_array();
    diff_values(&(struct differ){path, found, SIZE_MAX, 0}, before, after);
    return json_array_size(found) == 0;
}
