/* This file keeps a cache in step with the server: a paged list, then a watch that resumes where it
 * ended, and a new list when the server has forgotten that point. It retries for ever, backing off,
 * and logs each distinct trouble once.
 *
 * The server is asked to end each watch after one to two thirds of `silence`. So a watch that is
 * silent for all of that time has lost its connection, whether or not bookmarks come. */
#pragma once

#include "k8s/cache.h"
#include "k8s/client.h"

/* Borrows everything that it points to, for the life of the watch. */
struct k8s_watch_options {
    const struct k8s_resource *resource;
    const char *namespace;  /* NULL for all */
    const char *labels;     /* a selector, or NULL */
    const char *fields;     /* likewise */
    const char *if_missing; /* what to tell the user if the server lacks the kind, or NULL */
    msec_t silence;         /* how long a silent watch is trusted; 0 for the default */
    struct k8s_cache *cache;
    void (*synced)(void *context); /* called after each complete list; may be NULL */
    void *context;
};

struct k8s_watch;

struct k8s_watch *k8s_watch_start(struct k8s_client *client, struct k8s_watch_options options);

/* Accepts NULL. Not to be called from the cache's hooks or from `synced`. */
void k8s_watch_free(struct k8s_watch *watch);

/* Whether the cache has had a complete list. */
bool k8s_watch_is_synced(const struct k8s_watch *watch);
