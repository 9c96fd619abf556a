/* A restart is a change of one annotation on the child's pods, to the time that the user gives.
 *
 * That annotation is wanted as the child has it, unless a later time is asked for. So a restart
 * needs no record, acts once, moves no hash and is no drift. */
#pragma once

#include "rollout/observe/child.h"

/* Sets `child->restart`. */
child_fn restart_find;

/* The value that the pods of the child called `name` are to have, or NULL. */
const char *restart_mark(const struct round *r, const struct child *child, const char *name);

/* Puts `mark` into `content`, of which only the top level is changed in place. */
void restart_put(const struct round *r, json_t *content, const char *mark);
