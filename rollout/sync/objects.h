/* This file keeps a set of objects of any kind as declared: creates, updates, heals and prunes
 * them.
 *
 * Only what is declared is compared. An object is ours if it refers to the owner, or carries its
 * name in our label and refers to nobody; no other is ever written. */
#pragma once

#include "rollout/round/round.h"

struct object_set {
    const json_t *manifests; /* as from manifest_new(), and allowed */
    const json_t *owner;
    const struct k8s_resource *owner_kind;
    enum {
        OWNER_REFERRED_TO,
        OWNER_CONTROLS,
        OWNER_UNNAMED, /* so that the garbage collector leaves them alone */
    } bond;
    const json_t *stored;     /* the array in status that lists them, their inventory */
    const json_t **inventory; /* where that is to be written */
    const char *no_rights;    /* the way out if Trimtab may not read a kind */
    bool recreates;           /* an object whose update the server calls impossible */

    /* Adds to `part`, which is what `live` has where its manifest has something, what else has to
     * be as declared. May be NULL. */
    void (*widen)(json_t *part, const json_t *live);

    /* For a set of one kind that is always watched: its store. Otherwise NULL. */
    const enum store *store;

    /* If not NULL, only objects of this kind follow the declaration. Others are healed where it has
     * not changed, and left alone where it has. */
    const char *only_kind;

    /* Its own, for one round. */
    json_t *seen, *entries;
    bool has_healed;
};

/* One object, and how it stands. */
struct member {
    const struct k8s_resource *resource;
    const json_t *live; /* NULL if there is none, or it is not ours */
    enum {
        MEMBER_UNKNOWN, /* the round is halted, or the rollout has failed */
        MEMBER_ABSENT,
        MEMBER_LEAVING,
        MEMBER_FOREIGN,
        MEMBER_PRESENT,
    } state;
};

/* Needs only the kind and the name from `manifest`. */
struct member objects_find(struct round *r, struct object_set *set, const json_t *manifest);

/* The manifest that a live object was written from, by its `entry` in the inventory. NULL if that
 * cannot be told from the object any more. */
const json_t *objects_recover_manifest(struct round *r, struct object_set *set,
                                       const json_t *entry);

/* Whether the object exists, and its declaration has changed since it was written. */
bool objects_would_update(struct round *r, struct object_set *set, const json_t *manifest);

/* While any object is unknown or another's, nothing is removed. */
void objects_keep(struct round *r, struct object_set *set);
