/* This file cuts a reply into objects as its bytes arrive, so that no list is ever held whole, and
 * no object in it can make another unreadable. */
#pragma once

#include "core/scan.h"

/* etcd stores at most a few MiB, which JSON's escapes can make six times longer. */
enum {
    K8S_OBJECT_LIMIT = 32 << 20
};

enum k8s_split_mode {
    K8S_SPLIT_WATCH, /* each top-level object */
    K8S_SPLIT_LIST,  /* each object in a list that is a member of the top-level object */
};

/* Zero-initialise it, then set `mode`. */
struct k8s_splitter {
    enum k8s_split_mode mode;
    struct buf envelope; /* of a list: all that is not an item */
    struct buf partial;  /* the start of an object whose end is yet to come */
    size_t depth;
    bool in_array, in_object, in_string, escaped;
};

typedef void k8s_object_fn(void *context, struct span object);

/* Calls `found` for each object that ends within `data`. Fails past K8S_OBJECT_LIMIT, and on a
 * bracket that closes nothing. */
int k8s_split(struct k8s_splitter *splitter, struct span data, k8s_object_fn *found, void *context,
              struct error *err);

/* Whether the text so far has ended between two top-level values. */
bool k8s_split_is_complete(const struct k8s_splitter *splitter);

/* Frees what it holds and makes it ready for another reply. */
void k8s_split_reset(struct k8s_splitter *splitter, enum k8s_split_mode mode);
