/* This file checks the objects in files, and places what is wrong with them by file and line. */
#pragma once

#include "rollout/cli/manifests.h"

/* Arrays of {"file", "line", "kind", "namespace", "name", "path", "message"}: see problems.h.
 * Only the slips in a rollout's `spec` may be let pass, so all others are among the faults. */
struct review {
    json_t *faults, *slips, *doubts;
    json_t *declared;      /* where each object was first seen, by its identity */
    bool by_kustomization; /* each is applied by itself, and so may have the names of another */
};

#define AUTO_REVIEW CLEANUP(review_free)

struct review review_new(void);
void review_free(struct review *review);

/* Whether it is a rollout, a policy, or a ConfigMap that is Trimtab's or was meant to be. */
bool review_concerns(const struct manifest *manifest);

/* Adds what is wrong with such an object. */
void review_add(struct review *review, const struct manifest *manifest);

/* Appends a line for each entry, and annotates it for GitHub. `level` is "error" or "warning". */
void review_put(struct buf *out, const json_t *entries, const char *level);
