/* A cache holds the known objects of one kind, kept as trimmed text and indexed.
 *
 * Two sources feed it: a watch, and the replies to our own requests. It never goes back in time:
 * a reply is kept until the watch has caught up with it, and is dropped if the watch is already
 * past it. That relies on the resource versions of one kind being ordered decimals, which
 * KEP-5504 guarantees. The cache does no I/O. */
#pragma once

#include "core/json.h"
#include "core/scan.h"

enum {
    K8S_NAME_SIZE = 254,
    K8S_TAG_LIMIT = 12
};

/* Words under which an object can be found within its namespace. */
struct k8s_tags {
    char tag[K8S_TAG_LIMIT][K8S_NAME_SIZE];
    size_t count;
};

/* Ignores an empty or repeated tag. */
void k8s_tags_add(struct k8s_tags *tags, const char *tag);

/* What a listener is told, after the cache has changed. All of it is borrowed. */
struct k8s_change {
    const char *namespace;
    const char *name;
    struct span before, after; /* no `before` for a new object, no `after` for a deleted one */
    const struct k8s_tags *tags_before, *tags_after;
    bool listed; /* found by a list rather than announced by a watch or a reply */
    bool own;    /* from the reply to our own request */
};

/* Whether the text at a path differs between the two sides of a change. */
#define k8s_change_touches(change, ...) k8s_change_touches_path(change, JSON_PATH(__VA_ARGS__))
bool k8s_change_touches_path(const struct k8s_change *change, const char *const *path);

/* Every hook is optional. */
struct k8s_cache_hooks {
    /* Cuts what is not needed out of an object's text. Returns false to not keep it at all. */
    bool (*trim)(struct buf *text);
    void (*index)(struct span text, struct k8s_tags *tags);
    /* May read caches, and must not change them. */
    void (*changed)(void *context, const struct k8s_change *change);
    void *context;
};

struct k8s_cache;

struct k8s_cache *k8s_cache_new(struct k8s_cache_hooks hooks);
void k8s_cache_free(struct k8s_cache *cache);

/* An object's text, valid until the cache next changes. `start` is NULL if there is none. */
struct span k8s_cache_get(const struct k8s_cache *cache, const char *namespace, const char *name);

/* Visits the objects of a namespace that have `tag`. A NULL tag stands for all of the namespace's
 * objects, and a NULL namespace for all objects. `visit` must not change the cache. */
typedef void k8s_visit_fn(void *context, const char *namespace, const char *name, struct span text);
void k8s_cache_each(const struct k8s_cache *cache, const char *namespace, const char *tag,
                    k8s_visit_fn *visit, void *context);

/* For a watch. `scope` is the namespace that it covers, or NULL for all. A list is begun, fed
 * with its items and ended; ending it removes what it lacked. It may be begun again instead. */
void k8s_cache_list_begin(struct k8s_cache *cache, const char *scope);
void k8s_cache_list_item(struct k8s_cache *cache, struct span object);
void k8s_cache_list_end(struct k8s_cache *cache, const char *scope, const char *version);
void k8s_cache_event(struct k8s_cache *cache, struct span object, bool deleted);

/* For replies: the server has returned this object, or has said that the object is gone. */
void k8s_cache_reply(struct k8s_cache *cache, struct span object);
void k8s_cache_reply_gone(struct k8s_cache *cache, const char *namespace, const char *name,
                          const char *uid);
