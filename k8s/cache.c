#include "k8s/cache.h"

#include "core/table.h"
#include "core/text.h"

#include <stdio.h>

enum {
    KEY_SIZE = 2 * (K8S_NAME_SIZE + 1),
    UID_SIZE = 64
};

/* An entry's place in one bucket. */
struct link {
    struct entry *entry;
    struct bucket *bucket;
    struct link *prev, *next;
};

/* The entries under one "namespace/tag". Every entry is also under "namespace/". */
struct bucket {
    struct link *links;
    UT_hash_handle hh;
    char key[];
};

struct entry {
    char *text;
    size_t length;
    int64_t version;
    struct link *links;
    unsigned char link_count;
    bool gone;     /* a reply said so, and the watch has yet to */
    bool unlisted; /* not yet found by the list in progress */
    bool replied;  /* set by a reply since that list began */
    UT_hash_handle hh;
    char key[]; /* the namespace, a NUL, the name */
};

/* How far the watch of one namespace, or of all (""), has come. */
struct position {
    int64_t version;
    struct position *next;
    char scope[];
};

struct k8s_cache {
    struct k8s_cache_hooks hooks;
    struct entry *entries;
    struct bucket *buckets;
    struct position *positions;
};

struct identity {
    char namespace[K8S_NAME_SIZE];
    char name[K8S_NAME_SIZE];
    char uid[UID_SIZE];
    int64_t version;
};

enum source {
    FROM_LIST,
    FROM_WATCH,
    FROM_REPLY,
};

void k8s_tags_add(struct k8s_tags *tags, const char *tag)
{
    for (size_t i = 0; i < tags->count; i++)
        if (streq(tags->tag[i], tag))
            return;
    if (!str_empty(tag) && tags->count < K8S_TAG_LIMIT)
        snprintf(tags->tag[tags->count++], K8S_NAME_SIZE, "%s", tag);
}

bool k8s_change_touches_path(const struct k8s_change *change, const char *const *path)
{
    return !span_equals(scan_path(change->before, path), scan_path(change->after, path));
}

/* A version that is not a decimal counts as 0, which makes the watch the only source. */
static int64_t version_number(const char *text)
{
    int64_t version = 0;
    str_to_natural(text, &version);
    return version;
}

/* In one go, as managedFields can make up most of the text. */
static bool identify(struct span object, struct identity *id)
{
    char version[32] = "";
    id->namespace[0] = id->name[0] = id->uid[0] = '\0';
    struct span rest = scan_at(object, "metadata");
    for (struct span key, value; scan_member(&rest, &key, &value);) {
        if (span_is_string(key, "namespace"))
            scan_string(value, id->namespace, sizeof id->namespace);
        else if (span_is_string(key, "name"))
            scan_string(value, id->name, sizeof id->name);
        else if (span_is_string(key, "uid"))
            scan_string(value, id->uid, sizeof id->uid);
        else if (span_is_string(key, "resourceVersion"))
            scan_string(value, version, sizeof version);
    }
    id->version = version_number(version);
    return id->name[0] != '\0';
}

/* No name that is kept fills K8S_NAME_SIZE, so one that is cut there finds nothing. */
static size_t make_key(char key[KEY_SIZE], const char *first, char separator, const char *second)
{
    char *end = mempcpy(key, first, strnlen(first, K8S_NAME_SIZE));
    *end++ = separator;
    end = mempcpy(end, second, strnlen(second, K8S_NAME_SIZE));
    *end = '\0';
    return (size_t)(end - key);
}

static struct entry *find_entry(const struct k8s_cache *cache, const char *namespace,
                                const char *name)
{
    char key[KEY_SIZE];
    size_t length = make_key(key, namespace, '\0', name);
    struct entry *entry;
    HASH_FIND(hh, cache->entries, key, length, entry);
    return entry;
}

static const char *entry_name(const struct entry *entry)
{
    return entry->key + strlen(entry->key) + 1;
}

static struct span entry_text(const struct entry *entry)
{
    return entry && !entry->gone ? (struct span){entry->text, entry->length} : (struct span){0};
}

static bool entry_has_uid(const struct entry *entry, const char *uid)
{
    struct span text = {entry->text, entry->length};
    return span_is_string(scan_at(text, "metadata", "uid"), uid);
}

static struct bucket *find_bucket(const struct k8s_cache *cache, const char *key)
{
    struct bucket *bucket;
    HASH_FIND_STR(cache->buckets, key, bucket);
    return bucket;
}

