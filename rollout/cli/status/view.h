/* A view is what `trimtab status` has read of a cluster, and what it makes of that. */
#pragma once

#include "rollout/cli/scope.h"
#include "rollout/cli/session.h"

/* The caller sets the first four members, which it borrows, and zeroes the rest. */
struct view {
    struct session *session;
    struct scope *scope;
    const char *namespace; /* NULL for all */
    bool problems_only;

    struct cluster *cluster;
    size_t store_count; /* how many of the first stores it has read */
    json_t *memo;

    /* As of the last view_refresh(). */
    json_t *rollouts, *policies; /* the entries to show */
    struct buf summary;          /* of all rollouts that are selected */
    size_t selected;
};

#define AUTO_VIEW CLEANUP(view_close)

/* Fills its caches. If its scope is one word such as "isb", and no rollout has that name, the word
 * becomes a kind. Close it also after a failure, or unopened. */
int view_open(struct view *view, struct error *err);
void view_close(struct view *view);

/* The selector that a store is read with, or NULL. */
const char *view_labels(const struct view *view, enum store store);

/* For the rollouts that are shown in detail. To list Events is dear. */
enum view_events {
    EVENTS_NONE,
    EVENTS_KEPT, /* those that it has, if any */
    EVENTS_FRESH,
};

/* Makes its entries anew from the caches. Returns whether they differ. */
bool view_refresh(struct view *view, enum view_events events);

/* A new array of the names in its scope that match nothing, as in "rollout orders". */
json_t *view_absent(const struct view *view);
