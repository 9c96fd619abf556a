/* A store is a kind of object that Trimtab always watches. This file says how each is selected,
 * trimmed and indexed. */
#pragma once

#include "k8s/cache.h"
#include "rollout/api/kind.h"
#include "rollout/api/naming.h"

/* The stores of rollouts, and those of their children, are in the order of enum kind_id. A rollout
 * is also tagged with adoptee_tag() for each object that it has adopted or asks to. */
enum store {
    STORE_PIPELINE_ROLLOUTS, /* tagged with the ISBs that it names and runs on, and their parents */
    STORE_ISB_ROLLOUTS,
    STORE_MONO_VERTEX_ROLLOUTS,
    STORE_CONTROLLER_ROLLOUTS,
    STORE_PIPELINES,     /* tagged with its parent's name, and with isb_tag() */
    STORE_ISBS,          /* tagged with its parent's name */
    STORE_MONO_VERTICES, /* likewise */
    STORE_CONTROLLERS,   /* tagged with its own name, which is its parent's */
    STORE_POLICIES,
    STORE_STATEFUL_SETS, /* of ISBs; tagged with the ISB's name */
    STORE_JOBS,          /* only clean-up Jobs; tagged with their Pipeline's name */
    STORE_BUDGETS,       /* only those that may be an ISB's; tagged with that ISB's name */
    STORE_GLOBAL_CONFIG,
    STORE_LABELLED_CONFIG,
    STORE_COUNT,
};

struct store_info {
    const struct k8s_resource *resource;
    bool (*trim)(struct buf *text);
    void (*index)(struct span text, struct k8s_tags *tags);
    const char *if_missing; /* what to tell the user if the server lacks the kind */
    const char *labels, *fields;
    bool is_optional; /* a server that lacks the kind has none of it */
};

extern const struct store_info store_infos[STORE_COUNT];

/* For objects that are never written back whole. */
bool store_trim_bookkeeping(struct buf *text);

enum store store_of_rollouts(const struct rollout_kind *kind);
enum store store_of_children(const struct rollout_kind *kind);

/* The tag of the Pipelines that use this ISB, and the way back: NULL for any other tag. */
struct name isb_tag(const char *isb);
const char *isb_of_tag(const char *tag);

/* An adopted child can have any name, so parent_name() does not lead to its rollout. This tag does.
 * The way back gives NULL for any other tag. */
struct name adoptee_tag(const char *child);
const char *adoptee_of_tag(const char *tag);

/* The tags of the adoptees in a rollout's text, whether or not they still exist. */
void rollout_adoptees(struct span rollout, struct k8s_tags *tags);

/* Whether a rollout's status lists a child of this name that it has not seen go. */
bool rollout_has_child(struct span rollout, const char *child);
