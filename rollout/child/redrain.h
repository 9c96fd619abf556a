/* This file drains a Pipeline beside the promoted one, with its sources stopped: a retired one, or
 * a trial that has failed. */
#pragma once

#include "rollout/observe/child.h"

/* The percentage of its pods that the user wants it to drain with, or 0. */
int64_t redrain_chosen_factor(const struct round *r);

/* Its pods meanwhile, if it has this spec. */
const json_t *redrain_pins(struct round *r, const json_t *spec);

/* Whether going from its spec to this one leaves every buffer and what is in it. */
bool redrain_is_safe(const struct child *child, const json_t *content);

/* The promoted content for it, on its own ISB. NULL if that is not safe. */
const json_t *redrain_content(struct round *r, const struct child *child,
                              const struct child *promoted);

/* Sets it running, on `content` or, if that is NULL, on its own spec. `attempt` names the try, and
 * goes onto the Pipeline with the same write. Returns NULL while it cannot be resumed. */
struct step *redrain_start(struct round *r, struct child *child, const json_t *content,
                           const char *attempt);
bool redrain_has_started(const struct child *child, const char *attempt);

/* The list in an annotation of the Pipeline, with `name` in it unless that is NULL. */
const char *redrain_list_with(struct round *r, const struct child *child, const char *annotation,
                              const char *name);
