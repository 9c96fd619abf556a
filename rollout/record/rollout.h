/* A `struct rollout` is one rollout as it is stored: what it declares, and its status. */
#pragma once

#include "rollout/record/status.h"

struct rollout {
    const struct rollout_kind *kind;
    const json_t *object; /* NULL if there is no such rollout, and then the rest is empty */
    const char *name;
    const json_t
        *spec; /* the child's, as the user wrote it: now, or earlier if it is a substitute */
    const json_t *strategy;
    const char
        *hash; /* of that spec; for any but the rollout being planned, as its status has it */
    const char *declared_hash; /* differs from that while `spec` is a substitute */
    const char *flaw;          /* what could not be read of it, or NULL */
    bool deleting, suspended;
    const char *suspension; /* the value of the annotation */
    struct status status;
};

/* The result borrows from `object`. */
struct rollout rollout_read(const struct rollout_kind *kind, const json_t *object, msec_t now);

/* What its status has on this very child, whatever its role; or all zeroes. */
struct child_record rollout_record_of(const struct rollout *rollout, const json_t *child);

/* Whether its status has an earlier spec that stands in for the declared one. */
bool rollout_has_substitute(const struct rollout *rollout);

/* Whether its spec is yet to be let in, so that no child may get any of it: see history/. */
bool rollout_spec_is_new(const struct rollout *rollout);

/* The hash of the last spec that was healthy when another came, which may be just now. */
const char *rollout_last_good(const struct rollout *rollout);

/* Whether it declares the spec that last ran well; and also has yet to get back to that. */
bool rollout_declares_last_good(const struct rollout *rollout);
bool rollout_is_returning(const struct rollout *rollout);

/* Whether its status has nothing on its children: it is new, or has lost what it had. */
bool rollout_lacks_records(const struct rollout *rollout);