static void link_entry(struct k8s_cache *cache, struct entry *entry, const struct k8s_tags *tags)
{
    entry->link_count = (unsigned char)(tags->count + 1);
    entry->links = xcalloc(entry->link_count, sizeof *entry->links);
    for (size_t i = 0; i < entry->link_count; i++) {
        char key[KEY_SIZE];
        size_t length = make_key(key, entry->key, '/', i < tags->count ? tags->tag[i] : "");
        struct bucket *bucket = find_bucket(cache, key);
        if (!bucket) {
            bucket = xcalloc(1, sizeof *bucket + length + 1);
            memcpy(bucket->key, key, length);
            HASH_ADD_STR(cache->buckets, key, bucket);
        }
        struct link *link = &entry->links[i];
        *link = (struct link){entry, bucket};
        DL_APPEND(bucket->links, link);
    }
}

/* Takes the entry out of the index, and says under which tags it was. */
static void unlink_entry(struct k8s_cache *cache, struct entry *entry, struct k8s_tags *ret_tags)
{
    ret_tags->count = 0;
    for (size_t i = 0; i < entry->link_count; i++) {
        struct link *link = &entry->links[i];
        k8s_tags_add(ret_tags, link->bucket->key + strlen(entry->key) + 1);
        DL_DELETE(link->bucket->links, link);
        if (!link->bucket->links) {
            HASH_REMOVE(cache->buckets, link->bucket);
            free(link->bucket);
        }
    }
    free(TAKE(entry->links));
    entry->link_count = 0;
}

/* Gives the entry a new text, or hides it if there is none, and tells the listener. */
static void change_entry(struct k8s_cache *cache, struct entry *entry, struct span text,
                         enum source source)
{
    struct span before = entry_text(entry);
    struct k8s_tags tags_before;
    struct k8s_tags tags_after;
    tags_after.count = 0;
    unlink_entry(cache, entry, &tags_before);

    char *replaced = NULL;
    entry->gone = !text.start;
    if (text.start) {
        replaced = entry->text;
        entry->text = xstrndup(text.start, text.length);
        entry->length = text.length;
        if (cache->hooks.index)
            cache->hooks.index(text, &tags_after);
        link_entry(cache, entry, &tags_after);
    }
    if (cache->hooks.changed && (before.start || text.start))
        cache->hooks.changed(cache->hooks.context,
                             &(struct k8s_change){entry->key, entry_name(entry), before,
                                                  entry_text(entry), &tags_before, &tags_after,
                                                  source == FROM_LIST, source == FROM_REPLY});
    free(replaced);
}

static void remove_entry(struct k8s_cache *cache, struct entry *entry, enum source source)
{
    change_entry(cache, entry, (struct span){0}, source);
    HASH_REMOVE(cache->entries, entry);
    free(entry->text);
    free(entry);
}

static struct entry *add_entry(struct k8s_cache *cache, const struct identity *id)
{
    char key[KEY_SIZE];
    size_t length = make_key(key, id->namespace, '\0', id->name);
    struct entry *entry = xcalloc(1, sizeof *entry + length + 1);
    memcpy(entry->key, key, length);
    entry->gone = entry->unlisted = true;
    HASH_ADD(hh, cache->entries, key, length, entry);
    return entry;
}

/* Keeps the version alone, so that older events cannot bring the object back. Its UID goes with
 * the text, so that newer ones can. */
static void empty_entry(struct k8s_cache *cache, struct entry *entry)
{
    change_entry(cache, entry, (struct span){0}, FROM_REPLY);
    free(TAKE(entry->text));
    entry->length = 0;
}

/* `entry` is the one for `id`, or NULL. */
static void store(struct k8s_cache *cache, struct entry *entry, const struct identity *id,
                  struct span object, enum source source)
{
    AUTO_BUF struct buf text = {0};
    buf_add(&text, object.start, object.length);
    bool wanted = !cache->hooks.trim || cache->hooks.trim(&text);
    if (!wanted && source != FROM_REPLY) {
        if (entry)
            remove_entry(cache, entry, source);
        return;
    }

    entry = entry ? entry : add_entry(cache, id);
    entry->version = id->version;
    entry->replied = source == FROM_REPLY;
    entry->unlisted &= source != FROM_LIST;
    if (!wanted)
        empty_entry(cache, entry);
    else if (entry->gone || !streq(entry->text, text.data))
        change_entry(cache, entry, span_of_buf(&text), source);
}

static struct position *position_of(struct k8s_cache *cache, const char *namespace)
{
    struct position *position;
    LL_FOREACH (cache->positions, position)
        if (!position->scope[0] || streq(position->scope, namespace))
            return position;
    return NULL;
}

struct k8s_cache *k8s_cache_new(struct k8s_cache_hooks hooks)
{
    struct k8s_cache *cache = xcalloc(1, sizeof *cache);
    cache->hooks = hooks;
    return cache;
}

