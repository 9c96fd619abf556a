/* This file reads the Events that `trimtab status NAME` shows. */
#pragma once

#include "rollout/cli/session.h"

/* A new array of the last few about a rollout's entry. Events are extra, so it is empty for a user
 * who may not read them. */
json_t *events_read(struct session *session, const json_t *entry);
