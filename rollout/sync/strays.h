/* This file finds the riders that status has forgotten.
 *
 * A rider is found by its label, but only by one who knows its kind. So a child notes the kinds of
 * its riders in its annotation `applied`, until the last of a kind is gone, and no creation that
 * had no reply can bring one back. */
#pragma once

#include "rollout/observe/child.h"
#include "rollout/sync/survey.h"

/* Whether the child notes any kind. */
bool strays_are_possible(struct round *r, const struct child *child);

/* Adds to the set's stored inventory those of kinds that neither it nor the rollout names. Returns
 * false while they are not known. */
bool strays_take_in(struct round *r, const struct child *child, struct object_set *set);

/* Brings the child's note up to date with the rollout, and with the inventory that is to be stored.
 * It drops no kind unless the strays have been taken in. */
void strays_note_kinds(struct round *r, struct child *child, bool knows_strays);
