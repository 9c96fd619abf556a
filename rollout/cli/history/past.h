/* This file reads a rollout's revisions for `history` and `undo`, and plans the way to one. */
#pragma once

#include "rollout/cli/subject.h"
#include "rollout/record/revision.h"

struct past {
    struct revision *revisions; /* the oldest first; there is at least one */
    size_t count;
    json_t *arena;
};

#define AUTO_PAST CLEANUP(past_free)

/* Fills a zeroed one, which borrows from `subject`. Free it also after a failure. A rollout that
 * has never changed has stored none, and its spec counts as the first. */
int past_read(struct past *past, struct subject *subject, struct error *err);
void past_free(struct past *past);

/* By its number, as the user has typed it. */
const struct revision *past_find(const struct past *past, const char *number, struct error *err);

/* A new manifest of the rollout with that revision's spec, as it would stand in Git. */
json_t *past_manifest(const struct subject *subject, const struct revision *revision);

/* A new report, as of `trimtab plan`, of going to one manifest from another; or from the cluster,
 * if `from` is NULL. */
json_t *past_plan(struct subject *subject, const json_t *from, const json_t *to, bool show_env,
                  struct error *err);
