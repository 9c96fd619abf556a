/* All patterns go down the spec together. One after another, removing `args[0]` would change what
 * `args[1]` means. */
#include "heal/ignore.h"

#include "core/text.h"
#include "heal/diff.h"
#include "heal/path.h"

/* The patterns that have matched every step on the way to a value. Owns its array. */
struct match {
    json_t *patterns; /* those with steps left; NULL if there are none */
    size_t depth;
    bool whole;  /* one of them ends here */
    bool choice; /* the value is one */
};

#define AUTO_MATCH CLEANUP(match_free)

static void match_free(struct match *match)
{
    json_decref(match->patterns);
}

void ignore_mark_choice(json_t *pattern, size_t position)
{
    json_array_set_new(pattern, position,
                       json_pack("{s:O}", "choice", json_array_get(pattern, position)));
}

static void match_add(struct match *match, json_t *pattern)
{
    if (json_array_size(pattern) == match->depth) {
        match->whole = true;
        return;
    }
    if (!match->patterns)
        match->patterns = json_array();
    json_array_append(match->patterns, pattern);
}

static struct match match_member(const struct match *object, const char *key)
{
    struct match member = {.depth = object->depth + 1};
    JSON_EACH (pattern, object->patterns) {
        const json_t *step = json_array_get(pattern, object->depth);
        const char *choice = json_str_at(step, "choice");
        if (streq(choice ? choice : json_string_value(step), key)) {
            match_add(&member, pattern);
            member.choice |= choice != NULL;
        }
    }
    return member;
}

static bool selects(const json_t *step, const json_t *item, size_t index)
{
    if (json_is_integer(step))
        return (size_t)json_integer_value(step) == index;
    AUTO_BUF struct buf name = {0};
    const char *wanted = path_step_name(step);
    return streq(wanted, "*") || (diff_item_name(item, &name) && streq(wanted, name.data));
}

static struct match match_item(const struct match *list, const json_t *item, size_t index)
{
    struct match found = {.depth = list->depth + 1};
    JSON_EACH (pattern, list->patterns)
        if (selects(json_array_get(pattern, list->depth), item, index))
            match_add(&found, pattern);
    return found;
}

/* As in the hash, a null member is an absent one. */
static bool is_empty(const json_t *value)
{
    JSON_EACH_MEMBER (key, member, value)
        if (!json_is_null(member))
            return false;
    return json_is_object(value) || (json_is_array(value) && json_array_size(value) == 0);
}

static void strip(json_t *value, const struct match *match)
{
    if (!match->patterns)
        return;
    for (size_t i = json_array_size(value); i-- > 0;) {
        AUTO_MATCH struct match item = match_item(match, json_array_get(value, i), i);
        if (item.whole)
            json_array_remove(value, i);
        else
            strip(json_array_get(value, i), &item);
    }
    const char *key;
    json_t *inner;
    void *next;
    json_object_foreach_safe (value, next, key, inner) {
        AUTO_MATCH struct match member = match_member(match, key);
        strip(inner, &member);
        if (member.whole || (member.patterns && !member.choice && is_empty(inner)))
            json_object_del(value, key);
    }
}

void ignore_strip(json_t *spec, const json_t *patterns)
{
    strip(spec, &(struct match){(json_t *)patterns});
}

static void overlay(json_t *value, const json_t *live, const struct match *match);

static void overlay_member(json_t *object, const json_t *live, const char *key,
                           const struct match *match)
{
    AUTO_MATCH struct match member = match_member(match, key);
    const json_t *theirs = json_at(live, key);
    if (member.whole) {
        json_put_at(object, json_deep_copy(theirs), key);
    } else if (json_at(object, key)) {
        if (theirs || !member.choice)
            overlay(json_at(object, key), theirs, &member);
    } else if (theirs && member.patterns && !member.choice) {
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
        else if (theirs)
            overlay(ours, theirs, &item);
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

static void overlay(json_t *value, const json_t *live, const struct match *match)
{
    if (match->patterns && json_is_object(value)) {
        overlay_object(value, live, match);
    } else if (match->patterns && json_is_array(value)) {
        overlay_own_items(value, live, match);
        insert_their_items(value, live, match);
    }
}

void ignore_overlay(json_t *spec, const json_t *live, const json_t *patterns)
{
    overlay(spec, live, &(struct match){(json_t *)patterns});
}
