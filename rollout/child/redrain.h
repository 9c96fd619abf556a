/* Drains a Pipeline beside the promoted one, with its sources stopped: a retired one, or a trial
 * that has failed. `old` is the fork for it. */
#pragma once

#include "rollout/round/round.h"

/* Its pods meanwhile, if it has this spec. */
const json_t *redrain_pins(struct planner *p, const json_t *spec);

/* Has it pause. A drain that has to `start` its pods gets more time. */
void redrain_pause(const struct planner *p, struct planner *old, bool starts);

/* Whether going from its spec to this one leaves every buffer and what is in it. */
bool redrain_is_safe(const struct planner *old, const json_t *content);

/* The promoted content for it, on its own ISB. NULL if that is not safe. */
const json_t *redrain_content(struct planner *p, struct planner *old);

/* Sets it running, on `content` or, if that is NULL, on its own spec. `attempt` names the try, and
 * goes onto the Pipeline with the same write. Returns NULL while it cannot be resumed. */
struct step *redrain_start(struct planner *p, struct planner *old, const json_t *content,
                           const char *attempt);
bool redrain_has_started(const struct planner *old, const char *attempt);

/* The list in an annotation of the Pipeline, with `name` in it unless that is NULL. */
const char *redrain_list_with(struct planner *old, const char *annotation, const char *name);
