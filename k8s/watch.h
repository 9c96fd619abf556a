/* This file keeps a cache in step with the server: a paged list, then a watch that resumes where it
 * ended, and a new list when the server has forgotten that point or has been away. It retries for
 * ever, backing off, and logs each distinct trouble once.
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
    bool is_optional; /* a server that lacks the kind counts as having listed none */
};

struct k8s_watch;

struct k8s_watch *k8s_watch_start(struct k8s_client *client, struct k8s_watch_options options);

/* Accepts NULL. Not to be called from the cache's hooks or from `synced`. */
void k8s_watch_free(struct k8s_watch *watch);

/* Whether the cache has had a complete list. */
bool k8s_watch_is_synced(const struct k8s_watch *watch);

/* Since when, by the steady clock, the cache has not been kept in step; 0 while it is, and before
 * the first watch. The renewal of a watch is such a time too, for one round trip. */
msec_t k8s_watch_down_since(const struct k8s_watch *watch);

/* Drops its place, for when the server may have gone back in time unseen. */
void k8s_watch_list_again(struct k8s_watch *watch);
