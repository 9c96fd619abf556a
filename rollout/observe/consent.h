/* This file says whether a user has agreed to lose messages, and to which loss.
 *
 * `onUndrained` stands for every change. The annotation is for what is pending when it is first
 * seen, or else for what comes next. Its record has its value and what it covers, which
 * only ever shrinks. */
#pragma once

#include "rollout/observe/family.h"

enum consent {
    CONSENT_AUTO,
    CONSENT_HOLD,
    CONSENT_PROCEED,
    CONSENT_AT_ONCE, /* the annotation: proceed, and do not wait for the pause */
};

/* Whether this value of the annotation is one that consents. */
bool consent_value_is_valid(const char *value);

/* To the rollout's pending change or, if it is being deleted, to that. For a pipeline that moves
 * because its ISB is replaced, that rollout has a say too. */
enum consent consent_to_change(const struct round *r, const struct child *child);

/* To the pause that the user asks for. */
enum consent consent_to_pause(const struct round *r);

/* To the upgrade of a platform, for one pipeline. The round is that of either. */
enum consent consent_to_upgrade(const struct round *r, const struct rollout *pipeline,
                                const struct rollout *platform);

/* Of another rollout, as its status has it. */
bool consent_covers_deletion(const struct rollout *rollout);

/* Whether status has yet to catch up with the annotation, which moves no generation. */
bool consent_is_unseen(const struct rollout *rollout);

/* How the user can consent now, to follow "with". */
const char *consent_instruction(struct round *r);

/* Ties the annotation to what is pending, and unties it from what is over. */
family_fn consent_record;

/* For a round that is cut short: it no longer covers the change to a spec that has been left. */
void consent_lapse(struct round *r);

/* Ties it to nothing, so that it counts as used. */
void consent_spend(struct round *r);
