/* This file finds the objects of a set and how they differ from their manifests, which is what
 * objects_keep() has to know before it writes. */
#pragma once

#include "heal/verdict.h"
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

    /* For a set of one kind that is always watched: its store. Otherwise NULL. Its objects need no
     * label to be found, and get no stamps, so their manifests must never change. */
    const enum store *store;

    /* If not NULL, only objects of this kind follow the declaration. Others are healed where it has
     * not changed, and left alone where it has. */
    const char *only_kind;
    const json_t *followers; /* a set of the hashes of further manifests that do, or NULL */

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

/* The label selector that finds its objects. */
const char *objects_selector(struct round *r, const struct object_set *set);

/* Needs only the kind and the name from `manifest`. */
struct member objects_find(struct round *r, struct object_set *set, const json_t *manifest);

/* A new copy of the manifest that a live object was written from, by its `entry` in the inventory.
 * NULL if that cannot be told from the object any more. */
json_t *objects_recover_manifest(struct round *r, struct object_set *set, const json_t *entry);

/* Whether the object exists, and its declaration has changed since it was written. */
bool objects_would_update(struct round *r, struct object_set *set, const json_t *manifest);

/* How a live object differs from its manifest. */
struct difference {
    enum verdict verdict;
    json_t *patch;                /* that would end it */
    const json_t *part;           /* what the object has where the manifest has something */
    json_t *baseline;             /* set if `part` is what the server makes of the manifest */
    const struct answer *refusal; /* of that patch */
    bool known;
};

struct difference objects_compare(struct round *r, struct object_set *set, const json_t *manifest,
                                  const struct member *member);

/* Tells an entry of the inventory from others. An object is one in all versions of its kind. */
const char *objects_entry_key(struct round *r, const json_t *entry);

/* The inventory as stored, by that key; and a manifest's entry in it, or NULL. */
const json_t *objects_stored_entries(struct round *r, struct object_set *set);
const json_t *objects_stored_entry(struct round *r, struct object_set *set, const json_t *manifest);
