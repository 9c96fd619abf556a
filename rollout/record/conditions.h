/* This file reads and writes the entries of `status.conditions`. */
#pragma once

#include "rollout/record/fields.h"

struct condition {
    const json_t *source;
    const char *type, *status, *reason, *message;
    int64_t observed_generation;
    msec_t since;
};

/* All zeroes if there is none of that type. */
struct condition condition_read(const json_t *conditions, const char *type);
bool condition_is_true(const json_t *conditions, const char *type);

/* Puts it into the array, in place of any of its type. */
void condition_write(json_t *conditions, const struct condition *condition);

/* How an object stands for kstatus, and so for Helm, Flux and `kubectl wait`. */
enum readiness {
    READINESS_READY,
    READINESS_RECONCILING,
    READINESS_STALLED, /* it takes a person to get any further */
};

/* A new array: `conditions` with Ready, and with Reconciling or Stalled if that holds. `news` has
 * the reason, the message, the generation and the present time. */
json_t *conditions_with_readiness(const json_t *conditions, enum readiness readiness,
                                  const struct condition *news);
