/* This file finds the objects of a set and how they differ from their manifests, which is what
 * objects_keep() has to know before it writes. */
#pragma once

#include "heal/verdict.h"
#include "rollout/sync/objects.h"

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
