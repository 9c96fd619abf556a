/* This file reads the user's requests to approve and to abort. Each names the declared spec by its
 * hash, and acts once: status keeps the value that has been used. */
#pragma once

#include "rollout/round/round.h"

/* Whether `strategy.approveFrom` asks for approval of a change of this class. */
bool approval_is_needed(const struct round *r, enum change_class class);

/* Whether an unused one stands; and the same, using it up. */
bool approval_is_given(const struct round *r);
bool approval_take(struct round *r);
bool abort_is_asked(const struct round *r);
bool abort_take(struct round *r);

/* Says that `what`, which starts a sentence, waits for it. */
void approval_await(struct round *r, const char *what);

/* So that an annotation that is removed and set again is a new request. */
void approval_forget_removed(struct round *r);

/* For a status that is being rebuilt, so that nothing says which have been used. `stamp` is the
 * hash on the promoted child. */
void approval_spend(struct round *r, const char *stamp);
