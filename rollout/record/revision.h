/* A revision is a ControllerRevision that keeps one spec of a rollout's child, without `lifecycle`.
 * This file has its form, for the operator and for the command line. */
#pragma once

#include "rollout/record/rollout.h"

struct revision {
    const json_t *spec;
    const char *cause, *commit;
    const char *in_place_of; /* the hash of the spec that was rolled back to this one, or NULL */
    struct run_record run;   /* only its number and its hash, until the next revision is made */
};

/* The caller frees these two. */
char *revision_name(const struct rollout *rollout, int64_t number);
char *revision_selector(const struct rollout *rollout);

/* A new object, owned by the rollout. */
json_t *revision_write(const struct rollout *rollout, const struct revision *revision);

/* A new merge patch that gives a revision its run. */
json_t *revision_patch(const struct run_record *run);

/* The result borrows from `object` and from `arena`, an array. Its `spec` is NULL if the object is
 * no revision. */
struct revision revision_read(const json_t *object, json_t *arena);
