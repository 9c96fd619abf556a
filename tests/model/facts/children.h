/* Keeps track of each child, and works out its role. A child serves until it is deleted or another
 * is promoted or created in its place, whatever its labels and its rollout's status say since. */
#pragma once

#include "tests/model/facts/facts.h"

/* The youngest of that name, which may be gone, or NULL. */
struct child *child_named(const struct world *world, const char *name);

/* The one in that role that is not being deleted, or NULL. */
struct child *child_with_role(const struct world *world, const struct family *family,
                              enum child_role role);

/* The last one that was created in the family, and the last one before `child`. Or NULL. */
struct child *child_youngest(const struct world *world, const struct family *family);
struct child *child_predecessor(const struct child *child);

bool child_is_alive(const struct child *child);
bool child_is_pipeline(const struct child *child);
const json_t *child_live_spec(const struct child *child);

/* Whether a user's force, by its label or by its rollout, may be in Trimtab's view. */
bool child_is_forced(const struct world *world, const struct child *child);

/* Whether it has run on working code for as long as its assessment asks. */
bool child_has_proved_sound(const struct world *world, const struct child *child);

/* What a write risks for the messages that the child holds. To put back what still runs is safe. */
enum risk child_risk(const struct deed *deed);

struct child *child_note_creation(struct world *world, struct family *family, const json_t *object);
void child_forget(struct child *child);

/* Each is for after the rules have seen the write. */
void child_note(struct world *world, const struct deed *deed);
void child_note_verdict(struct world *world, const struct deed *deed);

/* Status may vouch for a hand edit that has brought the declared code, before any stamp does. */
void child_note_status(const struct world *world, const struct deed *deed);

void child_note_analysis(struct world *world, const json_t *run);
void child_note_job(struct world *world, const json_t *job);

/* Whether the write brings back code that Trimtab has taken from the child. */
bool child_is_returning(const struct deed *deed);
