/* This file remembers when Trimtab could not see the cluster: its process stood still, or a watch
 * was down. Such time counts neither as health nor against a deadline. The host reports it. */
#pragma once

#include "core/units.h"

enum {
    SIGHT_SPELLS = 8 /* that are remembered for each scope; older ones are merged */
};

/* Zero-initialise a pointer to one. */
struct sight;

/* From `from` on, nothing was seen of a namespace, or of any (NULL). `until` is 0 while that lasts,
 * and the same spell may be reported again. */
void sight_lose(struct sight **sight, const char *namespace, msec_t from, msec_t until);

/* When the last spell for a namespace ended: `now` if it has not, and 0 if there has been none. */
msec_t sight_regained_at(const struct sight *sight, const char *namespace, msec_t now);

/* When `limit` has been seen to pass since `since`, if there is no further spell after `now`. */
msec_t sight_deadline(const struct sight *sight, const char *namespace, msec_t now, msec_t since,
                      msec_t limit);

void sight_free(struct sight *sight);
