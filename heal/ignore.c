/* All patterns go down the spec together. One after another, removing `args[0]` would change what
 * `args[1]` means. */
#include "heal/ignore.h"

#include "heal/diff.h"
#include "heal/match.h"

void ignore_mark_choice(json_t *pattern, size_t position)
{
    json_array_set_new(pattern, position,
                       json_pack("{s:O}", "choice", json_array_get(pattern, position)));
}

/* As in the hash, a null member is an absent one. */
static bool is_empty(const json_t *value)
{
    JSON_EACH_MEMBER (key, member, value)
        if (!json_is_null(member))
            return false;
    return json_is_object(value) || (json_is_array(value) && json_array_size(value) == 0);
}

static void strip(json_t *value, struct match *match);

static void strip_items(json_t *list, const struct match *match)
{
    AUTO_JSON json_t *all = json_copy(list);
    json_array_clear(list);
    JSON_EACH (inner, all) {
        AUTO_MATCH struct match item = match_item(match, inner, inner_index);
        if (item.whole)
            continue;
        json_array_append(list, inner);
        if (item.runs)
            strip(json_unshare_item(list, json_array_size(list) - 1), &item);
    }
}

static void strip(json_t *value, struct match *match)
{
    match_prepare(match, value);
    if (json_is_array(value))
        strip_items(value, match);
    const char *key;
    json_t *inner;
    void *next;
    json_object_foreach_safe (value, next, key, inner) {
        AUTO_MATCH struct match member = match_member(match, key);
        if (member.runs)
            strip(json_unshare(value, key), &member);
        if (member.whole || (member.runs && !member.choice && is_empty(json_at(value, key))))
            json_object_del(value, key);
    }
}

void ignore_strip(json_t *spec, const json_t *patterns)
{
    AUTO_MATCH struct match root = match_root(patterns);
    strip(spec, &root);
}

static void overlay(json_t *value, const json_t *live, struct match *match);

static void overlay_member(json_t *object, const json_t *live, const char *key,
                           const struct match *match)
{
    AUTO_MATCH struct match member = match_member(match, key);
    const json_t *theirs = json_at(live, key);
    if (member.whole) {
        json_put_at(object, json_deep_copy(theirs), key);
    } else if (json_at(object, key)) {
        if (member.runs && (theirs || !member.choice))
            overlay(json_unshare(object, key), theirs, &member);
    } else if (theirs && member.runs && !member.choice) {
        AUTO_JSON json_t *fresh = json_is_array(theirs) ? json_array() : json_object();
        overlay(fresh, theirs, &member);
        if (!is_empty(fresh))
            json_object_set(object, key, fresh);
    }
}

static void overlay_object(json_t *object, const json_t *live, const struct match *match)
{
    AUTO_JSON json_t *either = json_copy(object);
    json_object_update_missing(either, (json_t *)live);
    JSON_EACH_MEMBER (key, value, either)
        overlay_member(object, live, key, match);
}

/* Overlays our items with their counterparts, and removes those that are others' whole. */
static void overlay_own_items(json_t *list, const json_t *live, const struct match *match)
{
    AUTO_BUF struct buf name = {0};
    AUTO_JSON json_t *live_by_name = json_object();
    JSON_EACH (item, live)
        if (diff_item_name(item, &name))
            json_object_set(live_by_name, name.data, item);

    for (size_t i = json_array_size(list); i-- > 0;) {
        json_t *ours = json_array_get(list, i);
        const json_t *theirs = diff_item_name(ours, &name)
                                   ? json_object_get(live_by_name, name.data)
                                   : json_array_get(live, i);
        AUTO_MATCH struct match item = match_item(match, ours, i);
        if (item.whole)
            json_array_remove(list, i);
        else if (theirs && item.runs)
            overlay(json_unshare_item(list, i), theirs, &item);
    }
}

/* Others' items go where they have put them. */
static void insert_their_items(json_t *list, const json_t *live, const struct match *match)
{
    JSON_EACH (theirs, live) {
        AUTO_MATCH struct match item = match_item(match, theirs, theirs_index);
        if (item.whole)
            json_array_insert_new(list, MIN(theirs_index, json_array_size(list)),
                                  json_deep_copy(theirs));
    }
}

static void overlay(json_t *value, const json_t *live, struct match *match)
{
    match_prepare(match, value);
    match_prepare(match, live);
    if (match->runs && json_is_object(value)) {
        overlay_object(value, live, match);
    } else if (match->runs && json_is_array(value)) {
        overlay_own_items(value, live, match);
        insert_their_items(value, live, match);
    }
}

void ignore_overlay(json_t *spec, const json_t *live, const json_t *patterns)
{
    AUTO_MATCH struct match root = match_root(patterns);
    overlay(spec, live, &root);
}
