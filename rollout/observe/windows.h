/* This file guards the open windows of reduce vertices.
 *
 * No drain saves them and no count shows them: a reduce acknowledges a message once it is in its
 * own storage. That goes with the Vertex, and, unless it is a claim, with each pod. */
#pragma once

#include "rollout/observe/child.h"

/* Each names a reduce vertex of the Pipeline, which may be NULL, or returns NULL: one that may have
 * open windows, and one that would lose them if it were paused now. */
const char *windows_open_in(const json_t *pipeline);
const char *windows_lost_by_pause(const json_t *pipeline);

/* Whether it has a reduce that keeps them in its pods, paused or not. */
bool windows_are_in_pods(const json_t *pipeline);

/* Whether they outlast a restart of their containers, as the roll of their ISB may cause. */
bool windows_outlast_restart(const json_t *pipeline);

/* Likewise for a child: one that the pending change itself would cost its windows. */
const char *windows_lost_by_change(const struct child *child);

/* Whether the rollout asks for a pause that would lose some. */
bool windows_stand_against_pause(const struct child *child);

/* That it would lose those of `reduce`, as a clause. */
const char *windows_describe_loss(struct round *r, const char *pipeline, const char *reduce);

/* Owns up, before the write, to losing those of `reduce` by `deed`, such as "Pausing". */
void windows_record_loss(struct round *r, const struct child *child, const char *deed,
                         const char *reduce);
