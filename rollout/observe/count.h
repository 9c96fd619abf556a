/* This file asks a Pipeline's daemon how many messages are left, and keeps track of how they fall.
 *
 * A count is taken as often as the end of a drain may be near, and goes into the child's
 * `count_record` only every few seconds. Where a function takes a set of `vertices`, NULL stands
 * for all. Any that asks the daemon may halt the round. */
#pragma once

#include "rollout/numaflow/daemon.h"
#include "rollout/observe/child.h"

/* Returns false if there is no count, or not yet. Each `occasion` has a count of its own in a pass.
 * The round owns the result. */
bool count_now(struct round *r, const struct child *child, const char *occasion,
               struct buffer_counts *ret);

/* What the child's daemon knows of the messages that one workload reads in a second, as
 * daemon_read_rate(). */
double count_rate(struct round *r, const struct child *child, const char *workload,
                  const char *window);

int64_t count_within(const json_t *by_vertex, const json_t *vertices);

/* Follows the drain that `began` then. Returns whether a fresh count has found the vertices that
 * the child's pause awaits empty, behind sources that have no pod. */
bool count_follow(struct round *r, const struct child *child, msec_t began);

/* Counts a Pipeline that has no pods, once. */
void count_standing(struct round *r, const struct child *child);

/* Whether the daemon answered when it was last asked. */
bool count_is_known(const struct count_record *count);

/* Whether the pods of the vertex that holds it up crash, or cannot start. */
bool count_is_broken(const struct count_record *count);

/* When the next count is due to be stored. */
msec_t count_due_at(const struct count_record *count);

/* Since when the count has not fallen, though the sources of `spec` have had time to stop. */
msec_t count_quiet_since(const struct count_record *count, const json_t *spec);

/* Both are 0 unless what is awaited is known to fall. */
int64_t count_falls_per_minute(const struct count_record *count);
msec_t count_empty_at(const struct count_record *count);

/* As a clause: what is left and where, and how long it will take or what holds it up. */
const char *count_describe(struct round *r, const struct count_record *count);

/* "1 message", "7 messages" */
const char *count_text(struct round *r, int64_t messages);