void k8s_cache_free(struct k8s_cache *cache)
{
    if (!cache)
        return;
    cache->hooks.changed = NULL;
    while (cache->entries)
        remove_entry(cache, cache->entries, FROM_LIST);
    for (struct position *next; cache->positions; cache->positions = next) {
        next = cache->positions->next;
        free(cache->positions);
    }
    free(cache);
}

struct span k8s_cache_get(const struct k8s_cache *cache, const char *namespace, const char *name)
{
    return entry_text(name ? find_entry(cache, namespace, name) : NULL);
}

void k8s_cache_each(const struct k8s_cache *cache, const char *namespace, const char *tag,
                    k8s_visit_fn *visit, void *context)
{
    if (!namespace) {
        for (const struct entry *entry = cache->entries; entry; entry = entry->hh.next)
            if (!entry->gone)
                visit(context, entry->key, entry_name(entry), entry_text(entry));
        return;
    }
    char key[KEY_SIZE];
    make_key(key, namespace, '/', tag ? tag : "");
    const struct bucket *bucket = find_bucket(cache, key);
    for (const struct link *link = bucket ? bucket->links : NULL; link; link = link->next)
        visit(context, link->entry->key, entry_name(link->entry), entry_text(link->entry));
}

void k8s_cache_list_begin(struct k8s_cache *cache, const char *scope)
{
    for (struct entry *entry = cache->entries; entry; entry = entry->hh.next) {
        if (!scope || streq(entry->key, scope)) {
            entry->unlisted = true;
            entry->replied = false;
        }
    }
}

/* Whether a reply has told us more about the object than this report of it does. */
static bool knows_better(const struct entry *entry, const struct identity *id)
{
    if (!entry || !entry->replied)
        return false;
    return (id->version > 0 && entry->version >= id->version) ||
           (entry->gone && entry_has_uid(entry, id->uid));
}

void k8s_cache_list_item(struct k8s_cache *cache, struct span object)
{
    struct identity id;
    if (!identify(object, &id))
        return;
    struct entry *entry = find_entry(cache, id.namespace, id.name);
    if (knows_better(entry, &id))
        entry->unlisted = false;
    else
        store(cache, entry, &id, object, FROM_LIST);
}

void k8s_cache_list_end(struct k8s_cache *cache, const char *scope, const char *version)
{
    struct position *position = position_of(cache, scope);
    if (!position) {
        size_t length = scope ? strlen(scope) : 0;
        position = xcalloc(1, sizeof *position + length + 1);
        memcpy(position->scope, scope ? scope : "", length);
        LL_PREPEND(cache->positions, position);
    }
    position->version = version_number(version);

    struct entry *entry;
    struct entry *next;
    HASH_ITER (hh, cache->entries, entry, next) {
        bool newer_than_list = entry->replied && entry->version > position->version;
        if (entry->unlisted && !newer_than_list && (!scope || streq(entry->key, scope)))
            remove_entry(cache, entry, FROM_LIST);
    }
}

void k8s_cache_event(struct k8s_cache *cache, struct span object, bool deleted)
{
    struct identity id;
    if (!identify(object, &id))
        return;
    struct position *position = position_of(cache, id.namespace);
    if (position)
        position->version = id.version;

    struct entry *entry = find_entry(cache, id.namespace, id.name);
    if (!deleted && !knows_better(entry, &id))
        store(cache, entry, &id, object, FROM_WATCH);
    else if (deleted && entry && !(entry->replied && entry->version > id.version))
        remove_entry(cache, entry, FROM_WATCH);
}

/* The reply to removing the last finalizer shows an object that no longer exists. */
static bool is_finalized(struct span object)
{
    if (!scan_at(object, "metadata", "deletionTimestamp").start)
        return false;
    struct span finalizers = scan_at(object, "metadata", "finalizers");
    struct span first;
    return !scan_item(&finalizers, &first);
}

void k8s_cache_reply(struct k8s_cache *cache, struct span object)
{
    struct identity id;
    if (!identify(object, &id))
        return;
    const struct position *position = position_of(cache, id.namespace);
    struct entry *entry = find_entry(cache, id.namespace, id.name);
    if (!position && cache->positions) /* no watch would keep it up to date */
        return;
    if (is_finalized(object))
        k8s_cache_reply_gone(cache, id.namespace, id.name, id.uid);
    else if (id.version > (position ? position->version : 0) &&
             (!entry || id.version > entry->version) && !knows_better(entry, &id))
        store(cache, entry, &id, object, FROM_REPLY);
}

void k8s_cache_reply_gone(struct k8s_cache *cache, const char *namespace, const char *name,
                          const char *uid)
{
    struct entry *entry = find_entry(cache, namespace, name);
    if (!entry || !uid || !entry_has_uid(entry, uid))
        return;
    entry->replied = true;
    change_entry(cache, entry, (struct span){0}, FROM_REPLY);
}
