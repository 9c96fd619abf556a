/* A subject is the one rollout that a command is about, with the session that has read it. */
#pragma once

#include "rollout/cli/session.h"
#include "rollout/record/rollout.h"

struct subject {
    struct session session;
    json_t *object;
    struct rollout rollout; /* borrows from that; its hashes are as its status has them */
    char *title;            /* as in "PipelineRollout/orders" */
};

#define AUTO_SUBJECT CLEANUP(subject_close)

/* Opens a zeroed subject by the shared flags. Close it also after a failure. */
int subject_open(struct subject *subject, const char *name, struct error *err);
void subject_close(struct subject *subject);

/* Fails for a rollout that is being deleted, or whose kind has no revisions. `what` is a noun. */
int subject_check_changes(const struct subject *subject, const char *what, struct error *err);

/* Sends a merge patch, taking the reference to it. It reaches no other rollout of that name, and no
 * other spec than the one that was read. */
int subject_patch(struct subject *subject, json_t *patch, struct error *err);

/* Likewise for one annotation. A NULL value removes it. */
int subject_annotate(struct subject *subject, const char *key, const char *value,
                     struct error *err);

/* Prints "TITLE outcome", or for -o json the rollout's identity and the members of `facts`, whose
 * reference it takes. Returns EXIT_SUCCESS. */
int subject_report(const struct subject *subject, json_t *facts, const char *outcome);

/* Warns if a deployer will put back `what`, which has just been changed in the spec. */
void subject_warn_of_git(const struct subject *subject, const char *what);

/* What the commands that take nothing else share. */
/* clang-format off */
#define FLAGS_OF_SUBJECT FLAG_OF_NAMESPACE, FLAG_OF_JSON_OUTPUT, FLAGS_OF_CLUSTER
#define ONE_ROLLOUT .usage = "[KIND/]NAME [FLAGS]", .least_operands = 1, .most_operands = 1
/* clang-format on */
