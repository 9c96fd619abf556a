/* Works out who has agreed to lose messages, and for which change. In each question `changer` is
 * the family whose change it is: the Pipeline's own, its ISB's or the controller's. */
#pragma once

#include "tests/model/facts/facts.h"

/* Whether `onUndrained` is Auto, or Proceed, for this Pipeline and this change. */
bool policy_is_auto(const struct world *world, const struct child *pipeline,
                    const struct family *changer);
bool policy_is_proceed(const struct world *world, const struct child *pipeline,
                       struct family *changer);

/* `no-strategy` speaks for a rollout's own changes, and not for its deletion. Only a controller
 * takes changes while it is being deleted. */
bool strategy_skips_drain(const struct world *world, const struct family *changer);

/* Whether an annotation allows it. The first change that is allowed uses the annotation up. */
bool annotation_allows_change(struct world *world, const struct child *pipeline,
                              struct family *changer);
bool annotation_allows_pause(struct world *world, struct family *family);
bool annotation_allows_deletion(struct world *world, struct family *family);

/* An annotation is also used up by a change that turns out not to need it. */
void annotation_note_change(struct world *world, const struct deed *deed);
