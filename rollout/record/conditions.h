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
