/* Says whether a user has agreed to lose messages, and to which loss.
 *
 * `onUndrained` stands for every change. The annotation is for what is pending when it is first
 * seen, or else for what comes next. `status.consent` has its "value" and what it "covers", which
 * only ever shrinks. */
#pragma once

#include "rollout/round/round.h"

enum consent {
    CONSENT_AUTO,
    CONSENT_HOLD,
    CONSENT_PROCEED,
    CONSENT_AT_ONCE, /* the annotation: proceed, and do not wait for the pause */
};

/* To the rollout's pending change or, if it is being deleted, to that. For a pipeline that moves
 * because its ISB is replaced, that rollout has a say too. */
enum consent consent_to_change(const struct planner *p);

/* To the pause that the user asks for. */
enum consent consent_to_pause(const struct planner *p);

/* To the upgrade of an ISB or a controller, for one pipeline. `p` plans for either rollout. */
enum consent consent_to_upgrade(const struct planner *p, const json_t *pipeline_rollout,
                                const json_t *platform_rollout);

/* Of another rollout, as its status has it. */
bool consent_covers_deletion(const json_t *rollout);

/* Whether status has yet to catch up with the annotation, which moves no generation. */
bool consent_is_unseen(const json_t *rollout);

/* How the user can consent now, to follow "with". */
const char *consent_instruction(struct planner *p);
